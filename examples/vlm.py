"""Any Hugging Face vision-language model as a generator. Nothing is trained."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from PIL import Image
from pydantic import Field, JsonValue, PositiveInt

from cxrscribe import CxrscribeError
from cxrscribe.plugins.generator import (
    Blueprint,
    Generator,
    GeneratorParams,
    ImageBatch,
    Loop,
    Materials,
    Report,
    Section,
    Sentence,
)


class Train(Section):
    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    """A model with a chat template that takes images: its name on the hub, or a folder's absolute path."""
    revision: str = "main"
    """A branch, tag or commit. The commit that it names at training is used from then on."""


class Generate(Section):
    prompt: str = Field(
        "Write the findings section of the radiology report for this chest X-ray.", min_length=1
    )
    max_new_tokens: PositiveInt = 128
    max_images: PositiveInt = 2
    """How many of a study's images the model sees. A frontal comes first, then a lateral."""
    processor: dict[str, JsonValue] = Field(default_factory=dict)
    """Options of the model's processor, such as SmolVLM's do_image_splitting."""


class Params(GeneratorParams):
    """A vision-language model, prompted and not trained."""

    train: Train = Train()
    generate: Generate = Generate()

    def needs(self) -> list[str]:
        return ["images"]


def pin(params: Train) -> str:
    """The hub's commit, or a digest of a folder. Only the hub model's configuration is downloaded."""
    if (folder := Path(params.model)).is_dir():
        digest = hashlib.sha256()
        for path in sorted(filter(Path.is_file, folder.glob("[!.]*"))):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(params.model, "config.json", revision=params.revision)).parent.name
    except Exception as error:  # the hub and its HTTP client share no base class
        raise unusable(params, error) from error


def unusable(params: Train, error: Exception) -> CxrscribeError:
    cause = " ".join(str(error).split())[:200]
    return CxrscribeError(
        f"Cannot load {params.model} ({cause}): name a vision-language model that takes chats, check the "
        "network, and run `hf auth login` if it is gated."
    )


class Model(Generator):
    section = Params
    quotes_training_text = False

    @classmethod
    def fit(cls, materials: Materials, params: Train, loop: Loop) -> Self:
        return cls(params, Blueprint(materials.encoder, facts={"revision": pin(params)}))

    def load(self, kind: Any, **options: Any) -> Any:
        revision = self.blueprint.facts["revision"]
        try:
            return kind.from_pretrained(
                self.params.model, revision=revision, trust_remote_code=False, **options
            )
        except (OSError, ValueError, ImportError) as error:
            raise unusable(self.params, error) from error

    @cached_property
    def network(self) -> Any:
        """A cached property is no submodule, so these weights stay out of `state_dict` and the bundle."""
        from transformers import AutoModelForImageTextToText

        if Path(self.params.model).is_dir() and pin(self.params) != self.blueprint.facts["revision"]:
            raise CxrscribeError(f"{self.params.model} has changed: restore it, or run `dvc repro --force`.")
        dtype = torch.float32 if self.device.type == "cpu" else "auto"
        return self.load(AutoModelForImageTextToText, dtype=dtype).to(self.device).eval()

    def generate(self, images: ImageBatch, params: Generate) -> list[Report]:
        """Greedy, and a study at a time, so that a report depends on nothing else in its batch."""
        from transformers import AutoProcessor

        network, processor = self.network, self.load(AutoProcessor, **params.processor)
        reports = []
        for study in range(len(images)):
            content = [{"type": "image", "image": picture} for picture in pictures(images, study)]
            content = [*content[: params.max_images], {"type": "text", "text": params.prompt}]
            inputs = processor.apply_chat_template(
                [{"role": "user", "content": content}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self.device, network.dtype)
            tokens = network.generate(**inputs, max_new_tokens=params.max_new_tokens, do_sample=False)[0]
            answer = tokens if network.config.is_encoder_decoder else tokens[inputs["input_ids"].shape[1] :]
            reports.append(Report([Sentence(processor.decode(answer, skip_special_tokens=True).strip())]))
        return reports


def pictures(images: ImageBatch, study: int) -> list[Image.Image]:
    """Frontals and laterals in turn, in one order however they were given."""
    ranked = []
    for lateral in (False, True):
        pixels = images.data[(images.owner == study) & (images.lateral == lateral)].cpu().numpy()
        ranked += enumerate(sorted(pixels, key=lambda array: array.tobytes()))
    return [Image.fromarray(array).convert("RGB") for _, array in sorted(ranked, key=lambda pair: pair[0])]
