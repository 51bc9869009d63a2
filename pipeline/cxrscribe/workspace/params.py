"""The whole of `params.yaml`."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from cxrscribe.config.base import Section, read_yaml, validate
from cxrscribe.config.compare import CompareParams
from cxrscribe.config.compute import ComputeParams
from cxrscribe.config.data import DataParams
from cxrscribe.config.encoders import FeaturesParams, TeachersParams, TextFeaturesParams
from cxrscribe.config.evaluate import EvaluateParams
from cxrscribe.config.gallery import EmbedParams, PartitionParams
from cxrscribe.config.generator import GeneratorParams
from cxrscribe.config.images import ImagesParams
from cxrscribe.config.similarity import SimilarityParams
from cxrscribe.config.terms import TermsParams
from cxrscribe.generators.blind.params import BlindParams
from cxrscribe.generators.kclva.params import KclvaParams
from cxrscribe.generators.nearest.params import NearestParams
from cxrscribe.generators.scribe.params import ScribeParams
from cxrscribe.generators.teaser.params import TeaserParams


class Params(Section):
    generators: list[str] = Field(["blind", "nearest", "teaser", "kclva", "scribe"], min_length=1)
    """The generators that are trained and compared."""
    data: DataParams = DataParams()
    compute: ComputeParams = ComputeParams()
    images: ImagesParams = ImagesParams()
    features: FeaturesParams = FeaturesParams()
    embed: EmbedParams = EmbedParams()
    partition: PartitionParams = PartitionParams()
    terms: TermsParams = TermsParams()
    similarity: SimilarityParams = SimilarityParams()
    text_features: TextFeaturesParams = TextFeaturesParams()
    teachers: TeachersParams = TeachersParams()
    blind: BlindParams = BlindParams()
    nearest: NearestParams = NearestParams()
    teaser: TeaserParams = TeaserParams()
    kclva: KclvaParams = KclvaParams()
    scribe: ScribeParams = ScribeParams()
    evaluate: EvaluateParams = EvaluateParams()
    compare: CompareParams = CompareParams()

    @field_validator("generators")
    @classmethod
    def _known_and_distinct(cls, names: list[str]) -> list[str]:
        known = [
            name for name, field in cls.model_fields.items() if isinstance(field.default, GeneratorParams)
        ]
        for name in names:
            if name not in known:
                raise ValueError(f"{name!r} is not one of {', '.join(known)}")
            if names.count(name) > 1:
                raise ValueError(f"{name} is listed twice")
        return names

    @model_validator(mode="after")
    def _fine_tuning_has_a_teacher(self) -> Self:
        if "kclva" in self.generators and self.kclva.train.fine_tune and self.teachers.image is None:
            raise ValueError(
                "kclva.train.fine_tune caches no features to learn from: name a model in teachers.image"
            )
        return self

    def needs(self, stage: str) -> bool:
        """Whether a listed generator reads this stage's output."""
        return any(stage in getattr(self, name).needs() for name in self.generators)


def read_params(path: Path) -> Params:
    return validate(Params, read_yaml(path), str(path))
