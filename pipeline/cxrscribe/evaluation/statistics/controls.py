"""What a system is held against: its own reports on the wrong studies, and a report that ignores images."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cxrscribe.evaluation.metrics.overlap import ORDERS, NGram, Tokens, bleu_from_statistics, ngrams


def shuffled_order(patients: Sequence[str], seed: int) -> list[int]:
    """A permutation that gives each row another patient's, unless one patient has over half of the rows.

    Reading predictions in this order is what a deterministic system would write for shuffled images.
    """
    _, patient_of, sizes = np.unique(np.asarray(patients), return_inverse=True, return_counts=True)
    line = np.argsort(np.random.default_rng(seed).permutation(len(sizes))[patient_of], kind="stable")
    order = np.empty_like(line)
    order[line] = np.roll(line, sizes.max())
    return order.tolist()


def best_fixed_reference(references: Sequence[Tokens]) -> int:
    """The position of the reference with the highest corpus BLEU-4 when it is given for every study."""

    def occurrences(tokens: Tokens, order: int) -> list[tuple[NGram, int]]:
        return [(ngram, nth) for ngram, count in ngrams(tokens, order).items() for nth in range(count)]

    totals = np.zeros((len(references), 2 * ORDERS + 1))
    totals[:, -1] = sum(map(len, references))
    for order in range(1, ORDERS + 1):
        # The nth occurrence of an n-gram matches in just those references that have an nth too: linear time.
        holders = Counter(item for tokens in references for item in occurrences(tokens, order))
        for row, tokens in zip(totals, references, strict=True):
            written = occurrences(tokens, order)
            row[order - 1] = sum(holders[item] for item in written)
            row[ORDERS + order - 1] = len(written) * len(references)
    return int(bleu_from_statistics(totals)[:, -1].argmax())
