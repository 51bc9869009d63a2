"""Teaser (Zhao et al.)."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cxrscribe.config.base import Fraction, Section
from cxrscribe.config.generator import GeneratorParams, TransformerSchedule


class Retrieval(Section):
    at_least: NonNegativeInt = 3
    """The likeliest queries that speak whatever the thresholds. 0 gives Eq. 8 as printed."""
    duplicate_distance: float = Field(0.2, ge=0, le=2)
    """A topic within this cosine distance of one already kept is dropped."""
    frequency_bonus: NonNegativeFloat = 0.02
    """Added to a sentence's cosine for each e-fold of its frequency, for the usual wording. 0 is Eq. 8."""
    exact_up_to: NonNegativeInt = 20_000
    """On a CPU, a gallery of more sentences than this is searched through an approximate index."""
    sort: bool = True
    """Order sentences as in the training reports (SORT in Table III), not by probability."""


class TeaserTrain(TransformerSchedule):
    epochs: PositiveInt = 10
    abstractor: bool = True
    """false feeds the dense image tokens to the topic encoder (ABS in Table III)."""
    visual_queries: NonNegativeInt = 16
    """K of Table IV. 0 means no visual input at all."""
    abstractor_layers: PositiveInt = 1
    separable: bool = True
    """false uses one set of queries and one gallery (TSE in Table III)."""
    common_queries: PositiveInt = 25
    """M."""
    rare_queries: NonNegativeInt = 8
    """J of Table V. 0 drops the rare sentences from training and retrieval."""
    topic_layers: PositiveInt = 2
    contrastive_weight: NonNegativeFloat = 0.1
    """α of Eq. 12. 0 switches the Topic Contrastive Loss off (TCL in Table III)."""
    temperature: PositiveFloat = 0.1
    """τ of Eq. 10."""
    negatives: Literal["batch", "report"] = "batch"
    """Where Eq. 10 finds its negatives. The paper's text says `report`."""
    selection_weight: NonNegativeFloat = 10.0
    """λ of Eq. 7. The paper's is 1."""
    match_probability: NonNegativeFloat = 0.5
    """Weight of the selection probability in the matching cost. 0 gives Eq. 6 as printed."""
    also_selected: Fraction = 0.9
    """A query above this cosine to a matched one counts as selected too. 1 switches that off."""
    gallery_weight: NonNegativeFloat = 0.1
    """Weight of a loss by which a topic prefers its finding to the rest of its gallery. 0 is the paper."""
    rare_findings_only: bool = True
    """A rare sentence that asserts no finding is neither learned nor written. false is the paper."""
    portable: bool = True
    """Never write a sentence that cites an earlier study, measures or is broken. false is the paper."""
    clinical_weight: NonNegativeFloat = 0.5
    """Worth of findings F1 beside BLEU-4 + ROUGE-L, in choosing the epoch and thresholds. 0 is the paper."""
    validation: Retrieval = Retrieval()
    """How validation reports are written to choose the epoch and τc. Training never reads `generate`."""


class TeaserGenerate(Retrieval):
    common_threshold: Fraction | None = None
    """τc of Eq. 8. null takes the value with the best validation overlap."""
    finding_threshold: Fraction | None = None
    """τc for a common sentence that asserts a finding. null is `common_threshold` if that is given, and
    else the value chosen on validation."""
    rare_threshold: Fraction | None = None
    """τr of Eq. 8. null makes rare sentences as frequent on validation as they are in training."""


class TeaserParams(GeneratorParams):
    """Teaser: topicwise separable sentence retrieval."""

    train: TeaserTrain = TeaserTrain()
    generate: TeaserGenerate = TeaserGenerate()

    def needs(self) -> list[str]:
        return [self.train.image_stage, "preprocess", "partition", "terms"]
