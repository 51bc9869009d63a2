"""What the training reports say about a test set: what is rare, and what could have been memorised."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from cxrscribe.text.normalise import normalise
from cxrscribe.text.sentences import split_sentences

_RARE_BELOW = 6


class Band(StrEnum):
    """How many reports assert a finding: at least 5%, at least 1%, or fewer."""

    COMMON = "common"
    UNCOMMON = "uncommon"
    RARE = "rare"

    @classmethod
    def of(cls, share: float) -> "Band":
        return cls.COMMON if share >= 0.05 else cls.UNCOMMON if share >= 0.01 else cls.RARE


TAIL = (Band.UNCOMMON, Band.RARE)


@dataclass(frozen=True)
class RareSentences:
    definition: str
    texts: frozenset[str]
    """Normalised."""
    usable: frozenset[str] | None = None
    """Those that a generator may retrieve, if they form a gallery."""

    @classmethod
    def by_count(cls, training_reports: Sequence[str]) -> "RareSentences":
        """For want of a gallery: the frequency half of Teaser's definition."""
        counts = Counter(normalise(raw) for report in training_reports for raw in split_sentences(report))
        rare = frozenset(text for text, count in counts.items() if text and count < _RARE_BELOW)
        return cls(f"seen 1 to {_RARE_BELOW - 1} times in training", rare)

    def within(self, report: str) -> list[str]:
        return [text for text in map(normalise, split_sentences(report)) if text in self.texts]


@dataclass(frozen=True)
class Training:
    reports: Sequence[str]
    finding_shares: Mapping[str, float]
    """The share of training reports that assert or suspect each concept."""
    rare: RareSentences
    mimic: bool
    """R2Gen's code has other limits for MIMIC-CXR, which the legacy protocol follows."""
