"""Random changes that leave a radiograph's findings, and their sides, as they are."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

_ANGLE, _ZOOM, _SHIFT, _GAMMA = math.radians(8), 0.1, 0.08, 0.3


def augmented(images: Tensor) -> Tensor:
    """Turn, zoom, shift and shade grey (images, 1, size, size). No picture is ever mirrored."""
    angle, zoom, x, y, gamma = 2 * torch.rand(5, len(images)) - 1
    cos, sin = ((_ZOOM * zoom).exp() * part(_ANGLE * angle) for part in (torch.cos, torch.sin))
    affine = torch.stack([cos, -sin, _SHIFT * x, sin, cos, _SHIFT * y], dim=1).view(-1, 2, 3).to(images)
    with torch.autocast(images.device.type, enabled=False):  # bf16 cannot address single pixels
        grid = F.affine_grid(affine, list(images.shape), align_corners=False)
        moved = F.grid_sample(images, grid, align_corners=False)
    return moved.clamp(0, 1) ** (_GAMMA * gamma).exp().view(-1, 1, 1, 1).to(images)
