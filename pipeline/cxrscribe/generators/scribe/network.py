"""From images to the probability of each claim, and to the training reports of a like style."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from cxrscribe.generators.common.base import Blueprint
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.claims import finding_of, is_detail
from cxrscribe.generators.common.vision import Vision
from cxrscribe.generators.scribe.attention import AttentionHeads
from cxrscribe.generators.scribe.correction import Correction
from cxrscribe.generators.scribe.indication import Bag
from cxrscribe.generators.scribe.params import ScribeTrain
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


class ScribeNetwork(nn.Module):
    probe: Tensor
    """(descriptor width, claims + 1 + styles). The middle column predicts that there is any finding."""
    calibration: Tensor
    """(claims, inputs + 1): logistic weights for `evidence_for`, then the intercept."""
    indication: Tensor
    """(stems, claims): the probe of the indication, if that is used."""
    bank_style: Tensor
    """The style that was predicted, held out, for each report of the bank."""

    def __init__(self, params: ScribeTrain, blueprint: Blueprint) -> None:
        super().__init__()
        self.params, styles = params, blueprint.facts["styles"]
        self.claims: list[str] = blueprint.facts["claims"]
        self.findings = [claim for claim in self.claims if not is_detail(claim)]
        self.parents = [self.findings.index(finding_of(claim)) for claim in self.claims]
        rivals = blueprint.facts.get("rivals", {})
        self._wider = [
            self.claims.index(rivals.get(claim, finding_of(claim))) if is_detail(claim) else len(self.claims)
            for claim in self.claims
        ]
        spec = blueprint.encoder
        self.vision = Vision(spec and replace(spec, adapted=0), grid=0)
        self.correction = Correction(spec.width, len(self.findings)) if spec and spec.adapted else None
        self.bag = Bag(blueprint.facts.get("stems", {}))
        self.register_buffer("indication", torch.zeros(len(self.bag), len(self.claims)), bool(self.bag))
        self.heads = AttentionHeads(params, self.vision.width, self.vision.grid**2, len(self.findings))
        regions = min(params.grid, self.vision.grid) ** 2
        shape = 2 * regions * self.vision.width, len(self.claims) + 1 + styles
        self.register_buffer("probe", torch.zeros(shape))
        self.register_buffer("calibration", torch.zeros(len(self.claims), 4 + bool(self.bag)))
        self.register_buffer("bank_style", torch.zeros(len(blueprint.tables["bank"]), styles))

    def evidence_for(self, scores: Tensor, logits: Tensor, hints: Tensor) -> Tensor:
        """(studies, claims, inputs): a claim's probe score, that of what it narrows, and its finding's logit.

        For a left or right side, the other side's score comes second. The indication's hint comes last.
        """
        inputs = [scores[:, : len(self.claims)], scores[:, self._wider], logits[:, self.parents]]
        return torch.stack(inputs + [hints] * bool(self.bag), dim=-1)

    def calibrated(self, scores: Tensor, logits: Tensor, hints: Tensor) -> Tensor:
        """The claims' logits."""
        weights, intercept = self.calibration[:, :-1], self.calibration[:, -1]
        return (self.evidence_for(scores, logits, hints) * weights).sum(dim=-1) + intercept

    def frozen_reading(self, images: ImageBatch) -> tuple[Tensor, Tensor, Tensor]:
        """The claims' logits, the style and the attention, without the adapted layer."""
        tokens = self.vision(images)
        scores = describe(tokens, images, self.params.grid) @ self.probe
        logits, attention = (values.mean(dim=0) for values in self.heads(tokens[:, 1:], images))
        hints = self.bag(images.context).to(scores) @ self.indication
        return self.calibrated(scores, logits, hints), scores[:, len(self.claims) + 1 :], attention

    def forward(self, images: ImageBatch) -> Reading:
        (logits, style, attention), findings = self.frozen_reading(images), len(self.findings)
        if self.correction:
            logits = torch.cat([self.correction(logits[:, :findings], images), logits[:, findings:]], dim=1)
        return Reading(logits.sigmoid(), style, attention)

    def neighbour_weights(self, style: Tensor, neighbours: int) -> np.ndarray:
        """Weights over the bank that fall off with each report's rank by nearness of predicted style."""
        distance = (self.bank_style - style).square().sum(dim=1).cpu().numpy()
        rank = np.argsort(np.argsort(distance, kind="stable"))
        return np.exp(-rank / min(neighbours, len(rank) / 8))
