"""The nearest gallery sentence to each topic: exactly, or through an index where a gallery is large."""

import math

import numpy as np
import torch
from torch import Tensor

_CHUNK = 32_768
_FREQUENT, _PROBES, _CANDIDATES = 2_048, 16, 16


def nearest(topics: Tensor, gallery: Tensor, bonus: Tensor) -> tuple[Tensor, Tensor]:
    """Each topic's highest cosine plus bonus, and its row.

    A bonus of -inf bars a sentence, and a topic with no sentence left gets row -1.
    """
    rows = torch.full(topics.shape[:-1], -1, device=topics.device)
    best = torch.full(topics.shape[:-1], -torch.inf, device=topics.device)
    for start in range(0, len(gallery), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        score, row = (topics @ gallery[chunk].float().T + bonus[chunk]).max(dim=-1)
        best, rows = torch.maximum(score, best), torch.where(score > best, row + start, rows)
    return best, rows


class Index:
    """FAISS's inverted lists, on a CPU. They are quick to build, so no bundle stores them.

    The most frequent sentences stay outside, since their bonus can outweigh a worse cosine.
    """

    def __init__(self, gallery: Tensor, frequency: Tensor, usable: Tensor) -> None:
        import faiss

        order = frequency.argsort(descending=True, stable=True)
        order = order[usable[order]]
        self._frequent, self._rest = order[:_FREQUENT], order[_FREQUENT:]
        self._vectors, lists = gallery[self._frequent].float(), max(math.isqrt(len(self._rest)), 1)
        self._index = faiss.index_factory(gallery.shape[1], f"IVF{lists},SQfp16", faiss.METRIC_INNER_PRODUCT)
        inverted = faiss.extract_index_ivf(self._index)
        inverted.nprobe, inverted.cp.spherical, inverted.cp.min_points_per_centroid = _PROBES, True, 1
        if len(self._rest):
            sample = np.random.default_rng(0).permutation(len(self._rest))[: 40 * lists]
            self._index.train(gallery[self._rest[sample]].float().numpy())
            for rows in self._rest.split(_CHUNK):
                self._index.add(gallery[rows].float().numpy())

    def nearest(self, topics: Tensor, bonus: Tensor) -> Tensor:
        """The rows that `nearest` would find, but for the few that the lists miss."""
        best, rows = nearest(topics, self._vectors, bonus[self._frequent])
        if len(self._frequent):
            rows = self._frequent[rows]
        if not len(self._rest):
            return rows
        found = self._index.search(topics.detach().flatten(0, -2).float().numpy(), _CANDIDATES)
        cosines, places = (torch.from_numpy(own).view(*rows.shape, -1) for own in found)
        others = self._rest[places]  # a missing candidate has the lowest possible cosine
        score, which = (cosines + bonus[others]).max(dim=-1, keepdim=True)
        return torch.where(score[..., 0] > best, others.gather(-1, which)[..., 0], rows)
