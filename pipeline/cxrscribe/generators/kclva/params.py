"""KCLVA (Zhu and Lu)."""

from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cxrscribe.config.base import Fraction, Section
from cxrscribe.config.contrastive import ContrastiveParams
from cxrscribe.config.generator import GeneratorParams, TransformerSchedule


class KclvaContrast(ContrastiveParams):
    loss: Literal["wcl", "infonce"] = "wcl"
    """Table 2: the weighted contrastive loss, or one-to-one InfoNCE."""


class KclvaTrain(TransformerSchedule):
    epochs: PositiveInt = 8
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.1
    decay: Literal["linear", "cosine"] = "cosine"
    view_attention: bool = True
    """Table 2: false mean-pools the text and takes the similarity of unfiltered terms."""
    view_mask: Literal["add", "multiply"] = "add"
    """Eq. 4: add the log of each token's weight to its scores, or multiply them by it."""
    encoder_heads: PositiveInt = 4
    """Heads of the image refinement and of the view-specific attention."""
    fusion_layers: PositiveInt = 1
    decoder_layers: PositiveInt = 2
    min_word_count: PositiveInt = 3
    """Rarer training words are never written."""
    max_words: int = Field(100, ge=4)
    """The decoder's longest report, punctuation included."""
    portable: bool = True
    """Learn to write no sentence that is broken or cites an earlier study. false is the paper."""
    attested: int = Field(4, ge=0, le=8)
    """Every run of so many words in a sentence must occur in a training sentence. 0 is the paper."""
    steer: bool = True
    """Add the study's aligned vector to every word that the decoder reads. false is the paper."""
    contrastive: KclvaContrast = KclvaContrast()
    distillation_temperature: PositiveFloat = 2.0
    """τ of Eq. 26."""
    distillation_weight: NonNegativeFloat = 0.5
    """α₄ of Eq. 32."""
    contrastive_weight: NonNegativeFloat = 5.0
    """β₄ of Eq. 32. At the paper's 0.5, the caption's sum over tokens drowns it."""
    caption_weight: NonNegativeFloat = 1.0
    """γ₄ of Eq. 32."""
    caption_reduction: Literal["sum", "mean"] = "sum"
    """Over a report's tokens. Eq. 29 sums."""
    image_only_from: Fraction = 0.25
    """α₁ of Eq. 14 reaches 1 at this share of training: from then on the decoder never gets the text."""
    unconditioned: float = Field(0.1, ge=0, lt=1)
    """Share of studies whose images are hidden from the decoder, which `generate.guidance` relies on."""


class KclvaGenerate(Section):
    beams: PositiveInt = 3
    length_penalty: NonNegativeFloat = 3.0
    """A finished report's log-probability is divided by its length to this power."""
    end_penalty: NonNegativeFloat = 3.0
    """Taken from the log-probability of ending the report, since beam search favours short ones."""
    no_repeat: NonNegativeInt = 3
    """No run of this many words is written twice. 0 only forbids repeating a sentence."""
    once: Fraction = 0.15
    """A word recurs only if it does in this share of the training reports that hold it. 0 is the paper."""
    guidance: NonNegativeFloat = 1.75
    """Favours words that the images make likelier, against collapse to one report. 0 is the paper."""


class KclvaParams(GeneratorParams):
    """KCLVA: knowledge-enhanced contrastive learning and view-specific attention."""

    earlier: ClassVar[dict[str, Any]] = {"portable": False, "attested": 0, "steer": False}
    train: KclvaTrain = KclvaTrain()
    generate: KclvaGenerate = KclvaGenerate()

    def needs(self) -> list[str]:
        return [self.train.image_stage, "preprocess", "terms", "similarity", "text_features", "teachers"]
