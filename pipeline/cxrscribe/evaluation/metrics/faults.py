"""Repetition in a generated report."""

from itertools import groupby

from cxrscribe.text.normalise import normalise
from cxrscribe.text.sentences import split_sentences

_LONGEST_LOOP = 12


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
