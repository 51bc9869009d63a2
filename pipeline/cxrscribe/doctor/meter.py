"""Time and memory of whatever networks run, through torch's global hooks."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import cast

import torch
from torch import Tensor
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

from cxrscribe.config.generator import Schedule
from cxrscribe.doctor import memory
from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageBatch, ImageSet
from cxrscribe.training.loop import LightningLoop

_CPU = torch.device("cpu")
_SMALL_BATCHES = (2, 4)
_LONGEST_STEP_SECONDS = 20
_COPIES = 3  # of each trained weight: its gradient, and AdamW's two moments
_CPU_OVERHEAD = 1.5  # the process grows by more than what the forward pass keeps
_TRAIN = LightningLoop.__call__


class Enough(Exception):
    """Ends a training whose steps have been measured."""


@dataclass
class Meter:
    first: float = 0
    last: float = 0
    peak: int = 0
    steps: list[float] = field(default_factory=list)
    """When each step of the optimiser ended."""


@contextmanager
def metered(device: torch.device, most_steps: int = 0) -> Iterator[Meter]:
    """Refuses to go on when the host's memory runs short, where the system would kill without a word."""
    meter, room = Meter(), memory.room(_CPU)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)

    def look(*_: object) -> None:
        meter.last = time.perf_counter()
        meter.first = meter.first or meter.last
        meter.peak = max(meter.peak, memory.held(device))
        memory.require("Going on", memory.held(_CPU), room)

    def stepped(*_: object) -> None:
        torch.get_device_module(device).synchronize()
        look()
        meter.steps.append(meter.last)
        if len(meter.steps) == most_steps:
            raise Enough

    with register_module_forward_hook(look), register_optimizer_step_post_hook(stepped):
        yield meter


@dataclass(frozen=True)
class Pace:
    """Of one training step."""

    batch_size: int
    seconds: float
    peak: float
    saved: int = 0
    """Bytes that the forward pass keeps for the backward one."""
    tried: int = 0
    """The smaller batch from which all this is extrapolated, if it is."""


@dataclass(frozen=True)
class _Repeated:
    """Enough samples for a batch of any size."""

    images: ImageSet
    size: int

    def __len__(self) -> int:
        return self.size

    def batch(self, samples: Sequence[int]) -> ImageBatch:
        return self.images.batch([sample % len(self.images) for sample in samples])


def pace(loop: LightningLoop, objective: Objective, images: ImageSet, schedule: Schedule) -> Pace:
    """Small batches come first. They tell whether the real one fits, and is quick enough to try."""
    size, device = schedule.batch_size, loop.device
    weights = sum(own.nbytes for own in objective.parameters() if own.requires_grad)
    memory.require("The optimiser", memory.held(device) + _COPIES * weights, memory.room(device))
    if size > max(_SMALL_BATCHES):
        small, large = (_steps(loop, objective, images, schedule, own) for own in _SMALL_BATCHES)
        each = max(large.saved - small.saved, 0) / (large.batch_size - small.batch_size)
        each *= _CPU_OVERHEAD if device.type == "cpu" else 1
        peak, seconds = large.peak + each * (size - large.batch_size), large.seconds * size / large.batch_size
        memory.require(f"A batch of {size}", peak, memory.room(device))
        if seconds > _LONGEST_STEP_SECONDS:
            return Pace(size, seconds, peak, tried=large.batch_size)
    return _steps(loop, objective, images, schedule, size)


def _steps(
    loop: LightningLoop, objective: Objective, images: ImageSet, schedule: Schedule, size: int
) -> Pace:
    """Two steps, of which the second is timed."""
    saved: dict[int, int] = {}

    def keep(tensor: Tensor) -> Tensor:
        if not meter.steps:
            saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    brief = schedule.model_copy(update={"batch_size": size, "epochs": 1, "accumulate": 1})
    with (
        metered(loop.device, most_steps=2) as meter,
        torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor),
        suppress(Enough),
    ):
        # More batches than steps, since a scaled loss may skip some.
        _TRAIN(
            replace(loop, log=lambda _: None), objective, cast(ImageSet, _Repeated(images, 32 * size)), brief
        )
    objective.zero_grad()
    return Pace(size, meter.steps[1] - meter.steps[0], meter.peak, sum(saved.values()))
