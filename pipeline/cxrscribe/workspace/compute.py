"""What the stages that run a network share."""

import sys
from collections.abc import Callable

import torch

from cxrscribe.config.compute import ComputeParams
from cxrscribe.io.artifacts import read_json
from cxrscribe.runtime import launch
from cxrscribe.runtime.devices import pick_device
from cxrscribe.workspace import paths


def device() -> torch.device:
    return pick_device(paths.section("compute", ComputeParams).accelerator)


def needed(stage: str) -> bool:
    """Whether a chosen generator reads this stage's cache. `source` decides."""
    return read_json(paths.WATCH / f"{stage}.json")["needed"]


def on_ranks(work: Callable[[], None], *stage: str) -> None:
    """Do the work here, or start this stage again as the ranks that `compute` asks for."""
    compute = paths.section("compute", ComputeParams)
    if launch.is_rank():
        with launch.as_rank():
            launch.join(compute, device())
            work()
    elif compute.ranks > 1 or compute.launcher:
        launch.start(
            [sys.executable, "-P", "-m", "cxrscribe.stages", *stage],
            compute,
            paths.user_path(compute.checkpoints),
        )
    else:
        work()
