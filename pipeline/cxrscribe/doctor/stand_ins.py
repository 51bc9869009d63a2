"""Encoders with random weights, of the same architectures as the real ones."""

import json
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from cxrscribe.doctor.steps import merged
from cxrscribe.encoders.hub import quiet_transformers

SIZES: dict[str, Any] = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}
SMALL = {"epochs": 2, "width": 16, "heads": 2, "grid": 2}
# The presets' models, by their differences from the base size. BERT stands for all that read text.
FULL_SIZE: dict[str, dict[str, Any]] = {
    "facebook/dinov2-small": {"model_type": "dinov2", "hidden_size": 384, "num_attention_heads": 6},
    "microsoft/resnet-50": {"model_type": "resnet"},
    "microsoft/rad-dino": {"model_type": "dinov2", "image_size": 518},
    "google/vit-base-patch16-224-in21k": {"model_type": "vit"},
    "google/vit-base-patch32-384": {"model_type": "vit", "image_size": 384, "patch_size": 32},
    "sentence-transformers/all-mpnet-base-v2": {"model_type": "bert"},
    "emilyalsentzer/Bio_ClinicalBERT": {"model_type": "bert"},
    "distilbert/distilbert-base-uncased": {"model_type": "bert", "num_hidden_layers": 6},
    "sentence-transformers/all-MiniLM-L6-v2": {
        "model_type": "bert",
        "num_hidden_layers": 6,
        "hidden_size": 384,
        "intermediate_size": 1536,
    },
}
_LETTERS = string.ascii_lowercase + string.digits
_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *_LETTERS, *(f"##{c}" for c in _LETTERS)]


def write_model(folder: Path, words: Sequence[str] = (), **config: Any) -> None:
    """A text encoder spells out all but these words."""
    quiet_transformers()
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config)).save_pretrained(folder)
    if config["model_type"] == "bert":
        vocabulary = {word: at for at, word in enumerate(dict.fromkeys([*_PIECES, *words]))}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    else:
        processor = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
        (folder / "preprocessor_config.json").write_text(json.dumps(processor))


def write_encoders(folder: Path) -> Path:
    """The tiny ones."""
    torch.manual_seed(0)
    write_model(folder / "dinov2", model_type="dinov2", image_size=64, patch_size=8, **SIZES)
    write_model(folder / "vit", model_type="vit", image_size=32, patch_size=16, **SIZES)
    write_model(folder / "bert", model_type="bert", vocab_size=len(_PIECES), **SIZES)
    return folder


def tiny_params(encoders: Path, **changes: Any) -> dict[str, Any]:
    bert = str(encoders / "bert")
    base = {
        "data": {"demo_studies": 40},
        "compute": {"accelerator": "cpu"},
        "images": {"size": 64},
        "features": {
            "encoder": str(encoders / "dinov2"),
            "size": 64,
            "layers": [1, 2],
            "grid": 4,
            "precision": "fp32",
        },
        "adapt": {"blocks": 1, "epochs": 1, "min_studies": 3, "text_encoder": bert, "precision": "32-true"},
        "embed": {"encoder": bert},
        "partition": {"clusters": 4, "rare_distance": 0.15},
        "text_features": {"encoder": bert, "max_tokens": 48},
        "teachers": {"image": None, "text": bert, "max_tokens": 48},
        "blind": {"train": {"restarts": 1, "sentences": 20}},
        "teaser": {"train": SMALL},
        "kclva": {"train": SMALL | {"max_words": 24}},
        "scribe": {"train": {"epochs": 2, "min_studies": 3}},
        "evaluate": {"meteor": False, "resamples": 100},
    }
    return merged(base, changes)
