"""Train one generator on the training split, choosing on validation."""

import hashlib
import shutil
import sys
from pathlib import Path

import torch

from cxrscribe.config.compute import ComputeParams
from cxrscribe.config.generator import Schedule
from cxrscribe.encoders.image import EncoderSpec
from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.generators.common.materials import Materials, Split
from cxrscribe.generators.common.store import generator_class, save_generator
from cxrscribe.io.artifacts import read_json
from cxrscribe.io.fingerprint import fingerprint
from cxrscribe.io.tables import read_user_table
from cxrscribe.runtime import ranks
from cxrscribe.runtime.progress import note
from cxrscribe.workspace import paths
from cxrscribe.workspace.compute import device, on_ranks
from cxrscribe.workspace.samples import image_set, read_samples, read_views


def run(name: str) -> None:
    if isinstance(paths.section(name, generator_class(name).section).train, Schedule):
        on_ranks(lambda: _train(name), "train", name)
    else:
        _train(name)


def _train(name: str) -> None:
    kind = generator_class(name)
    params = paths.section(name, kind.section)
    compute = paths.section("compute", ComputeParams)
    materials = read_materials(params.needs())

    # DVC deletes a stage's outputs before it runs, so an unfinished run is kept outside them.
    code = fingerprint(Path(__file__).parents[1], "*.py")
    identity = params.train.model_dump_json() + fingerprint(paths.INPUTS / f"{name}.json") + code
    unfinished = (
        paths.user_path(compute.checkpoints) / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    )
    curves = paths.CURVES / name
    curves.mkdir(parents=True, exist_ok=True)

    def loop(objective: Objective, images: ImageSet, schedule: Schedule) -> None:
        from cxrscribe.training.loop import LightningLoop
        from cxrscribe.workspace.live_log import LiveLog

        if not ranks.is_first():
            LightningLoop(unfinished, device(), compute.workers, lambda _: None)(objective, images, schedule)
            sys.exit()  # what follows the loop is not shared
        with LiveLog(unfinished / "live", name, schedule.epochs) as log:
            LightningLoop(unfinished, device(), compute.workers, log)(objective, images, schedule)
        shutil.copytree(log.curves, curves, dirs_exist_ok=True)

    torch.manual_seed(getattr(params.train, "seed", 0))
    save_generator(name, kind.fit(materials, params.train, loop), paths.TRAINED / name)
    shutil.rmtree(unfinished, ignore_errors=True)
    note(f"Trained {name} on {len(materials.train.images):,} samples.")


def read_materials(needs: list[str]) -> Materials:
    sees = bool({"images", "features"} & set(needs))
    encoder = EncoderSpec(**read_json(paths.FEATURES / "encoder.json")) if sees else None
    folders = {stage: paths.DATA / stage for stage in needs}
    return Materials(_split("train", needs), _split("val", needs), encoder, read_views(), folders)


def _split(split: str, needs: list[str]) -> Split:
    samples = read_samples(split)
    references = read_user_table(paths.REFERENCES / f"{split}.csv", {"report": []}, ["report"])["report"]
    return Split(
        image_set(samples, needs),
        samples["study_id"].tolist(),
        references.tolist(),
        samples["patient_id"].tolist(),
    )
