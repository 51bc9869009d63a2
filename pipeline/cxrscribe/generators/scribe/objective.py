"""Training of the attention heads."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageBatch, ImageSet
from cxrscribe.generators.common.targets import masked_entropy
from cxrscribe.generators.scribe.network import ScribeNetwork


class HeadsObjective(Objective):
    def __init__(
        self, network: ScribeNetwork, labels: Tensor, fold: np.ndarray, val: ImageSet, val_labels: Tensor
    ) -> None:
        super().__init__()
        self.vision, self.heads = network.vision, network.heads
        self.labels, self.fold, self.val, self.val_labels = labels, torch.from_numpy(fold), val, val_labels

    def logits(self, images: ImageBatch) -> Tensor:
        return self.heads(self.vision(images)[:, 1:], images)[0].float()

    def losses(self, images: ImageBatch, progress: float) -> dict[str, Tensor]:
        """Each member learns from every fold but its own."""
        logits = self.logits(images)
        labels = self.labels[images.samples].to(logits.device).expand_as(logits)
        learns = (self.fold[images.samples] != torch.arange(len(logits))[:, None]).to(logits.device)
        entropy = masked_entropy(logits, labels).mean(dim=-1)
        return {"loss": (entropy * learns).sum() / learns.sum().clamp(min=1)}

    def finish_epoch(self) -> dict[str, float]:
        batches = self.val.batches(self.heads.bias.device)
        logits = torch.cat([self.logits(images).mean(dim=0).cpu() for images in batches])
        loss = float(F.binary_cross_entropy_with_logits(logits, self.val_labels))
        return {"score": -loss, "loss": loss}
