"""Similarity of radiographs through their terms (KCLVA Eq. 1), and its files.

Each term is paired with its best match among the other radiograph's terms, and the similarity is the weighted
mean of those matches in both directions. It is symmetric, lies in [0, 1], and is 1 for equal term sets.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cxrscribe.io.artifacts import read_array, read_table

STATEMENTS = "statements.parquet"
TERM_MATRIX = "terms.npy"
RADIOGRAPHS = "radiographs.parquet"
INCIDENCE = "incidence.parquet"
DENSE = "radiographs.npy"

Rows = Sequence[int] | np.ndarray


class RadiographSimilarity:
    """Computes blocks on demand: the whole matrix would not fit in memory for MIMIC-CXR."""

    def __init__(self, terms: np.ndarray, incidence: sparse.csr_array) -> None:
        """`terms` is [T, T]. `incidence` is [radiographs, T] and holds the weight of each term present."""
        self._terms = np.asarray(terms, dtype=np.float32)
        self._incidence = incidence.astype(np.float32)

    @classmethod
    def load(cls, folder: Path, view_filter: bool = True) -> "RadiographSimilarity":
        """Without `view_filter`, each radiograph has all the terms of its report."""
        radiographs = len(read_table(folder / RADIOGRAPHS, ["image_id"]))
        tables = (
            read_table(folder / STATEMENTS),
            read_array(folder / TERM_MATRIX),
            read_table(folder / INCIDENCE),
        )
        return cls.of(*tables, radiographs, view_filter)

    @classmethod
    def of(
        cls,
        statements: pd.DataFrame,
        terms: np.ndarray,
        pairs: pd.DataFrame,
        radiographs: int,
        view_filter: bool,
    ) -> "RadiographSimilarity":
        weights = statements["weight"].to_numpy(dtype=np.float32)
        if view_filter:
            pairs = pairs[pairs["in_view"]]
        rows, columns = pairs["radiograph"].to_numpy(), pairs["statement"].to_numpy()
        return cls(terms, sparse.csr_array((weights[columns], (rows, columns)), (radiographs, len(weights))))

    def _best_matches(self, sets: sparse.csr_array) -> np.ndarray:
        """[sets, T]: how well each set matches each term."""
        best = np.zeros(sets.shape, dtype=np.float32)
        for row, (start, end) in enumerate(zip(sets.indptr[:-1], sets.indptr[1:], strict=True)):
            if start < end:
                best[row] = self._terms[sets.indices[start:end]].max(axis=0)
        return best

    def block(self, rows: Rows, columns: Rows) -> np.ndarray:
        """float32 [rows, columns], by rows of `images/index.parquet`. S_ii is 1 even without terms."""
        rows, columns = np.asarray(rows, dtype=np.int64), np.asarray(columns, dtype=np.int64)
        first, second = self._incidence[rows], self._incidence[columns]
        matched = first @ self._best_matches(second).T + (second @ self._best_matches(first).T).T
        total = first.sum(axis=1)[:, None] + second.sum(axis=1)[None, :]
        block = np.divide(matched, total, out=np.zeros_like(matched), where=total > 0).clip(0, 1)
        block[rows[:, None] == columns[None, :]] = 1
        return block
