"""Tell a model's kind from its settings, so that an unsuitable one is refused before its weights download."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cxrscribe.encoders.hub import WEIGHTS, Snapshot, fetch, fetch_settings, read_settings
from cxrscribe.errors import CxrscribeError

TWO_TOWERS = ("clip", "siglip")
OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_HIERARCHICAL = ("resnet", "regnet", "convnext", "convnextv2", "swin", "swinv2")
# Transformers of these have patches too, but of video or sound, or with other tokens after them.
_NOT_PLAIN = {"num_frames", "num_mel_bins", "num_detection_tokens"}


def image_family(name: str, folder: Path) -> str:
    if library := _extra_library(folder):
        require_library(name, library)
        return library
    config = _transformers_config(name, folder)
    kind, keys = config["model_type"], config.keys()
    if kind in _HIERARCHICAL:
        return "hierarchical"
    if kind in TWO_TOWERS or (
        {"patch_size", "num_hidden_layers", "hidden_size"} <= keys and not keys & _NOT_PLAIN
    ):
        return "transformer"
    cause = "is a text model" if _reads_text(config) else "is not supported as an image encoder"
    raise CxrscribeError(
        f"{name} ({kind}) {cause}: name a ViT, DINOv2, CLIP, SigLIP, ResNet, RegNet, ConvNeXt or Swin, "
        "or a model of timm or open_clip, or write a plug-in."
    )


def require_library(name: str, family: str) -> None:
    if family in ("timm", "open_clip") and not find_spec(family):
        raise CxrscribeError(
            f'{name} needs {family}: run `pip install ".[timm]"` in cxrscribe\'s own folder.'
        )


def fetch_image_encoder(name: str, revision: str = "main") -> Snapshot:
    family = image_family(name, fetch_settings(name, revision).folder)
    return fetch(name, revision, OPEN_CLIP_WEIGHTS if family == "open_clip" else WEIGHTS)


def fetch_text_encoder(name: str, revision: str = "main") -> Snapshot:
    if _text_config(name, fetch_settings(name, revision).folder).get("is_encoder_decoder"):
        raise CxrscribeError(f"{name} has a decoder as well: name a BERT-like text encoder.")
    return fetch(name, revision)


def fetch_sentence_encoder(name: str, revision: str = "main") -> Snapshot:
    folder = fetch_settings(name, revision).folder
    modules = read_settings(folder / "modules.json", required=False)
    if not all(module["type"].startswith("sentence_transformers.") for module in modules):
        raise _own_code(name)
    if not modules or (folder / "config.json").exists():
        _text_config(name, folder)
    return fetch(name, revision)


def _extra_library(folder: Path) -> str | None:
    """A model that comes in two formats is read in the one that needs less."""
    config = read_settings(folder / "config.json", required=False)
    if "architecture" in config and config.get("model_type", "timm_wrapper") == "timm_wrapper":
        return "timm"
    if (folder / "open_clip_config.json").exists() and config.get("model_type") not in TWO_TOWERS:
        return "open_clip"
    return None


def _transformers_config(name: str, folder: Path) -> dict[str, Any]:
    from transformers import CONFIG_MAPPING

    config = read_settings(folder / "config.json")
    if (kind := config.get("model_type")) in CONFIG_MAPPING:
        return config
    if "auto_map" in config:
        raise _own_code(name)
    raise CxrscribeError(
        f"{name} has an architecture that transformers does not know ({kind or 'no model_type'}): "
        "name another model, or upgrade transformers."
    )


def _text_config(name: str, folder: Path) -> dict[str, Any]:
    if _extra_library(folder) or not _reads_text(config := _transformers_config(name, folder)):
        raise CxrscribeError(
            f"{name} is named as a text encoder, but reads images or other input: name a BERT-like model."
        )
    return config


def _reads_text(config: dict[str, Any]) -> bool:
    from transformers import CONFIG_MAPPING, MODEL_MAPPING

    model = MODEL_MAPPING.get(CONFIG_MAPPING[config["model_type"]], None)
    return "vision_config" not in config and getattr(model, "main_input_name", "input_ids") == "input_ids"


def _own_code(name: str) -> CxrscribeError:
    return CxrscribeError(
        f"{name} needs code of its own from the hub, which cxrscribe never runs: name another model."
    )
