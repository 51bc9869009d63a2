"""The indication as a bag of words, from which a second probe predicts the claims."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

_STEM = re.compile(r"\b([a-z]{2,7})[a-z]*")
_LEAST_STUDIES, _MOST_STEMS = 3, 4000


def _stems(text: str) -> set[str]:
    return set(_STEM.findall(text.lower()))


def stem_weights(texts: Sequence[str]) -> dict[str, float]:
    """The inverse document frequency of the commonest stems."""
    counts = Counter(stem for text in texts for stem in sorted(_stems(text)))
    return {
        stem: math.log(len(texts) / n) + 1
        for stem, n in counts.most_common(_MOST_STEMS)
        if n >= _LEAST_STUDIES
    }


class Bag:
    def __init__(self, weights: Mapping[str, float]) -> None:
        self._columns, self._weights = (
            {stem: at for at, stem in enumerate(weights)},
            torch.tensor([*weights.values()]),
        )

    def __len__(self) -> int:
        return len(self._columns)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, and zero for a text with no known word, which then speaks for nothing."""
        present = torch.zeros(len(texts), len(self))
        for row, text in enumerate(texts):
            present[row, [self._columns[stem] for stem in _stems(text) & self._columns.keys()]] = 1
        return F.normalize(present * self._weights, dim=-1)
