"""KCLVA's Eq. 25–29. Its contrastive losses are in `common/contrastive.py`."""

from torch import Tensor
from torch.nn import functional as F

_MSE_WEIGHT, _KL_WEIGHT, _COSINE_WEIGHT = 0.33, 0.33, 0.34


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
