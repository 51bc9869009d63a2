"""Teaser's Eq. 8: from topics to gallery sentences."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from cxrscribe.generators.teaser.matcher import Group
from cxrscribe.generators.teaser.network import Topics
from cxrscribe.generators.teaser.params import Retrieval, TeaserGenerate, TeaserTrain
from cxrscribe.generators.teaser.search import Index, nearest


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
        self._indexes: dict[int, Index] = {}

    def retrieve(self, topics: Topics, params: Retrieval) -> np.ndarray:
        """(studies, queries): the row that each query would write, or -1 if its gallery has none."""
        bonus = (params.frequency_bonus * self.frequency.log()).masked_fill(~self.usable, -torch.inf)
        rows = np.full(topics.logits.shape, -1)
        for number, group in enumerate(self.groups):
            own, gallery = topics.embeddings[:, group.queries], self.gallery[group.rows]
            if gallery.is_cpu and len(gallery) > params.exact_up_to:
                if number not in self._indexes:
                    self._indexes[number] = Index(
                        gallery, self.frequency[group.rows], self.usable[group.rows]
                    )
                found = self._indexes[number].nearest(own, bonus[group.rows])
            else:
                found = nearest(own, gallery, bonus[group.rows])[1].cpu()
            rows[:, group.queries] = np.where(found.numpy() < 0, -1, found.numpy() + group.rows.start)
        return rows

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
