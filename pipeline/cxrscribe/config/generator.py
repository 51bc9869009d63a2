"""What the sections of all generators have in common."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from cxrscribe.config.base import Fraction, Section

Precision = Literal["auto", "32-true", "bf16-mixed", "16-mixed"]


class GeneratorParams(Section):
    """A generator's section. A change under `generate` trains nothing."""

    earlier: ClassVar[dict[str, Any]] = {}
    """For keys of `train` that a stored generator may lack: the values that it was trained with."""
    target: str = Field("", exclude_if=lambda target: not target)
    """The class: a plug-in as `module:Class`, or a built-in generator's name."""
    train: Section = Section()
    generate: Section = Section()

    def needs(self) -> list[str]:
        """The stages, besides `cohort`, whose outputs the generator reads. `context` is the indication."""
        return ["features", "preprocess"]


class Schedule(Section):
    """The settings of the training loop."""

    seed: NonNegativeInt = 0
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 16
    """Over all devices together."""
    accumulate: PositiveInt = 1
    """Batches per optimiser step."""
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.01
    warmup: Fraction = 0.02
    """Share of the steps over which the learning rate rises."""
    decay: Literal["linear", "cosine"] = "linear"
    precision: Precision = "32-true"
    """`auto` is bf16-mixed where the hardware has it, else 32-true. There is also 16-mixed."""


class TransformerSchedule(Schedule):
    """A transformer over the image encoder's tokens."""

    fine_tune: bool = False
    """Train the pretrained encoders too, instead of reading their cached outputs."""
    grid: NonNegativeInt = 4
    """Image tokens are averaged down to grid × grid. 0 keeps all that `features` gives."""
    width: PositiveInt = 128
    heads: PositiveInt = 4
    dropout: float = Field(0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        for name, heads in self:
            if name.endswith("heads") and self.width % heads:
                raise ValueError(f"width {self.width} must be a multiple of {name} {heads}")
        return self

    @property
    def image_stage(self) -> str:
        return "images" if self.fine_tune else "features"
