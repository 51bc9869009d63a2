"""What the adapted layer adds to the findings' logits.

That layer has seen the training labels, so no fold of the training split is held out from it. Everything
else in Scribe therefore reads the frozen layers alone, and the weight of this reading is set on validation.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from cxrscribe.generators.common.batch import ImageBatch, ImageSet
from cxrscribe.generators.common.targets import masked_entropy

_PENALTY, _BLEND_PENALTY = 100.0, 5.0
_CALIBRATION_SAMPLES = 256


def _minimise(loss: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
    values = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        (value := loss(values)).backward()
        return value

    optimizer.step(step)
    return values.detach()


class Correction(nn.Module):
    mean: Tensor
    """(2, width): each view's mean summary."""
    weights: Tensor
    """(2 × width + 1, findings): a logistic regression, with its intercepts last."""
    prior: Tensor
    """The logit of each finding's share among the training reports."""
    blend: Tensor
    """How much of the frozen and of the adapted reading, each less the prior, is added; then a constant."""

    def __init__(self, width: int, findings: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2, width))
        self.register_buffer("weights", torch.zeros(2 * width + 1, findings))
        self.register_buffer("prior", torch.zeros(findings))
        self.register_buffer("blend", torch.zeros(3))

    def forward(self, logits: Tensor, images: ImageBatch) -> Tensor:
        return logits + self._terms(logits, self._describe(images)) @ self.blend

    def fit(self, images: ImageSet, labels: Tensor, prevalence: Tensor) -> None:
        chosen = torch.linspace(0, len(images) - 1, min(len(images), _CALIBRATION_SAMPLES)).long()
        sample = images.batch(chosen.tolist())
        for view in sample.lateral.unique().tolist():
            self.mean[int(view)] = sample.data[sample.lateral == view, -1, 0].float().mean(dim=0)
        self.prior.copy_(prevalence.logit(1e-3))
        inputs = self._describe_all(images)

        def loss(weights: Tensor) -> Tensor:
            penalty = _PENALTY * weights[:-1].square().sum() / 2
            return masked_entropy(inputs @ weights + self.prior, labels).sum() + penalty

        self.weights.copy_(_minimise(loss, self.weights))

    def weigh(self, logits: Tensor, images: ImageSet, labels: Tensor) -> None:
        """On studies that the encoder did not train on. A few leave the frozen reading nearly as it is."""
        terms = self._terms(logits, self._describe_all(images))

        def loss(blend: Tensor) -> Tensor:
            return (
                masked_entropy(logits + terms @ blend, labels).sum() + _BLEND_PENALTY * blend.square().sum()
            )

        self.blend.copy_(_minimise(loss, self.blend))

    def _terms(self, logits: Tensor, inputs: Tensor) -> Tensor:
        return torch.stack([logits - self.prior, inputs @ self.weights, torch.ones_like(logits)], dim=-1)

    def _describe(self, images: ImageBatch) -> Tensor:
        views, _ = images.by_view(images.data[:, -1, 0].float() - self.mean[images.lateral.long()])
        return torch.cat([views.flatten(1), views.new_ones(len(views), 1)], dim=1)

    def _describe_all(self, images: ImageSet) -> Tensor:
        return torch.cat([self._describe(batch) for batch in images.batches(self.mean.device)])
