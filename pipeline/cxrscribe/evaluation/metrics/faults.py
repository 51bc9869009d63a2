"""Repetition and nonsense in a generated report."""

from collections.abc import Iterable
from itertools import groupby

from cxrscribe.knowledge.term import Term
from cxrscribe.knowledge.terminology import Terminology
from cxrscribe.text.normalise import normalise
from cxrscribe.text.sentences import split_sentences

_LONGEST_LOOP = 12
# Only what cannot be: an opacity or a device may project over anything, and a fracture over a lung.
_NEVER_IN = {
    "spinal_curvature": {"lung", "pleura", "heart"},
    "degenerative_change": {"lung", "pleura", "heart"},
    "cardiomegaly": {"lung", "pleura", "bone"},
    "hyperinflation": {"heart", "bone"},
    "pleural_effusion": {"spine"},
    "pneumothorax": {"heart", "spine"},
}


def repeats_itself(report: str) -> bool:
    """Whether a sentence occurs twice, or a phrase of up to 12 words three times running."""
    sentences = [sentence for sentence in map(normalise, split_sentences(report)) if sentence]
    if len(set(sentences)) < len(sentences):
        return True
    words = [word.strip(".,;:") for sentence in sentences for word in sentence.split()]
    return any(
        same and sum(run) >= 2 * period
        for period in range(1, _LONGEST_LOOP + 1)
        for same, run in groupby(map(str.__eq__, words, words[period:]))
    )


def misplaces(terminology: Terminology, terms: Iterable[Term]) -> bool:
    """Whether a finding is put where it cannot lie, as in "scoliosis of the right upper lobe"."""
    return any(
        _NEVER_IN.get(concept, set()).intersection(terminology.lineage(term.site))
        for term in terms
        if term.site
        for concept in terminology.lineage(term.concept)
    )
