"""The `lm` section. With each switch at the value that its comment calls plain, it is plain fine-tuning."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cxrscribe.plugins.params import GeneratorParams, ModelName, Schedule, Section


class LmTrain(Schedule):
    epochs: PositiveInt = 2
    batch_size: PositiveInt = 4
    """Over all devices together."""
    learning_rate: PositiveFloat = 1.5e-3
    model: ModelName = "distilbert/distilgpt2"
    """A causal language model of transformers: a Hugging Face name or a local folder."""
    revision: str = "main"
    """A branch, tag or commit. The bundle names the commit that this was at training."""
    dtype: Literal["float32", "bfloat16"] = "float32"
    """Of the language model's own weights."""
    tune: Literal["lora", "all", "none"] = "lora"
    """What is trained besides the projection: LoRA adapters, the whole language model, or nothing."""
    lora_rank: PositiveInt = 16
    model_rate: PositiveFloat = 0.05
    """The language model's learning rate under `tune: all`, as a share of `learning_rate`."""
    gradient_checkpointing: bool = False
    save_every: NonNegativeInt = 50
    """Optimiser steps between checkpoints. 0 saves after each epoch only."""
    grid: NonNegativeInt = 2
    """Image tokens are averaged down to grid × grid. 0 keeps all that `features` gives."""
    max_tokens: PositiveInt = 128
    """Longer reports and indications are cut here."""
    finding_loss: NonNegativeFloat = 1.0
    """Weight of a loss that predicts the report's findings from the projected image tokens. 0 is plain."""
    finding_prompt: bool = True
    """Name the findings in the prompt: the report's in training, later those that `finding_loss` predicts.
    false is plain."""
    finding_weight: PositiveFloat = 2.0
    """Weight of the words of a sentence that asserts a finding. 1 is plain."""
    unconditioned: float = Field(0.0, ge=0, lt=1)
    """Share of training studies whose images are hidden, which `generate.guidance` needs. 0 is plain."""
    attested: NonNegativeInt = 2
    """Write only sentences that occur this often in training, and none twice. 0 is plain."""
    normal_share: float = Field(0.02, ge=0, le=1)
    """Under `attested`, a sentence without a finding must occur in this share of the training reports."""


class LmGenerate(Section):
    beams: PositiveInt = 1
    threshold: float = Field(0.2, ge=0, le=1)
    """Under `train.finding_prompt`, a finding is named if it is likelier than this."""
    min_tokens: NonNegativeInt = 44
    """A report does not end before this many tokens, since greedy decoding ends early. 0 is plain."""
    no_repeat: NonNegativeInt = 4
    """No run of this many tokens is written twice. 0 is plain."""
    guidance: NonNegativeFloat = 0.0
    """Classifier-free guidance: favours the tokens that the images make likelier. 0 is plain."""


class LmParams(GeneratorParams):
    """A pretrained language model as the decoder. Add `lm` to `generators` to train it."""

    train: LmTrain = LmTrain()
    generate: LmGenerate = LmGenerate()

    def needs(self) -> list[str]:
        return ["features", "preprocess", "terms", "context"]
