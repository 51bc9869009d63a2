"""KCLVA's Eq. 15–29. Images and texts are unit vectors, one pair per radiograph."""

import torch
from torch import Tensor
from torch.nn import functional as F

from cxrscribe.generators.kclva.params import ContrastiveParams

_LOGIT_SCALE = 4.0
_TEMPERATURE_CONTRAST = 0.3
_STRUCTURED_WEIGHTS = 0.6, 0.2
_MSE_WEIGHT, _KL_WEIGHT, _COSINE_WEIGHT = 0.33, 0.33, 0.34


def structured_loss(cosine: Tensor, similarity: Tensor, params: ContrastiveParams) -> Tensor:
    """Eq. 15–16, with the bracket closed after 4 V·T."""
    own = torch.eye(len(cosine), device=cosine.device)
    target = params.reliability * similarity + (1 - params.reliability) * own
    weight = 1 + params.diagonal * similarity * own
    return (weight * (torch.sigmoid(_LOGIT_SCALE * cosine) - target) ** 2).mean()


def soft_loss(cosine: Tensor, similarity: Tensor, same_study: Tensor, params: ContrastiveParams) -> Tensor:
    """Eq. 17–23. Two views of one study are never negatives, and a row without negatives adds zero."""
    above = similarity > params.threshold
    positive, negative = above, ~above & ~same_study

    def mean(values: Tensor, mask: Tensor) -> Tensor:
        return (values * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)

    contrast = (mean(similarity, positive) - mean(similarity, negative)).clamp(min=0)
    temperature = params.temperature * (1 - _TEMPERATURE_CONTRAST * contrast[:, None])
    margin = params.margin + params.reliability * (1 - similarity)

    def direction(logits: Tensor) -> Tensor:
        pull, push = mean(-logits, positive).sum(), mean(F.relu(logits + margin), negative).sum()
        return params.positive_weight * pull + params.negative_weight * push

    return (direction(cosine / temperature) + direction(cosine.T / temperature)) / (2 * len(cosine))


def structured_weight(progress: float) -> float:
    """α₂ of Eq. 24. β₂ is 1 − α₂."""
    first, last = _STRUCTURED_WEIGHTS
    return first + (last - first) * progress


def info_nce(cosine: Tensor, same_study: Tensor, temperature: float) -> Tensor:
    """Table 2's one-to-one loss, averaged over both directions."""
    own = torch.eye(len(cosine), dtype=torch.bool, device=cosine.device)
    logits = (cosine / temperature).masked_fill(same_study & ~own, -torch.inf)
    return -(logits.log_softmax(dim=1).diagonal() + logits.log_softmax(dim=0).diagonal()).mean() / 2


def distillation_loss(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """Eq. 25–28 on (batch, width) vectors. Eq. 26 is KL(student ‖ teacher)."""
    unit_student, unit_teacher = F.normalize(student, dim=-1), F.normalize(teacher, dim=-1)
    cosine = (1 - (unit_student * unit_teacher).sum(dim=-1)).mean()
    log_student, log_teacher = ((vectors / temperature).log_softmax(dim=-1) for vectors in (student, teacher))
    divergence = temperature**2 * (log_student.exp() * (log_student - log_teacher)).sum(dim=-1).mean()
    return (
        _MSE_WEIGHT * F.mse_loss(unit_student, unit_teacher)
        + _KL_WEIGHT * divergence
        + _COSINE_WEIGHT * cosine
    )


def caption_loss(logits: Tensor, targets: Tensor, reports: int, reduction: str) -> Tensor:
    """Eq. 29 over the (tokens, vocabulary) logits of a batch's real tokens."""
    total = F.cross_entropy(logits.float(), targets, reduction="sum")
    return total / (reports if reduction == "sum" else len(targets))
