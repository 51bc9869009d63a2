"""What the stages that train share: a folder to resume from, and the loop with its curves."""

import hashlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cxrscribe.config.compute import ComputeParams
from cxrscribe.config.generator import Schedule
from cxrscribe.generators.common.base import Loop, Objective
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.runtime import ranks
from cxrscribe.training.scratch import claimed
from cxrscribe.workspace import paths
from cxrscribe.workspace.compute import device


@contextmanager
def resumable(name: str, identity: str) -> Iterator[tuple[Loop, Path]]:
    """DVC deletes a stage's outputs before it runs, so an unfinished run is kept outside them.

    `identity` holds all that the result depends on.
    """
    compute = paths.section("compute", ComputeParams)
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

    with claimed(stem) as unfinished:
        yield loop, unfinished
        shutil.rmtree(unfinished, ignore_errors=True)
