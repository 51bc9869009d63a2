"""The interface from which a generator gets training, prediction, scoring and inspection."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import pandas as pd
import torch
from torch import Tensor, nn

from cxrscribe.config.generator import GeneratorParams, Schedule
from cxrscribe.encoders.image import EncoderSpec
from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.batch import ImageBatch, ImageSet
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.common.report import Report


@dataclass
class Blueprint:
    """What a generator is built from besides its parameters. It is saved with the weights."""

    encoder: EncoderSpec | None
    facts: dict[str, Any] = field(default_factory=dict)
    """Small values, saved as JSON."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Objective(nn.Module, ABC):
    """A generator's network, together with whatever only its training needs."""

    @abstractmethod
    def losses(self, images: ImageBatch, progress: float) -> dict[str, Tensor]:
        """Named losses, of which `loss` is minimised. `progress` runs from 0 to 1 over the training."""

    @abstractmethod
    def finish_epoch(self) -> dict[str, float]:
        """Update per-epoch statistics and validate. The epoch with the highest `score` is kept."""

    def rate(self, parameter: str) -> float:
        """The factor by which this parameter's learning rate differs from the schedule's."""
        return 1.0


class Loop(Protocol):
    """The training loop, which the stage hands in."""

    def __call__(self, objective: Objective, images: ImageSet, schedule: Schedule) -> None: ...


class Generator(nn.Module, ABC):
    """`cls(params, blueprint)` followed by `load_state_dict` must restore a trained generator."""

    section: ClassVar[type[GeneratorParams]] = GeneratorParams
    quotes_training_text: bool = True
    """Whether the saved generator holds training sentences verbatim."""

    def __init__(self, params: Any, blueprint: Blueprint) -> None:
        super().__init__()
        self.params = params
        self.blueprint = blueprint
        self.register_buffer("_place", torch.empty(0), persistent=False)  # gives a weightless one a device

    @classmethod
    @abstractmethod
    def fit(cls, materials: Materials, params: Any, loop: Loop) -> Self:
        """Learn from `materials` under the section's `train` parameters."""

    @abstractmethod
    def generate(self, images: ImageBatch, params: Any) -> list[Report]:
        """One report per study, under the section's `generate` parameters."""

    def write(self, images: ImageBatch, params: Any) -> list[Report]:
        """`generate`, on this generator's device and checked."""
        with torch.inference_mode():
            reports = list(self.generate(images.to(self.device), params))
        if len(reports) != len(images) or not all(isinstance(report, Report) for report in reports):
            raise CxrscribeError(f"{type(self).__module__} must return one Report for each study of a batch.")
        return reports

    @property
    def device(self) -> torch.device:
        return self.get_buffer("_place").device
