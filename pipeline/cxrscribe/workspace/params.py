"""The whole of `params.yaml`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, create_model, field_validator, model_validator

from cxrscribe.config.adapt import AdaptParams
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
from cxrscribe.errors import CxrscribeError, some
from cxrscribe.generators.blind.params import BlindParams
from cxrscribe.generators.kclva.params import KclvaParams
from cxrscribe.generators.nearest.params import NearestParams
from cxrscribe.generators.scribe.params import ScribeParams
from cxrscribe.generators.sections import section_of
from cxrscribe.generators.teaser.params import TeaserParams

_READABLE = (
    "images",
    "features",
    "preprocess",
    "partition",
    "terms",
    "similarity",
    "text_features",
    "teachers",
    "context",
    "labelled",
)


class Params(Section):
    generators: list[str] = Field(["blind", "nearest", "teaser", "kclva", "scribe"], min_length=1)
    """The generators that are trained and compared."""
    data: DataParams = DataParams()
    compute: ComputeParams = ComputeParams()
    images: ImagesParams = ImagesParams()
    features: FeaturesParams = FeaturesParams()
    adapt: AdaptParams = AdaptParams()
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
    trials: dict[str, bool] = Field(default={})
    """Leave this empty. In its experiments, `cxrscribe sweep` enters the generators that it tries."""

    @classmethod
    def known_generators(cls) -> list[str]:
        """Listed or not."""
        return [
            name for name, field in cls.model_fields.items() if isinstance(field.default, GeneratorParams)
        ]

    @field_validator("generators")
    @classmethod
    def _known_and_distinct(cls, names: list[str]) -> list[str]:
        known = cls.known_generators()
        for name in names:
            if name not in known:
                raise ValueError(
                    f"{name!r} is not one of {', '.join(known)}, and has no section with a target"
                )
            if names.count(name) > 1:
                raise ValueError(f"{name} is listed twice")
        return names

    @model_validator(mode="after")
    def _needs_can_be_met(self) -> Self:
        for name in self.generators:
            needs = set(getattr(self, name).needs())
            if unknown := needs - set(_READABLE):
                raise ValueError(f"{name} needs {some(unknown)}, which is not one of {', '.join(_READABLE)}")
            if {"teachers", "images"} <= needs and self.teachers.image is None:
                raise ValueError(f"{name} caches no features to learn from: name a model in teachers.image")
        return self

    def needs(self, stage: str) -> bool:
        """Whether a listed generator reads this stage's output."""
        return any(stage in getattr(self, name).needs() for name in self.generators)


def parse_params(values: Mapping[str, Any], origin: str) -> Params:
    """A section with a `target` adds a generator. Only a plug-in is imported to learn its parameters."""
    added: dict[str, Any] = {}
    for name, section in values.items():
        if isinstance(section, dict) and (target := section.get("target")):
            check_name(name)
            kind = section_of(str(target))
            added[name] = kind, validate(kind, section, origin, (name,))
    params = validate(create_model("Params", __base__=Params, **added) if added else Params, values, origin)
    if params.evaluate.metrics:
        from cxrscribe.evaluation.metrics.base import metric_classes

        metric_classes(params.evaluate.metrics)  # a misspelt one must not wait for the end of training
    return params


def check_name(name: object) -> None:
    """It becomes a key of `params.yaml`, a module and a part of stages' and files' names."""
    if (
        not re.fullmatch("[a-z][a-z0-9_]*", str(name))
        or name in Params.model_fields
        or hasattr(Params, str(name))
    ):
        raise CxrscribeError(f"{name!r} cannot name a plug-in: take a new name of a-z, 0-9 and _.")


def read_params(path: Path) -> Params:
    return parse_params(read_yaml(path), str(path))
