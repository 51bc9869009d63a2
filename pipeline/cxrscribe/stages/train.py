"""Train one generator on the training split, choosing on validation."""

import hashlib
import shutil
import sys

import torch

from cxrscribe.config.base import read_yaml
from cxrscribe.config.compute import ComputeParams
from cxrscribe.config.generator import GeneratorParams, Schedule
from cxrscribe.generators.common.base import Generator, Objective
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.generators.common.store import generator_class, save_generator
from cxrscribe.io.fingerprint import fingerprint
from cxrscribe.runtime import ranks
from cxrscribe.runtime.progress import note
from cxrscribe.training.scratch import claimed
from cxrscribe.workspace import paths
from cxrscribe.workspace.compute import device, on_ranks
from cxrscribe.workspace.samples import read_materials


def run(name: str) -> None:
    kind = generator_class(read_yaml(paths.PARAMS).get(name, {}).get("target") or name)
    params = paths.section(name, kind.section)
    if isinstance(params.train, Schedule):
        on_ranks(lambda: _train(name, kind, params), "train", name)
    else:
        _train(name, kind, params)


def _train(name: str, kind: type[Generator], params: GeneratorParams) -> None:
    compute = paths.section("compute", ComputeParams)
    materials = read_materials(params.needs())

    # DVC deletes a stage's outputs before it runs, so an unfinished run is kept outside them.
    code = fingerprint(paths.CODE / f"train@{name}.json")
    identity = params.train.model_dump_json() + fingerprint(paths.INPUTS / f"{name}.json") + code
    stem = (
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
    with claimed(stem) as unfinished:
        trained = kind.fit(materials, params.train, loop)
        save_generator(name, params, trained, paths.TRAINED / name, any(materials.train.images.context))
        shutil.rmtree(unfinished, ignore_errors=True)
    note(f"Trained {name} on {len(materials.train.images):,} samples.")
