"""Teaser's training: Eq. 7 and 12, and the statistics that each epoch renews."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from cxrscribe.evaluation.metrics.overlap import bleu, rouge_l
from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.teaser.losses import selection_loss, similarity_loss, topic_contrastive_loss
from cxrscribe.generators.teaser.matcher import match
from cxrscribe.generators.teaser.network import TeaserNetwork
from cxrscribe.generators.teaser.params import TeaserGenerate
from cxrscribe.generators.teaser.retrieval import Retriever
from cxrscribe.runtime import ranks
from cxrscribe.text.protocols import r2gen_tokens

_THRESHOLDS = (0.4, 0.43, 0.45, 0.47, 0.49, 0.52, 0.56, 0.62, 0.7)
# An epoch is scored by validation BLEU-4 + ROUGE-L, plus this many times their lead over shuffled images.
_LEAD_WEIGHT = 3


class TeaserObjective(Objective):
    counts: Tensor
    """In how many samples each query was selected in the last epoch."""
    tally: Tensor
    """This epoch and rank so far, per query: selections, matches, and the sum of the matches' positions."""

    def __init__(self, network: TeaserNetwork, retriever: Retriever, materials: Materials) -> None:
        super().__init__()
        self.network, self.retriever, self.params = network, retriever, retriever.params
        self.val, self.prose = materials.val, retriever.table["prose"].to_numpy()
        self.val_tokens = [r2gen_tokens(text) for text in materials.val.references]
        sentences = materials.table("preprocess", "sentences").sort_values(["study_id", "position"])
        rows = pd.Index(retriever.table["text"]).get_indexer(sentences["text"])
        by_study, none = sentences.groupby("study_id").indices, np.empty(0, int)
        self.reports = [rows[by_study.get(study, none)] for study in materials.train.study_ids]
        queries = len(retriever.place)
        self.register_buffer("counts", torch.full((queries,), sum(map(len, self.reports)) / queries))
        self.register_buffer("tally", torch.zeros(3, queries))

    def losses(self, images: ImageBatch, progress: float) -> dict[str, Tensor]:
        retriever, params = self.retriever, self.params
        topics = self.network(images)
        reports = [self.reports[sample] for sample in images.samples]
        matches = match(
            topics.embeddings,
            topics.logits.sigmoid(),
            reports,
            retriever.gallery,
            retriever.groups,
            params.match_probability,
        )
        matched = ranks.gather(topics.embeddings[matches.study, matches.query])
        rows = ranks.gather(matches.row)
        sentences = F.normalize(retriever.gallery[rows].float(), dim=-1)
        negatives = rows[:, None] != rows
        if params.negatives == "report":
            samples = ranks.gather(torch.from_numpy(images.samples).to(rows.device)[matches.study])
            negatives &= samples[:, None] == samples

        selected = torch.zeros_like(topics.logits, dtype=torch.bool)
        selected[matches.study, matches.query] = True
        with torch.no_grad():
            close = (topics.embeddings @ topics.embeddings.mT).clamp(max=1) > params.also_selected
            selected |= (close & selected[:, None]).any(dim=-1)
            self.tally[0] += selected.sum(dim=0)
            self.tally[1].index_add_(0, matches.query, torch.ones_like(matches.place))
            self.tally[2].index_add_(0, matches.query, matches.place)

        similarity = similarity_loss(matched, sentences)
        contrastive = topic_contrastive_loss(matched, sentences, negatives, params.temperature)
        selection = selection_loss(topics.logits, selected, self.counts, len(self.reports))
        total = similarity + params.contrastive_weight * contrastive + params.selection_weight * selection
        return {"loss": total, "similarity": similarity, "contrastive": contrastive, "selection": selection}

    def finish_epoch(self) -> dict[str, float]:
        """Renew the statistics, choose the threshold, and score the epoch."""
        retriever = self.retriever
        selections, matches, places = ranks.total(self.tally)
        self.counts.copy_(selections)
        retriever.place.copy_(torch.where(matches > 0, places / matches.clamp(min=1), retriever.place))
        rare = slice(self.params.common_queries, None)
        rare_share = float(matches[rare].mean()) / len(self.reports) if self.params.rare_queries else 0
        self.tally.zero_()

        batches = [self.network(images) for images in self.val.images.batches(self.tally.device)]
        # Overlap would never choose to write a rare sentence, so τr reproduces their share in training.
        if rare_share:
            probabilities = torch.cat([topics.logits[:, rare] for topics in batches]).sigmoid()
            retriever.thresholds[1] = probabilities.quantile(1 - rare_share)
        written: dict[float, list[list[str]]] = {threshold: [] for threshold in _THRESHOLDS}
        for topics in batches:
            rows = retriever.retrieve(topics, self.params.validation)
            for threshold, reports in written.items():
                settings = TeaserGenerate(**dict(self.params.validation), common_threshold=threshold)
                chosen = retriever.choose(topics, rows, settings)
                for own, queries in zip(rows, chosen, strict=True):
                    reports.append(r2gen_tokens(" ".join(self.prose[own[queries]])))
        overlap, threshold = max(
            (self._overlap(reports), threshold) for threshold, reports in written.items()
        )
        retriever.thresholds[0] = threshold
        # Overlap alone would keep the first epoch, which writes one report for everybody.
        reports, half = written[threshold], len(self.val_tokens) // 2
        lead = overlap - self._overlap(reports[half:] + reports[:half])
        return {
            "score": overlap + _LEAD_WEIGHT * lead,
            "overlap": overlap,
            "lead": lead,
            "threshold": threshold,
        }

    def _overlap(self, reports: list[list[str]]) -> float:
        return bleu(reports, self.val_tokens)[3] + rouge_l(reports, self.val_tokens)
