"""What a model said of each labelled finding, in its written reports and in its probabilities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.report import Report
from cxrscribe.knowledge.extractor import Extractor
from cxrscribe.knowledge.term import Assertion


@dataclass(frozen=True)
class Answers:
    """Arrays of (studies, findings). A narrower concept counts for a wider finding, never the reverse."""

    stated: np.ndarray
    """Whether the report states the finding as a fact."""
    mentioned: np.ndarray
    """Whether it states or suspects it."""
    probability: np.ndarray
    """NaN where the finding is not assessed."""
    sources: dict[str, list[str]]
    """The concepts that gave each finding's probability, which is the highest of its own and the narrower."""
    foreign: list[str]
    """Ids in `Report.findings` that the terminology lacks."""


def read_answers(reports: Sequence[Report], findings: Sequence[str], extractor: Extractor) -> Answers:
    terminology = extractor.terminology

    @cache
    def written(text: str) -> list[list[bool]]:
        said = {
            (wider, t.assertion) for t in extractor.extract(text) for wider in terminology.lineage(t.concept)
        }
        return [[(f, how) in said for f in findings] for how in (Assertion.PRESENT, Assertion.UNCERTAIN)]

    stated, hedged = np.array([written(report.text) for report in reports]).transpose(1, 0, 2)
    probability = np.full(stated.shape, np.nan)
    sources: dict[str, set[str]] = defaultdict(set)
    foreign = {own.concept for report in reports for own in report.findings if own.concept not in terminology}
    for study, report in enumerate(reports):
        below: dict[str, dict[str, float]] = defaultdict(dict)
        for own in report.findings:
            if not own.assessed or own.concept in foreign:
                continue
            if own.probability is None or not 0 <= own.probability <= 1:
                raise CxrscribeError(
                    f"The generator gives {own.concept} the probability {own.probability}: "
                    "an assessed finding needs one from 0 to 1."
                )
            for wider in terminology.lineage(own.concept):
                below[wider][own.concept] = own.probability
        for at, finding in enumerate(findings):
            if given := below[finding]:
                # A generator may mean by a wider finding only what none of its narrower ones covers.
                source = max(given, key=lambda concept: (given[concept], concept == finding))
                probability[study, at] = given[source]
                sources[finding].add(source)
    return Answers(
        stated, stated | hedged, probability, {f: sorted(sources[f]) for f in findings}, sorted(foreign)
    )
