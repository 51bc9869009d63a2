"""Calibrate and assess Scribe on what its members made of patients that they never saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cxrscribe.generators.common.claims import Aspect, Hierarchy, concept_of, finding_of, is_detail
from cxrscribe.generators.common.targets import Targets
from cxrscribe.generators.scribe.assessment import auroc, beats_chance
from cxrscribe.generators.scribe.calibration import cross_fitted, fit_logistic
from cxrscribe.generators.scribe.evidence import joint
from cxrscribe.generators.scribe.network import ScribeNetwork

_ENOUGH_REPORTS = 50


@dataclass(frozen=True)
class HeldOut:
    """A row for each training sample, and then for each labelled one."""

    fold: np.ndarray
    patients: np.ndarray
    source: np.ndarray
    """The label table, or "" for a report."""
    labels: Tensor
    judged: np.ndarray
    """(samples, claims): see `judged`."""
    scores: Tensor
    logits: Tensor
    hints: Tensor
    bank: np.ndarray
    """The samples whose reports form the bank."""

    def evidence(self, network: ScribeNetwork) -> tuple[np.ndarray, np.ndarray]:
        return network.evidence_for(self.scores, self.logits, self.hints).numpy(), self.labels.bool().numpy()

    def probabilities(self, network: ScribeNetwork) -> Tensor:
        return network.calibrated(self.scores, self.logits, self.hints).sigmoid()


def judged(targets: Targets) -> np.ndarray:
    """Where a claim is calibrated.

    A side counts only where a report gives its finding some side, and so does a site or a degree: most
    reports leave them unsaid. A label counts only for a finding that few reports have, so that probabilities
    are those of the reports' hospital wherever that can tell.
    """
    claims, findings = targets.claims, len(targets.findings)

    def question(claim: str) -> tuple[str, Aspect]:
        return finding_of(claim), targets.hierarchy.aspect(claim)

    answered, asked = [set(map(question, own)) for own in targets.reports], list(map(question, claims))
    reports = np.array([[own in answers for own in asked] for answers in answered])
    labelled = np.zeros((len(targets.labelled), len(claims)), bool)
    labelled[:, :findings] = ~targets.labelled.isnan() & (
        targets.labels[:, :findings].sum(dim=0) < _ENOUGH_REPORTS
    )
    return np.concatenate([reports | [not is_detail(claim) for claim in claims], labelled])


def calibrate(network: ScribeNetwork, held_out: HeldOut) -> None:
    inputs, labels = held_out.evidence(network)
    for claim, rows in enumerate(held_out.judged.T):
        network.calibration[claim] = torch.from_numpy(fit_logistic(inputs[rows, claim], labels[rows, claim]))


def assess(
    network: ScribeNetwork, held_out: HeldOut, hierarchy: Hierarchy
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each assessed concept's claim, AUROC and positive samples; and the sides, sites and degrees told.

    A concept is tested within one source. Across them, knowing the hospital would pass for seeing it.
    """
    inputs, labels = held_out.evidence(network)
    assessed: dict[str, dict[str, Any]] = {}
    told, probability = [], {}
    for at, claim in enumerate(network.claims):
        if is_detail(claim) and finding_of(claim) not in assessed:
            continue
        own, truth, rows = inputs[:, at], labels[:, at], held_out.judged[:, at]
        probability[claim] = scores = cross_fitted(own, truth, rows, held_out.fold)
        if hierarchy.aspect(claim) is not Aspect.CONCEPT:
            told += [claim] * beats_chance(scores[rows], truth[rows], held_out.patients[rows])
            continue
        scores, sources = joint(claim, probability), held_out.source
        for source in np.unique(sources[rows]):
            part = (sources == source) & (rows | (source == ""))
            if beats_chance(scores[part], truth[part], held_out.patients[part]):
                area, samples = auroc(scores[part], truth[part]), int(truth[part].sum())
                assessed[concept_of(claim)] = {"claim": claim, "auroc": area, "samples": samples}
                assessed[concept_of(claim)] |= {"table": str(source)} if source else {}
                break
    return assessed, told
