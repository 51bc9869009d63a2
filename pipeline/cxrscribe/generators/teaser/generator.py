"""Teaser as a generator: its network, its two galleries and its order of sentences."""

from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cxrscribe.generators.common.base import Blueprint, Generator, Loop
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.common.report import Report, Sentence
from cxrscribe.generators.teaser.matcher import Group
from cxrscribe.generators.teaser.network import TeaserNetwork, Topics
from cxrscribe.generators.teaser.params import TeaserGenerate, TeaserParams, TeaserTrain
from cxrscribe.generators.teaser.retrieval import nearest_rows, select_queries


class Model(Generator):
    section = TeaserParams
    params: TeaserTrain
    gallery: Tensor
    """(sentences, width): the common gallery, then the rare one."""
    usable: Tensor
    frequency: Tensor
    place: Tensor
    """Each query's mean position in the training reports."""
    thresholds: Tensor
    """τc and τr, as chosen on validation."""

    def __init__(self, params: TeaserTrain, blueprint: Blueprint) -> None:
        super().__init__(params, blueprint)
        table, width = blueprint.tables["gallery"], blueprint.facts["sentence_width"]
        self.sentences = table[["prose", "rare", "sources"]].to_numpy()
        self.network = TeaserNetwork(params, blueprint.encoder, width)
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

    @classmethod
    def fit(cls, materials: Materials, params: TeaserTrain, loop: Loop) -> Self:
        from cxrscribe.generators.teaser.objective import TeaserObjective

        names = ("common", "rare")
        parts = [materials.table("partition", name).assign(rare=name == "rare") for name in names]
        table = pd.concat(parts, ignore_index=True)[
            ["text", "prose", "frequency", "rare", "whole", "sources"]
        ]
        vectors = torch.from_numpy(np.concatenate([materials.array("partition", name) for name in names]))
        model = cls(
            params, Blueprint(materials.encoder, {"sentence_width": vectors.shape[1]}, {"gallery": table})
        )
        model.gallery.copy_(vectors)
        if model.network.vision:
            model.network.vision.prepare(materials.train.images)
        loop(TeaserObjective(model, materials), materials.train.images, params)
        return model

    def generate(self, images: ImageBatch, params: TeaserGenerate) -> list[Report]:
        topics = self.network(images)
        rows = self.retrieve(topics, params)
        return [
            Report([self._sentence(topics, study, query, rows[study, query]) for query in queries])
            for study, queries in enumerate(self.choose(topics, rows, params))
        ]

    def retrieve(self, topics: Topics, params: TeaserGenerate) -> np.ndarray:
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

    def _sentence(self, topics: Topics, study: int, query: int, row: int) -> Sentence:
        prose, rare, sources = self.sentences[row]
        return Sentence(
            prose,
            probability=float(topics.logits[study, query].sigmoid()),
            rare=bool(rare),
            sources=list(sources),
            attention=[] if topics.attention is None else topics.attention[study, query].flatten().tolist(),
            query=query,
            topic=topics.embeddings[study, query].tolist(),
        )
