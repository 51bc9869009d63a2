"""A vision transformer that turns grey radiographs into tokens."""

import inspect
import json
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders.hub import fetch, load_model, quiet_transformers
from cxrscribe.errors import CxrscribeError
from cxrscribe.runtime.devices import has_bf16

CHUNK = 64
# These name blocks that a shortened model lacks.
_BACKBONE_SETTINGS = ("out_features", "out_indices", "_out_features", "_out_indices", "stage_names")


@dataclass(frozen=True)
class EncoderSpec:
    """All that is needed to get the same tokens again, on any machine."""

    name: str
    revision: str | None
    size: int
    layers: list[int]
    grid: int
    width: int
    mean: list[float]
    std: list[float]
    bf16: bool
    architecture: dict[str, Any]

    @property
    def shape(self) -> tuple[int, int, int]:
        """One image's tokens: (layers, CLS + patches, width)."""
        return len(self.layers), 1 + self.grid**2, self.width


def describe(params: FeaturesParams, device: torch.device) -> EncoderSpec:
    """Pin the encoder's revision and read its own preprocessing."""
    snapshot = fetch(params.encoder, params.revision)
    config = _settings(snapshot.folder / "config.json")
    processor = _settings(snapshot.folder / "preprocessor_config.json")
    if not {"patch_size", "num_hidden_layers", "hidden_size"} <= config.keys():
        raise CxrscribeError(f"{params.encoder} is not a vision transformer: name a ViT or DINOv2 model.")
    depth, patch = config["num_hidden_layers"], config["patch_size"]
    if max(map(abs, params.layers)) > depth:
        raise CxrscribeError(f"features.layers is {params.layers}, but {params.encoder} has {depth} blocks.")
    if params.size % patch:
        raise CxrscribeError(
            f"{params.encoder} needs a size that is a multiple of {patch}, not {params.size}."
        )
    layers = sorted({layer % (depth + 1) for layer in params.layers})
    side = params.size // patch
    config = {key: value for key, value in config.items() if key not in _BACKBONE_SETTINGS}
    return EncoderSpec(
        name=params.encoder,
        revision=snapshot.revision,
        size=params.size,
        layers=layers,
        grid=min(params.grid or side, side),
        width=config["hidden_size"],
        mean=processor.get("image_mean", [0.5]),
        std=processor.get("image_std", [0.5]),
        bf16=params.precision == "auto" and has_bf16(device),
        architecture={**config, "num_hidden_layers": layers[-1]},
    )


def _settings(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        raise CxrscribeError(f"{path} is missing or damaged: an image encoder's folder needs it.") from None


def pool(tokens: Tensor, grid: int) -> Tensor:
    """Average the patches of (..., 1 + side², width) down to (..., 1 + grid², width). CLS stays first."""
    side = math.isqrt(tokens.shape[-2] - 1)
    if grid >= side:
        return tokens
    patches = tokens[..., 1:, :].reshape(-1, side, side, tokens.shape[-1]).permute(0, 3, 1, 2)
    pooled = F.adaptive_avg_pool2d(patches, grid).permute(0, 2, 3, 1)
    return torch.cat([tokens[..., :1, :], pooled.reshape(*tokens.shape[:-2], grid**2, -1)], dim=-2)


class ImageEncoder(nn.Module):
    """Teaser's Eq. 1 and KCLVA's Eq. 7–8. Without a `model` its weights are random, until loaded."""

    def __init__(self, spec: EncoderSpec, model: Any = None) -> None:
        super().__init__()
        self.spec = spec
        if model is None:
            from transformers import AutoModel

            model = AutoModel.from_config(_config(spec), dtype=torch.float32)
        if getattr(model, "pooler", None) is not None:
            model.pooler = None
        self.model = model
        flexible = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if flexible else {}

    @classmethod
    def pretrained(cls, spec: EncoderSpec) -> "ImageEncoder":
        folder = fetch(spec.name, spec.revision or "main").folder
        return cls(spec, load_model(folder, config=_config(spec)))

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 (images, side, side) to (images, *spec.shape). The whole picture is kept: no centre crop."""
        spec = self.spec
        grey = F.interpolate(pixels[:, None].float() / 255, spec.size, mode="bicubic", antialias=True)
        mean, std = (grey.new_tensor(values).view(-1, 1, 1) for values in (spec.mean, spec.std))
        colour = ((grey - mean) / std).expand(-1, spec.architecture.get("num_channels", 3), -1, -1)
        output = self.model(pixel_values=colour, output_hidden_states=True, **self._options)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        tokens = torch.stack([states[layer].float() for layer in spec.layers], dim=1)
        patches = (spec.size // spec.architecture["patch_size"]) ** 2
        tokens = torch.cat([tokens[:, :, :1], tokens[:, :, -patches:]], dim=2)  # without register tokens
        return pool(F.layer_norm(tokens, (spec.width,)), spec.grid)

    def encode(self, images: Sequence[np.ndarray] | np.ndarray) -> Iterator[np.ndarray]:
        """Yield each image's frozen tokens, as float16.

        On a CPU each thread takes one image at a time. That is faster than splitting a batch's matrices
        among the cores, and an image's tokens do not depend on its neighbours or on the number of cores.
        """
        device = next(self.parameters()).device
        bf16 = self.spec.bf16 and has_bf16(device)

        def run(batch: np.ndarray) -> np.ndarray:
            with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                return self(torch.from_numpy(batch).to(device)).half().cpu().numpy()

        threads = torch.get_num_threads()
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as workers:
            for start in range(0, len(images), CHUNK):
                chunk = np.array(images[start : start + CHUNK])
                batches = list(workers.map(run, chunk[:, None])) if device.type == "cpu" else [run(chunk)]
                torch.set_num_threads(threads)
                yield from np.concatenate(batches)


def _config(spec: EncoderSpec) -> Any:
    from transformers import AutoConfig

    quiet_transformers()
    return AutoConfig.for_model(**spec.architecture)
