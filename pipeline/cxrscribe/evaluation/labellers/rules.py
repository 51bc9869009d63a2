"""The contract of a labeller, and the built-in one, which uses the term extractor's rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cxrscribe.config.evaluate import OWN_LABELLER
from cxrscribe.data.images.views import View
from cxrscribe.data.reports import Reports
from cxrscribe.evaluation.metrics.checks import Pairs, Usage, misplaces
from cxrscribe.knowledge.extraction.extractor import Extractor
from cxrscribe.knowledge.labels import CHEXPERT_CLASSES, Label, chexpert_labels, iu_findings
from cxrscribe.knowledge.term import Assertion, Kind

ABNORMAL_KINDS = (Kind.FINDING, Kind.DEVICE)
_FREQUENCY_SAMPLE = 5000


class Labeller(Protocol):
    name: str

    def label(self, reports: Reports) -> np.ndarray:
        """[reports, 14] `Label` values, in the order of CHEXPERT_CLASSES."""


@dataclass(frozen=True, slots=True)
class Reading:
    labels: tuple[Label, ...]
    findings: list[str]
    """Those of IU_FINDINGS that are asserted or suspected."""
    concepts: list[str]
    """All findings and devices of the terminology that are asserted or suspected."""
    others: list[str]
    """Those concepts that belong to none of IU_FINDINGS."""
    pairs: Pairs
    misplaced: bool


class Reader:
    """The default labeller. Each distinct report is read once."""

    name = OWN_LABELLER

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self.known: dict[str, Reading] = {}

    def read(self, text: str) -> Reading:
        if text not in self.known:
            terms = self._extractor.extract(text)
            labels = {name: Label[assertion.name] for name, assertion in chexpert_labels(terms).items()}
            abnormal = [t for t in terms if t.kind in ABNORMAL_KINDS and t.assertion != Assertion.ABSENT]
            self.known[text] = Reading(
                tuple(labels.get(name, Label.UNKNOWN) for name in CHEXPERT_CLASSES),
                sorted(iu_findings(terms)),
                sorted({term.concept for term in abnormal}),
                sorted({term.concept for term in abnormal if not term.iu_finding}),
                Pairs.of(self._extractor.terminology, terms),
                misplaces(self._extractor.terminology, terms),
            )
        return self.known[text]

    def in_one_view(self, concept: str) -> bool:
        """Whether the terminology says that only the frontal shows it, or only the lateral."""
        return not {View.FRONTAL, View.LATERAL} <= {*self._extractor.terminology[concept].views}

    def label(self, reports: Reports) -> np.ndarray:
        return np.array([self.read(text).labels for text in reports.texts])

    def finding_shares(self, reports: Sequence[str]) -> dict[str, float]:
        """The share of reports that assert or suspect each concept, from at most 5,000 evenly spaced ones."""
        sample = _sample(reports)
        counts = Counter(concept for text in sample for concept in self.read(text).concepts)
        return {concept: count / len(sample) for concept, count in counts.items()}

    def usage(self, reports: Sequence[str]) -> Usage:
        """Which statements these reports put together, from the same sample."""
        return Usage([self.read(text).pairs for text in _sample(reports)])


def _sample(reports: Sequence[str]) -> Sequence[str]:
    return reports[:: -(-len(reports) // _FREQUENCY_SAMPLE) or 1]
