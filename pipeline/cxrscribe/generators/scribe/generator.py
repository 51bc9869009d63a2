"""Scribe as a generator: from images to probabilities and similar reports, and from those to sentences."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from cxrscribe.generators.common.base import Blueprint, Generator, Loop
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.common.report import Report, Sentence
from cxrscribe.generators.common.vision import Vision
from cxrscribe.generators.common.wording.search import Draft
from cxrscribe.generators.scribe.attention import AttentionHeads
from cxrscribe.generators.scribe.claims import finding_of, is_detail
from cxrscribe.generators.scribe.composer import Composer
from cxrscribe.generators.scribe.evidence import Evidence
from cxrscribe.generators.scribe.params import ScribeGenerate, ScribeParams, ScribeTrain
from cxrscribe.generators.scribe.probe import describe


@dataclass(frozen=True)
class Reading:
    """What Scribe sees in a batch of studies."""

    probabilities: Tensor
    """(studies, claims). A detail's is conditional on its finding."""
    style: Tensor
    """(studies, styles): the predicted wording of the report."""
    attention: Tensor
    """(studies, findings, 2 × patches)."""


class Model(Generator):
    section = ScribeParams
    params: ScribeTrain
    probe: Tensor
    """(descriptor width, claims + 1 + styles). The middle column predicts that there is any finding."""
    calibration: Tensor
    """(claims, 4): logistic weights for `evidence_for`, then the intercept."""
    bank_style: Tensor
    """The style that was predicted, held out, for each report of the bank."""

    def __init__(self, params: ScribeTrain, blueprint: Blueprint) -> None:
        super().__init__(params, blueprint)
        tables, styles = blueprint.tables, blueprint.facts["styles"]
        self.claims: list[str] = blueprint.facts["claims"]
        self.findings = [claim for claim in self.claims if not is_detail(claim)]
        self.parents = [self.findings.index(finding_of(claim)) for claim in self.claims]
        self.vision = Vision(blueprint.encoder, grid=0)
        self.heads = AttentionHeads(params, self.vision.width, self.vision.grid**2, len(self.findings))
        regions = min(params.grid, self.vision.grid) ** 2
        shape = 2 * regions * self.vision.width, len(self.claims) + 1 + styles
        self.register_buffer("probe", torch.zeros(shape))
        self.register_buffer("calibration", torch.zeros(len(self.claims), 4))
        self.register_buffer("bank_style", torch.zeros(len(tables["bank"]), styles))
        self.composer = Composer(tables["gallery"], tables["bank"]["tokens"])
        self.evidence = Evidence(tables["statements"])
        self._sentences = tables["gallery"][["prose", "statements", "claims", "sources"]].to_numpy()

    @classmethod
    def fit(cls, materials: Materials, params: ScribeTrain, loop: Loop) -> Self:
        from cxrscribe.generators.scribe.fitting import fit_scribe

        return fit_scribe(cls, materials, params, loop)[0]

    def evidence_for(self, scores: Tensor, logits: Tensor) -> Tensor:
        """(studies, claims, 3): a claim's probe score, that of what it narrows, and its finding's logit."""
        claims, findings = len(self.claims), len(self.findings)
        wider = [claims] * findings + self.parents[findings:]
        return torch.stack([scores[:, :claims], scores[:, wider], logits[:, self.parents]], dim=-1)

    def calibrated(self, scores: Tensor, logits: Tensor) -> Tensor:
        weights, intercept = self.calibration[:, :-1], self.calibration[:, -1]
        return ((self.evidence_for(scores, logits) * weights).sum(dim=-1) + intercept).sigmoid()

    def read(self, images: ImageBatch) -> Reading:
        tokens = self.vision(images)
        scores = describe(tokens, images, self.params.grid) @ self.probe
        logits, attention = (values.mean(dim=0) for values in self.heads(tokens[:, 1:], images))
        return Reading(self.calibrated(scores, logits), scores[:, len(self.claims) + 1 :], attention)

    def neighbour_weights(self, style: Tensor, neighbours: int) -> np.ndarray:
        """Weights over the bank that fall off with each report's rank by nearness of predicted style."""
        distance = (self.bank_style - style).square().sum(dim=1).cpu().numpy()
        rank = np.argsort(np.argsort(distance, kind="stable"))
        return np.exp(-rank / min(neighbours, len(rank) / 8))

    def draft(self, probability: dict[str, float], weights: np.ndarray, params: ScribeGenerate) -> Draft:
        facts = self.blueprint.facts
        threshold = facts["threshold"] if params.threshold is None else params.threshold
        starts = [tuple(start) for start in facts["starts"]]
        probability = facts["detail_rates"] | probability
        return self.composer.compose(probability, weights, threshold, params.clinical_weight, starts)

    def generate(self, images: ImageBatch, params: ScribeGenerate) -> list[Report]:
        reading, reports = self.read(images), []
        for study, values in enumerate(reading.probabilities.tolist()):
            probability = dict(zip(self.claims, values, strict=True))
            draft = self.draft(
                probability, self.neighbour_weights(reading.style[study], params.neighbours), params
            )
            reports.append(
                Report([self._sentence(row, probability, reading.attention[study]) for row in draft])
            )
        return reports

    def _sentence(self, row: int, probability: dict[str, float], attention: Tensor) -> Sentence:
        prose, statements, claims, sources = self._sentences[row]
        concepts = [self.evidence.concept(said, probability) for said in statements]
        seen = [self.findings.index(claim) for claim in claims if not is_detail(claim)]
        where = attention[seen].mean(dim=0).tolist() if seen else []
        return Sentence(
            prose, min(concept.probability for concept in concepts), None, concepts, list(sources), where
        )
