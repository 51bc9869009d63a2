"""What the built-in image encoders share."""

import math
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders.image import Encoder, EncoderSpec
from cxrscribe.errors import CxrscribeError, first_line


class Family(Encoder):
    """`__init__` builds it from the spec alone, with random weights. `pretrained` loads its own."""

    @classmethod
    @abstractmethod
    def plan(cls, spec: EncoderSpec, params: FeaturesParams, folder: Path) -> EncoderSpec:
        """Complete the spec from the model's settings, without its weights. `grid` is that of all patches."""

    def normalised(self, images: Tensor, channels: int) -> Tensor:
        mean, std = (images.new_tensor(values).view(-1, 1, 1) for values in (self.spec.mean, self.spec.std))
        return ((images - mean) / std).expand(-1, channels, -1, -1)

    def measured(self) -> EncoderSpec:
        """The spec with the grid and width that a blank image gives."""
        spec = self.spec
        try:
            with torch.no_grad():
                *_, tokens, width = self.eval()(torch.zeros(1, 1, spec.size, spec.size)).shape
        except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise CxrscribeError(
                f"{spec.name} does not run at {spec.size} px ({first_line(error)}): "
                "set features.size to null, or write a plug-in."
            ) from error
        return replace(spec, grid=math.isqrt(tokens - 1), width=width)


def kept_blocks(params: FeaturesParams, depth: int) -> list[int]:
    """Of a transformer. The top blocks of one trained on photographs say less about a radiograph."""
    layers = params.layers or [math.ceil(depth * sixths / 6) for sixths in (2, 3, 4)]
    if max(map(abs, layers)) > depth:
        raise CxrscribeError(
            f"features.layers is {layers}, but {params.encoder} has {depth} blocks: set it to null."
        )
    return sorted({layer % (depth + 1) for layer in layers})


def kept_stage(params: FeaturesParams, depth: int) -> list[int]:
    """Of a CNN or a Swin, whose stages differ in width and so cannot be stacked."""
    layers = params.layers or [depth]
    if len(layers) > 1 or abs(layers[0]) > depth:
        raise CxrscribeError(
            f"features.layers is {layers}, but {params.encoder} has {depth} stages, and one can be kept: "
            f"set features.layers to null for the last, or to one such as [{depth - 1}]."
        )
    return [layers[0] % (depth + 1)]


def as_tokens(patches: Tensor, summary: Tensor | None = None) -> Tensor:
    """One layer's (images, 1 + side², width), from a map with channels first or from rows of patches.

    The patches' mean stands in for a summary that is missing or of another width.
    """
    rows = (patches.flatten(2).mT if patches.dim() == 4 else patches).float()
    if summary is None or summary.shape != rows[:, 0].shape:
        summary = rows.mean(dim=1)
    return torch.cat([summary[:, None].float(), rows], dim=1)
