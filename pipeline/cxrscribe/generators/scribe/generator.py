"""Scribe as a generator: from images to probabilities and similar reports, and from those to sentences."""

from typing import Self

import numpy as np
from torch import Tensor

from cxrscribe.generators.common.base import Blueprint, Generator, Loop
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.common.report import Report, Sentence
from cxrscribe.generators.common.wording.search import Draft
from cxrscribe.generators.scribe.claims import is_detail
from cxrscribe.generators.scribe.composer import Composer
from cxrscribe.generators.scribe.evidence import Evidence
from cxrscribe.generators.scribe.network import ScribeNetwork
from cxrscribe.generators.scribe.params import ScribeGenerate, ScribeParams, ScribeTrain


class Model(Generator):
    section = ScribeParams

    def __init__(self, params: ScribeTrain, blueprint: Blueprint) -> None:
        super().__init__(params, blueprint)
        tables, self.network = blueprint.tables, ScribeNetwork(params, blueprint)
        self.composer = Composer(tables["gallery"], tables["bank"]["tokens"])
        self.evidence = Evidence(tables["statements"])
        self._sentences = tables["gallery"][["prose", "statements", "claims", "sources"]].to_numpy()

    @classmethod
    def fit(cls, materials: Materials, params: ScribeTrain, loop: Loop) -> Self:
        from cxrscribe.generators.scribe.fitting import fit_scribe

        network, blueprint, _ = fit_scribe(materials, params, loop)
        model = cls(params, blueprint)
        model.network = network
        return model

    def draft(self, probability: dict[str, float], weights: np.ndarray, params: ScribeGenerate) -> Draft:
        facts = self.blueprint.facts
        threshold = facts["threshold"] if params.threshold is None else params.threshold
        starts = [tuple(start) for start in facts["starts"]]
        probability = facts["detail_rates"] | probability
        return self.composer.compose(probability, weights, threshold, params.clinical_weight, starts)

    def generate(self, images: ImageBatch, params: ScribeGenerate) -> list[Report]:
        reading, reports = self.network(images), []
        for study, values in enumerate(reading.probabilities.tolist()):
            probability = dict(zip(self.network.claims, values, strict=True))
            draft = self.draft(
                probability, self.network.neighbour_weights(reading.style[study], params.neighbours), params
            )
            reports.append(
                Report([self._sentence(row, probability, reading.attention[study]) for row in draft])
            )
        return reports

    def _sentence(self, row: int, probability: dict[str, float], attention: Tensor) -> Sentence:
        prose, statements, claims, sources = self._sentences[row]
        concepts = [self.evidence.concept(said, probability) for said in statements]
        seen = [self.network.findings.index(claim) for claim in claims if not is_detail(claim)]
        where = attention[seen].mean(dim=0).tolist() if seen else []
        return Sentence(
            prose, min(concept.probability for concept in concepts), None, concepts, list(sources), where
        )
