"""Teaser's section of `params.yaml`. Each parameter declares its origin: see `config.generator.Origin`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cxrscribe.config.base import Fraction, Section
from cxrscribe.config.generator import Authors, GeneratorParams, Ours, Paper, TransformerSchedule, Tuned


class Retrieval(Section):
    sort: Annotated[bool, Paper(True)] = True
    """Order sentences as in the training reports (SORT in Table III), not by probability."""
    at_least: Annotated[NonNegativeInt, Authors(0)] = 3
    """This many queries with the highest selection probability are kept whatever the thresholds."""
    duplicate_distance: Annotated[float, Authors(0.0)] = Field(0.2, ge=0, le=2)
    """A topic within this cosine distance of a likelier one that is kept is dropped."""
    frequency_bonus: Annotated[NonNegativeFloat, Ours(0.0, "wording")] = 0.02
    """This times the log of a sentence's frequency is added to its cosine, to favour usual wordings."""
    exact_up_to: Annotated[NonNegativeInt | None, Ours(None, "search")] = None
    """A gallery of more sentences than this is searched through an approximate index, which is faster and
    changes some sentences. null always searches exactly."""


class TeaserTrain(TransformerSchedule):
    epochs: PositiveInt = 10
    abstractor: Annotated[bool, Paper(True)] = True
    """false feeds the dense image tokens to the topic encoder (ABS in Table III)."""
    visual_queries: Annotated[NonNegativeInt, Tuned()] = 16
    """K of Eq. 2 and Table IV: 64 in the paper. 0 means no visual input at all."""
    abstractor_layers: Annotated[PositiveInt, Tuned()] = 1
    """L_a, the Abstractor's depth: 12 in the paper."""
    separable: Annotated[bool, Paper(True)] = True
    """false uses one set of queries and one gallery (TSE in Table III)."""
    common_queries: Annotated[PositiveInt, Tuned()] = 25
    """M of Eq. 3."""
    rare_queries: Annotated[NonNegativeInt, Tuned()] = 8
    """J of Eq. 3 and Table V. 0 drops the rare sentences from training and retrieval."""
    topic_layers: Annotated[PositiveInt, Tuned()] = 2
    """L of Eq. 3: 12 in the paper."""
    contrastive_weight: Annotated[NonNegativeFloat, Paper(0.1)] = 0.1
    """α of Eq. 12. 0 switches the Topic Contrastive Loss off (TCL in Table III)."""
    temperature: Annotated[PositiveFloat, Tuned()] = 0.1
    """τ of Eq. 10, which the paper does not give."""
    negatives: Annotated[Literal["batch", "report"], Authors("report")] = "batch"
    """Eq. 10's negatives are the other sentences of the whole `batch`, or of the same `report`."""
    match_probability: Annotated[NonNegativeFloat, Authors(0.0)] = 0.5
    """This times the selection probability is subtracted from the matching cost of Eq. 6."""
    also_selected: Annotated[Fraction, Authors(1.0)] = 0.9
    """A query above this cosine to a matched one gets the selection label 1 too."""
    augment: Annotated[bool, Authors(False)] = False
    """Under `fine_tune`, change each training image by RandAugment. Cached tokens cannot be augmented."""
    selection_weight: Annotated[NonNegativeFloat, Ours(1.0, "losses")] = 1.0
    """λ of Eq. 7. At 10, the reports depend less on the image."""
    gallery_weight: Annotated[NonNegativeFloat, Ours(0.0, "losses")] = 0.1
    """Weight of a contrastive loss that sets each topic matched to a finding against its gallery."""
    rare_findings_only: Annotated[bool, Ours(False, "wording")] = True
    """Neither learn nor write a rare sentence that asserts no finding, such as "This appears unchanged"."""
    portable: Annotated[bool, Ours(False, "wording")] = True
    """Never write a sentence that cites an earlier study, gives a measurement or is ungrammatical."""
    whole_sentences: Annotated[bool, Ours(False, "wording")] = True
    """Never write a sentence from which a privacy placeholder was cut."""
    clinical_weight: Annotated[NonNegativeFloat, Ours(0.0, "thresholds")] = 0.5
    """Weight of findings F1 above its chance level, beside BLEU-4 + ROUGE-L, in choosing the epoch and the
    thresholds."""
    report_ratio: Annotated[NonNegativeFloat, Ours(0.0, "thresholds")] = 2.0
    """A finding's threshold is raised until it is written at most this many times as often, on validation,
    as the training reports have it."""
    validation: Retrieval = Retrieval()
    """How validation reports are written to choose the epoch and τc. It repeats keys of `generate`, which
    training never reads, so that a change there trains nothing."""


class TeaserGenerate(Retrieval):
    common_threshold: Annotated[Fraction | None, Tuned()] = None
    """τc of Eq. 8: 0.45 in the paper on IU X-ray. null takes the value with the best validation score."""
    rare_threshold: Annotated[Fraction | None, Tuned()] = None
    """τr of Eq. 8: τc in the paper. null makes rare sentences as frequent on validation as in training."""
    finding_threshold: Annotated[Fraction | None, Ours(None, "thresholds")] = None
    """τc for a common sentence that asserts a finding. null is `common_threshold` if that is given, and
    else the value chosen on validation, which differs from τc only under `train.clinical_weight`."""


class TeaserParams(GeneratorParams):
    """Teaser: topicwise separable sentence retrieval."""

    paper: ClassVar[str] = "Teaser"
    train: TeaserTrain = TeaserTrain()
    generate: TeaserGenerate = TeaserGenerate()

    def needs(self) -> list[str]:
        return [self.train.image_stage, "preprocess", "partition", "terms"]
