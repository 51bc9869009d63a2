"""Which training radiographs look like a held-out one to the encoder, before and after `adapt`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cxrscribe.inspector.neighbours import Neighbourhood, best_studies


@dataclass(frozen=True)
class Looks:
    tokens: np.ndarray
    """What `features` cached. The adapted layer is the last, and the one that it began as precedes it."""
    trained: np.ndarray
    """Whether each radiograph is of the training split, whose reports `adapt` has learned."""


@dataclass(frozen=True)
class Lookalikes:
    """Among `rows` of the image index. All results are positions in `rows`."""

    looks: Looks
    near: Neighbourhood
    rows: np.ndarray
    count: int

    @cached_property
    def _table(self) -> pd.DataFrame:
        return self.near.radiographs.iloc[self.rows]

    @cached_property
    def findings(self) -> list[set[str]]:
        near = self.near
        return [{near.said[t][0] for t in near.terms(row) if near.abnormal[t]} for row in self.rows]

    @cached_property
    def nearest(self) -> dict[int, list[list[int]]]:
        """For each held-out radiograph, frozen and then adapted: distinct training studies in its view."""
        found: dict[int, list[list[int]]] = {}
        study = pd.factorize(self._table["study_id"])[0]
        for held_out, among in self._views().values():
            for layer in (-2, -1):
                own, others = (
                    self.looks.tokens[self.rows[part], layer, 0].astype(np.float32)
                    for part in (held_out, among)
                )
                own, others = (_unit(part - others.mean(axis=0)) for part in (own, others))
                for at, cosines in zip(held_out.tolist(), own @ others.T, strict=True):
                    best = best_studies(cosines + 2, study[among], self.count)
                    found.setdefault(at, []).append([int(among[position]) for position, _ in best])
        return found

    def precision(self) -> list[tuple[str, int, float, float, float]]:
        """By view: the held-out radiographs with a finding, and how many training ones share one with them.

        The shares are among all, among the nearest when frozen, and among the nearest when adapted.
        """
        rows = []
        for view, (held_out, among) in self._views().items():
            shares = [
                [
                    np.mean([not own.isdisjoint(self.findings[other]) for other in others])
                    for others in [among.tolist(), *self.nearest[at]]
                ]
                for at in held_out.tolist()
                if (own := self.findings[at])
            ]
            if shares:
                chance, frozen, adapted = (float(np.mean(own)) for own in zip(*shares, strict=True))
                rows.append((view, len(shares), chance, frozen, adapted))
        return rows

    def _views(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        trained = self.looks.trained[self.rows]
        groups = {str(view): np.asarray(own) for view, own in self._table.groupby("view").indices.items()}
        parts = {view: (own[~trained[own]], own[trained[own]]) for view, own in groups.items()}
        return {view: own for view, own in parts.items() if all(map(len, own))}


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
