"""A preset at full size on a few studies: whether it fits, and how long it would take."""

import gc
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from cxrscribe.config.generator import Schedule
from cxrscribe.corpus.demo.writer import write_demo
from cxrscribe.doctor import memory
from cxrscribe.doctor.machine import models
from cxrscribe.doctor.meter import Enough, Pace, metered, pace
from cxrscribe.doctor.result import Check
from cxrscribe.doctor.stand_ins import FULL_SIZE, write_model
from cxrscribe.doctor.steps import Step, in_schedules, merged, run_on, scratch, steps, write_params
from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.io.artifacts import read_json
from cxrscribe.training.loop import LightningLoop
from cxrscribe.workspace import paths
from cxrscribe.workspace.params import parse_params

_STUDIES = 16
_IU, _MIMIC = 2_069, 222_758  # training studies
_MODEL_BYTES = 1e9  # to build and save one of the base size


def rehearse(values: dict[str, Any], device: torch.device) -> Iterator[Check]:
    """`values` are a preset's. The stages run as far as `train`."""
    with scratch() as folder:
        workspace, total, whole = folder / "workspace", 0.0, True
        every = list(steps(parse_params(values, "the preset").generators))
        try:
            write_params(workspace, _with_stand_ins(values, folder, device))
        except Exception as error:
            yield Check.failed(f"{device} full size", error)
            return
        for step in every[: max(at for at, step in enumerate(every) if step.stage == "train") + 1]:
            try:
                said, seconds = _measure(step, workspace, device)
            except Exception as error:
                whole = False
                yield Check.failed(f"{device} full size {step.name}", error)
                if step.stage != "train":
                    return
                continue
            if seconds:
                total += seconds
                yield Check(
                    f"{device} full size {step.name}", f"{said}, about {_duration(seconds)} on IU X-ray"
                )
        if whole:
            times = f"about {_duration(total)} on IU X-ray, or {_duration(total * _MIMIC / _IU)} on MIMIC-CXR"
            yield Check(f"{device} full size", f"{times}, without decoding, validation and generation")


def _with_stand_ins(values: dict[str, Any], folder: Path, device: torch.device) -> dict[str, Any]:
    params, manifest = parse_params(values, "the preset"), write_demo(folder / "corpus", _STUDIES, 0)
    words = re.findall("[a-z]+", manifest.read_text(encoding="utf-8").lower())
    cpu = torch.device("cpu")
    for (section, key), name in models(params).items():
        if not (model := folder / "models" / name).exists():
            memory.require(name, memory.held(cpu) + _MODEL_BYTES, memory.room(cpu))
            write_model(model, words, **FULL_SIZE[name])
        values = merged(values, {section: {key: str(model)}})
    changes = {
        "data": {"root": str(manifest)},
        "compute": {"accelerator": device.type},
        "partition": {"clusters": 4},
        "terms": {"spacy_model": None},
    }
    return merged(merged(values, changes), in_schedules(params, min_studies=2))


def _measure(step: Step, workspace: Path, device: torch.device) -> tuple[str, float]:
    """What was seen, and the seconds that it would take on IU X-ray. 0 for a stage that runs no network."""
    if not step.uses_device:
        run_on(device, workspace, step.name)
        return "", 0
    trainings: list[tuple[Pace, int, int, float]] = []
    train = LightningLoop.__call__

    def probe(loop: LightningLoop, objective: Objective, images: ImageSet, schedule: Schedule) -> None:
        caching = 0 if step.stage == "train" else meter.last - meter.first  # as of `adapt`'s lower blocks
        trainings.append((pace(loop, objective, images, schedule), len(images), schedule.epochs, caching))
        if step.stage == "train":
            raise Enough
        train(
            loop, objective, images, schedule.model_copy(update={"epochs": 1})
        )  # later stages need its result

    gc.collect()
    with metered(device) as meter, mock.patch.object(LightningLoop, "__call__", probe), suppress(Enough):
        run_on(device, workspace, step.name)
    scale = _IU / read_json(workspace / paths.INGEST / "corpus.json")["counts"]["train"]
    if not trainings:
        return memory.gigabytes(meter.peak), (meter.last - meter.first) * scale
    own, samples, epochs, caching = trainings[0]
    said = f"{memory.gigabytes(own.peak)}, {own.seconds:.2f} s for a batch of {own.batch_size}"
    said += f" (extrapolated from one of {own.tried})" if own.tried else ""
    return f"{said}, {epochs} epochs", (caching + own.seconds * samples / own.batch_size * epochs) * scale


def _duration(seconds: float) -> str:
    unit, size = next(
        ((u, s) for u, s in (("days", 86400), ("h", 3600), ("min", 60)) if seconds >= 2 * s), ("s", 1)
    )
    return f"{seconds / size:,.0f} {unit}"
