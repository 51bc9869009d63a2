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
    ranked = np.argsort(-probability, kind="stable")
    ranked = ranked[rows[ranked] >= 0]
    for query in ranked[(np.arange(len(ranked)) < at_least) | (probability > thresholds)[ranked]]:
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
    """τc, τr and the τc of findings, as chosen on validation. Format 1 lacks the last."""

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
        current = "asserts" in table
        self.asserts = table["asserts"].map(len).to_numpy() > 0 if current else np.zeros(len(table), bool)
        self.register_buffer(
            "usable", torch.tensor(table["usable" if current else "whole"].to_numpy()), False
        )
        self.register_buffer("frequency", torch.tensor(table["frequency"].to_numpy()), persistent=False)
        self.register_buffer("place", torch.full((queries,), 0.5))
        self.register_buffer("thresholds", torch.full((2 + current,), 0.5))

    def retrieve(self, topics: Topics, params: Retrieval) -> np.ndarray:
        """(studies, queries): the gallery row that each query would write."""
        bonus = (params.frequency_bonus * self.frequency.log()).masked_fill(~self.usable, -torch.inf)
        return nearest_rows(topics.embeddings, self.gallery, bonus, self.groups).cpu().numpy()

    def choose(self, topics: Topics, rows: np.ndarray, params: TeaserGenerate) -> list[list[int]]:
        """Each study's speaking queries: selected, de-duplicated and sorted."""
        common, rare, *chosen_for_findings = self.thresholds.tolist()
        common, rare, finding = (
            next(value for value in own if value is not None)
            for own in (
                (params.common_threshold, common),
                (params.rare_threshold, rare),
                (params.finding_threshold, params.common_threshold, *chosen_for_findings, common),
            )
        )
        thresholds = np.where(self.asserts[rows], finding, common)
        if self.params.separable:
            thresholds[:, self.params.common_queries :] = rare
        probabilities, place = topics.logits.sigmoid().cpu().numpy(), self.place.tolist()
        cosines = (topics.embeddings @ topics.embeddings.mT).cpu().numpy()
        chosen = [
            select_queries(*own, params.at_least, params.duplicate_distance)
            for own in zip(probabilities, thresholds, rows, cosines, strict=True)
        ]
        return [sorted(queries, key=place.__getitem__) for queries in chosen] if params.sort else chosen
