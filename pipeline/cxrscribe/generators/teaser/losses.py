"""Teaser's Eq. 7 and 9–11. Topics and sentences are matched pairs of unit vectors, (matches, width)."""

import torch
from torch import Tensor
from torch.nn import functional as F

# The Distribution-Balanced loss of Wu et al. (ECCV 2020).
_WEIGHT_FLOOR, _WEIGHT_SLOPE, _WEIGHT_CENTRE = 0.1, 10.0, 0.2
_FOCUS = 2.0
_NEGATIVE_SCALE = 2.0
_BIAS_SCALE = 0.025


def similarity_loss(topics: Tensor, sentences: Tensor) -> Tensor:
    """Eq. 9, as a mean over the matches."""
    return (1 - (topics * sentences).sum(dim=-1)).sum() / max(len(topics), 1)


def topic_contrastive_loss(
    topics: Tensor, sentences: Tensor, negatives: Tensor, temperature: float
) -> Tensor:
    """Eq. 10–11, both directions. `negatives` is the symmetric (matches, matches) mask of pairs to repel."""
    own = torch.eye(len(topics), dtype=torch.bool, device=topics.device)
    logits = (topics @ sentences.T / temperature).masked_fill(~(negatives | own), -torch.inf)
    both = logits.log_softmax(dim=1).diagonal() + logits.log_softmax(dim=0).diagonal()
    return -both.sum() / max(len(topics), 1)


def gallery_loss(topics: Tensor, gallery: Tensor, alike: Tensor, temperature: float) -> Tensor:
    """Ours: each topic's cross-entropy for retrieving any of the sentences that its row of `alike` marks.

    Eq. 9 alone is least at the mean of all that a query has matched, where it retrieves one hub for all.
    """
    logits = topics @ gallery.T / temperature
    lost = logits.logsumexp(dim=1) - logits.masked_fill(~alike, -torch.inf).logsumexp(dim=1)
    return lost.sum() / max(len(topics), 1)


def selection_loss(logits: Tensor, selected: Tensor, counts: Tensor, samples: int) -> Tensor:
    """Eq. 7's Distribution-Balanced loss, averaged over all (studies, queries).

    `counts` says in how many of the `samples` training samples each query is selected.
    """
    samples = max(samples, 2)
    counts = counts.clamp(1, samples - 1)
    share = (1 / counts) / (selected / counts).sum(dim=1, keepdim=True).clamp(min=1e-12)
    weight = _WEIGHT_FLOOR + torch.sigmoid(_WEIGHT_SLOPE * (share - _WEIGHT_CENTRE))
    scale = torch.where(selected, 1.0, _NEGATIVE_SCALE)
    shifted = (logits - _BIAS_SCALE * torch.log(samples / counts - 1)) * scale
    entropy = F.binary_cross_entropy_with_logits(shifted, selected.float(), reduction="none")
    return (weight / scale * (1 - torch.exp(-entropy)) ** _FOCUS * entropy).mean()
