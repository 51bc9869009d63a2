"""Teaser's Eq. 8: from topics to gallery sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from cxrscribe.generators.teaser.matcher import Group
from cxrscribe.generators.teaser.network import Topics
from cxrscribe.generators.teaser.params import Retrieval, TeaserGenerate, TeaserTrain

_CHUNK = 32_768


def nearest_rows(topics: Tensor, gallery: Tensor, bonus: Tensor, groups: Sequence[Group]) -> Tensor:
    """(studies, queries): the row of each topic's own gallery with the highest cosine plus bonus.

    A bonus of -inf bars a sentence, and a topic with no sentence left gets -1.
    """
    rows = torch.full(topics.shape[:2], -1, device=topics.device)
    best = torch.full(topics.shape[:2], -torch.inf, device=topics.device)
    for group in groups:
        own = group.queries
        for start in range(group.rows.start, group.rows.stop, _CHUNK):
            chunk = slice(start, min(start + _CHUNK, group.rows.stop))
            cosine = topics[:, own] @ gallery[chunk].float().T
            score, row = (cosine + bonus[chunk]).max(dim=-1)
            rows[:, own] = torch.where(score > best[:, own], row + start, rows[:, own])
            best[:, own] = torch.maximum(score, best[:, own])
    return rows


def select_queries(
    probability: np.ndarray,
    thresholds: np.ndarray,
    rows: np.ndarray,
    cosine: np.ndarray,
    at_least: int,
    duplicate_distance: float,
) -> list[int]:
    """One study's speaking queries, the likeliest first. `cosine` compares its topics in pairs."""
    kept: list[int] = []
    ranked = [query for query in np.argsort(-probability, kind="stable") if rows[query] >= 0]
    for rank, query in enumerate(ranked):
        if rank >= at_least and probability[query] <= thresholds[query]:
            continue
        if all(
            1 - cosine[query, other] >= duplicate_distance and rows[query] != rows[other] for other in kept
        ):
            kept.append(int(query))
    return kept


class Retriever(nn.Module):
    """The two galleries, and the statistics by which topics become an ordered report."""

    gallery: Tensor
    """(sentences, width): the common gallery, then the rare one."""
    usable: Tensor
    frequency: Tensor
    place: Tensor
    """Each query's mean position in the training reports."""
    thresholds: Tensor
    """τc and τr, as chosen on validation."""

    def __init__(self, params: TeaserTrain, table: pd.DataFrame, width: int) -> None:
        super().__init__()
        self.params, self.table = params, table
        common, queries = int((~table["rare"]).sum()), params.common_queries + params.rare_queries
        self.groups = [Group(slice(0, queries), slice(0, len(table) if params.rare_queries else common))]
        if params.separable:
            self.groups = [
                Group(slice(0, params.common_queries), slice(0, common)),
                Group(slice(params.common_queries, queries), slice(common, len(table))),
            ][: 2 if params.rare_queries else 1]
        self.register_buffer("gallery", torch.zeros(len(table), width, dtype=torch.float16))
        # A sentence with a placeholder cut out is learned from, but never printed with its gap.
        self.register_buffer("usable", torch.tensor(table["whole"].to_numpy()), persistent=False)
        self.register_buffer("frequency", torch.tensor(table["frequency"].to_numpy()), persistent=False)
        self.register_buffer("place", torch.full((queries,), 0.5))
        self.register_buffer("thresholds", torch.full((2,), 0.5))

    def retrieve(self, topics: Topics, params: Retrieval) -> np.ndarray:
        """(studies, queries): the gallery row that each query would write."""
        bonus = (params.frequency_bonus * self.frequency.log()).masked_fill(~self.usable, -torch.inf)
        return nearest_rows(topics.embeddings, self.gallery, bonus, self.groups).cpu().numpy()

    def choose(self, topics: Topics, rows: np.ndarray, params: TeaserGenerate) -> list[list[int]]:
        """Each study's speaking queries: selected, de-duplicated and sorted."""
        given = params.common_threshold, params.rare_threshold
        common, rare = (
            own if value is None else value
            for value, own in zip(given, self.thresholds.tolist(), strict=True)
        )
        counts = self.params.common_queries, self.params.rare_queries
        thresholds = np.repeat([common, rare if self.params.separable else common], counts)
        probabilities, place = topics.logits.sigmoid().cpu().numpy(), self.place.tolist()
        cosines = (topics.embeddings @ topics.embeddings.mT).cpu().numpy()
        chosen = [
            select_queries(probability, thresholds, own, cosine, params.at_least, params.duplicate_distance)
            for probability, own, cosine in zip(probabilities, rows, cosines, strict=True)
        ]
        return [sorted(queries, key=place.__getitem__) for queries in chosen] if params.sort else chosen
