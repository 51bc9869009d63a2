"""How far a sentence strays from the usual way of reporting its finding."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import pairwise

import pandas as pd

from cxrscribe.generators.common.claims import finding_of
from cxrscribe.text.protocols import r2gen_tokens

_NOVEL_PAIR_COST = 2.0


def oddness(corpus: pd.Series, claims: Mapping[str, set[str]]) -> Callable[[str, str], float]:
    """The cost in nats of a normalised sentence on a finding.

    A word costs its surprise among the sentences on that finding, and a word pair that no other sentence
    holds costs more, so slips of dictation score high.
    """
    pairs: Counter[tuple[str, str]] = Counter()
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in corpus.value_counts().items():
        tokens = ["", *r2gen_tokens(text)]
        pairs.update(dict.fromkeys(pairwise(tokens), count))
        for finding in {finding_of(claim) for claim in claims.get(text, ())}:
            words[finding].update(dict.fromkeys(tokens, count))

    def cost(text: str, finding: str) -> float:
        tokens, counts = ["", *r2gen_tokens(text)], words[finding]
        surprise = sum(math.log(counts[""] / max(counts[token], 1)) for token in tokens)
        return surprise + _NOVEL_PAIR_COST * sum(pairs[pair] <= 1 for pair in pairwise(tokens))

    return cost
