"""One small network per fold, in which each finding attends to its own patches."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.scribe.params import ScribeTrain

_COMPONENTS = 192
_PATCH_DROPOUT = 0.2
# Under weight decay, these let the place prior and the logits grow as fast as the rest.
_PLACE_GAIN, _OUTPUT_GAIN = 5.0, 3.0


class AttentionHeads(nn.Module):
    whitening: Tensor
    """(2, token width, components): each view's principal axes, half whitened."""

    def __init__(self, params: ScribeTrain, token_width: int, patches: int, findings: int) -> None:
        super().__init__()
        components, folds, width = min(_COMPONENTS, token_width), params.folds, params.width
        self.register_buffer("whitening", torch.zeros(2, token_width, components))
        self.dropout = nn.Dropout(params.dropout)
        self.hidden = nn.Parameter(torch.randn(folds, components, width) / (3 * components) ** 0.5)
        self.place = nn.Parameter(torch.randn(folds, 1, 2 * patches, width) * 0.3)
        self.read = nn.Parameter(torch.randn(folds, 1, 2 * findings, width) / (3 * width) ** 0.5)
        self.where = nn.Parameter(torch.zeros(folds, 1, findings, 2 * patches))
        self.bias = nn.Parameter(torch.zeros(folds * findings))

    @torch.no_grad()
    def prepare(self, patches: Tensor, lateral: Tensor, prevalence: Tensor) -> None:
        """Fit the whitening on sample (images, patches, width), and start each finding at its prevalence."""
        for view in (0, 1):
            rows = (patches[lateral == view] if (lateral == view).any() else patches).flatten(0, 1)
            variance, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
            kept = slice(-self.whitening.shape[-1], None)
            projection = axes[:, kept] / variance[kept].clamp(min=1e-4) ** 0.25
            self.whitening[view] = projection / (rows @ projection).std().clamp(min=1e-4)
        self.bias.copy_(torch.logit(prevalence, eps=1e-3).repeat(len(self.hidden)))

    def forward(self, patches: Tensor, images: ImageBatch) -> tuple[Tensor, Tensor]:
        """Logits (folds, studies, findings) and attention (folds, studies, findings, 2 × patches)."""
        axes = self.whitening.unbind()
        whitened = [
            own @ axes[lateral] for own, lateral in zip(patches, images.lateral.tolist(), strict=True)
        ]
        views, present = images.by_view(torch.stack(whitened))
        x, visible = views.flatten(1, 2), present.repeat_interleave(patches.shape[1], dim=1)
        x = x * self.dropout(torch.ones_like(x[:, :1]))
        hidden = F.gelu((x.flatten(0, 1) @ self.hidden).unflatten(1, x.shape[:2]) + self.place)
        keys, values = (self.read @ hidden.mT).chunk(2, dim=2)
        if self.training:
            visible = visible & (torch.rand(visible.shape, device=x.device) >= _PATCH_DROPOUT)
        attention = (keys + _PLACE_GAIN * self.where - 1e4 * ~visible[:, None]).softmax(dim=-1)
        return _OUTPUT_GAIN * (attention * values).sum(dim=-1) + self.bias.view(len(hidden), 1, -1), attention
