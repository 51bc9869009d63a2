"""Small encoders with random weights, of the same architectures as the real ones, and a workspace on them."""

import contextlib
import importlib
import json
import string
from pathlib import Path

import torch
import transformers

from cxrscribe.runtime.targets import CodeFolder
from cxrscribe.workspace.params import Params, parse_params
from cxrscribe.workspace.render import render

SHARED_STAGES = [
    "source",
    "ingest",
    "images",
    "cohort",
    "preprocess",
    "embed",
    "partition",
    "terms",
    "similarity",
    "features",
    "text_features",
    "teachers",
    "inputs",
]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SMALL = {"epochs": 2, "width": 16, "heads": 2, "grid": 2}


def write_encoders(folder):
    torch.manual_seed(0)
    for name, config in (
        ("dinov2", transformers.Dinov2Config(image_size=64, patch_size=8, **SIZES)),
        ("vit", transformers.ViTConfig(image_size=32, patch_size=16, **SIZES)),
    ):
        transformers.AutoModel.from_config(config).save_pretrained(folder / name)
        processor = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
        (folder / name / "preprocessor_config.json").write_text(json.dumps(processor))
    letters = string.ascii_lowercase + string.digits
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *letters, *(f"##{c}" for c in letters)]
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **SIZES)).save_pretrained(
        folder / "bert"
    )
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(
        folder / "bert"
    )
    return folder


def merged(base, changes):
    return base | {
        key: merged(base[key], value) if isinstance(value, dict) and key in base else value
        for key, value in changes.items()
    }


def tiny_params(encoders, **changes):
    bert = str(encoders / "bert")
    base = {
        "data": {"demo_studies": 40},
        "compute": {"accelerator": "cpu"},
        "images": {"size": 64},
        "features": {"encoder": str(encoders / "dinov2"), "size": 64, "layers": [1, 2], "grid": 4},
        "embed": {"encoder": bert},
        "partition": {"clusters": 4, "rare_distance": 0.15},
        "text_features": {"encoder": bert, "max_tokens": 48},
        "teachers": {"text": bert, "max_tokens": 48},
        "blind": {"train": {"restarts": 1, "sentences": 20}},
        "teaser": {"train": SMALL},
        "kclva": {"train": SMALL | {"max_words": 24}},
        "scribe": {"train": {"epochs": 2, "min_studies": 3}},
        "evaluate": {"meteor": False, "resamples": 100},
    }
    return merged(base, changes)


def write_params(folder, values):
    folder.mkdir(exist_ok=True)
    (folder / "params.yaml").write_text(render(parse_params(values, "test")), encoding="utf-8")


def run(folder, *stages):
    """Run stages such as `ingest` or `train teaser` in this process, which spares each its imports."""
    with contextlib.chdir(folder), CodeFolder(Path(), ["plugins"]).active():
        for stage in stages:
            name, *arguments = stage.split()
            importlib.import_module(f"cxrscribe.stages.{name}").run(*arguments)


def build(folder, values, steps=("train", "generate", "evaluate", "bundle")):
    write_params(folder, values)
    generators = values.get("generators", Params().generators)
    run(folder, *SHARED_STAGES, *(f"{step} {name}" for name in generators for step in steps))
    return folder
