"""A CNN or a Swin that transformers loads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModel

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders.family import Family, as_tokens, kept_stage
from cxrscribe.encoders.hub import fetch, load_model, read_settings
from cxrscribe.encoders.image import EncoderSpec
from cxrscribe.encoders.transformer import config_of, with_processor


class Hierarchical(Family):
    def __init__(self, spec: EncoderSpec, model: Any = None) -> None:
        super().__init__(spec)
        self.model = model or AutoModel.from_config(config_of(spec), dtype=torch.float32)
        self._swin = spec.architecture["model_type"].startswith("swin")
        stages = self.model.encoder.layers if self._swin else self.model.encoder.stages
        if spec.layers[-1] < len(stages):
            del stages[spec.layers[-1] :]
            self.model.layernorm = nn.Identity()  # it is as wide as the last stage
            if self._swin:  # whose stages end by merging patches for the next
                stages[-1].downsample = None

    @classmethod
    def plan(cls, spec: EncoderSpec, params: FeaturesParams, folder: Path) -> EncoderSpec:
        config = read_settings(folder / "config.json")
        config = {key: value for key, value in config.items() if key not in ("id2label", "label2id")}
        spec = replace(with_processor(spec, params, folder, config), architecture=config, summary="pooled")
        return cls(replace(spec, layers=kept_stage(params, len(config_of(spec).depths)))).measured()

    @classmethod
    def pretrained(cls, spec: EncoderSpec) -> Self:
        return cls(spec, load_model(fetch(spec.name, spec.revision or "main").folder, config=config_of(spec)))

    def blocks(self) -> Sequence[nn.Module]:
        return [] if self._swin else list(self.model.encoder.stages)

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=self.normalised(images, self.model.config.num_channels))
        return as_tokens(output.last_hidden_state, output.pooler_output.flatten(1))[:, None]
