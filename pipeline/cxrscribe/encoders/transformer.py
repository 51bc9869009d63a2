"""The built-in image encoder: a vision transformer that transformers loads."""

import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders.hub import fetch, load_model, quiet_transformers
from cxrscribe.encoders.image import Encoder, EncoderSpec
from cxrscribe.errors import CxrscribeError
from cxrscribe.runtime.devices import has_bf16

_TWO_TOWERS = ("clip", "siglip")
# These name blocks that a shortened model lacks.
_BACKBONE_SETTINGS = ("out_features", "out_indices", "_out_features", "_out_indices", "stage_names")


class VisionTransformer(Encoder):
    """Teaser's Eq. 1 and KCLVA's Eq. 7–8. Without a `model` its weights are random, until loaded."""

    def __init__(self, spec: EncoderSpec, model: Any = None) -> None:
        super().__init__(spec)
        self.model = model or AutoModel.from_config(_config(spec), dtype=torch.float32)
        if getattr(self.model, "pooler", None) is not None:
            self.model.pooler = None
        flexible = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self._options: dict[str, Any] = {"interpolate_pos_encoding": True} if flexible else {}

    @classmethod
    def describe(cls, params: FeaturesParams, device: torch.device) -> EncoderSpec:
        """Pin the encoder's revision and read its own preprocessing."""
        snapshot = fetch(params.encoder, params.revision)
        config = _settings(snapshot.folder / "config.json")
        if config.get("model_type") in _TWO_TOWERS:
            config = AutoConfig.for_model(**config).vision_config.to_dict()
        processor = _settings(snapshot.folder / "preprocessor_config.json")
        if not {"patch_size", "num_hidden_layers", "hidden_size"} <= config.keys():
            raise CxrscribeError(
                f"{params.encoder} is not a vision transformer: name a ViT, DINOv2, CLIP or SigLIP model, "
                "or write a plug-in."
            )
        depth, patch = config["num_hidden_layers"], config["patch_size"]
        if max(map(abs, params.layers)) > depth:
            raise CxrscribeError(
                f"features.layers is {params.layers}, but {params.encoder} has {depth} blocks."
            )
        if params.size % patch:
            raise CxrscribeError(
                f"{params.encoder} needs a size that is a multiple of {patch}, not {params.size}."
            )
        layers = sorted({layer % (depth + 1) for layer in params.layers})
        side = params.size // patch
        config = {key: value for key, value in config.items() if key not in _BACKBONE_SETTINGS}
        summary = "first"
        if config["model_type"] == "siglip_vision_model":  # it has no CLS, and its head suits the last block
            config["vision_use_head"] = config.get("vision_use_head", True) and layers[-1] == depth
            summary = "pooled"
        if config["model_type"] == "vit_mae":
            config["mask_ratio"] = 0.0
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
            summary=summary,
        )

    @classmethod
    def pretrained(cls, spec: EncoderSpec) -> Self:
        return cls(spec, load_model(fetch(spec.name, spec.revision or "main").folder, config=_config(spec)))

    def blocks(self) -> Sequence[nn.Module]:
        stacks = (module for module in self.model.modules() if isinstance(module, nn.ModuleList))
        return next((list(stack) for stack in stacks if len(stack) == self.spec.layers[-1]), [])

    def forward(self, images: Tensor) -> Tensor:
        spec = self.spec
        mean, std = (images.new_tensor(values).view(-1, 1, 1) for values in (spec.mean, spec.std))
        colour = ((images - mean) / std).expand(-1, spec.architecture.get("num_channels", 3), -1, -1)
        patches, options = (spec.size // spec.architecture["patch_size"]) ** 2, dict(self._options)
        if spec.architecture.get("mask_ratio") == 0:  # ViT-MAE shuffles its patches by this noise
            options["noise"] = torch.arange(patches).to(images).expand(len(images), -1)
        output = self.model(pixel_values=colour, output_hidden_states=True, **options)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        tokens = torch.stack([states[layer].float() for layer in spec.layers], dim=1)
        summary = tokens[:, :, 0] if spec.summary == "first" else tokens.mean(dim=2)
        if spec.summary == "pooled" and output.pooler_output is not None:
            summary = torch.cat([summary[:, :-1], output.pooler_output[:, None].float()], dim=1)
        return torch.cat([summary[:, :, None], tokens[:, :, -patches:]], dim=2)  # without register tokens


def _settings(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, RecursionError):
        raise CxrscribeError(f"{path} is missing or damaged: an image encoder's folder needs it.") from None


def _config(spec: EncoderSpec) -> Any:
    quiet_transformers()
    return AutoConfig.for_model(**spec.architecture)
