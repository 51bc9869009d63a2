"""Save and open a trained generator: JSON, Parquet and safetensors, never a pickle."""

import importlib
from dataclasses import asdict
from pathlib import Path

import torch

from cxrscribe.config.base import validate
from cxrscribe.encoders.image import EncoderSpec
from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.base import Blueprint, Generator
from cxrscribe.io.artifacts import read_json, read_table, read_tensors, write_json, write_table, write_tensors


def generator_class(name: str) -> type[Generator]:
    if not name.isidentifier() or not (Path(__file__).parents[1] / name / "generator.py").exists():
        raise CxrscribeError(f"This cxrscribe has no generator named {name!r}: upgrade it.")
    return importlib.import_module(f"cxrscribe.generators.{name}.generator").Model


def save_generator(name: str, generator: Generator, folder: Path) -> None:
    blueprint = generator.blueprint
    for table, frame in blueprint.tables.items():
        write_table(folder / f"{table}.parquet", frame)
    weights = {key: value.cpu().numpy() for key, value in generator.state_dict().items()}
    write_tensors(folder / "weights.safetensors", weights)
    description = {
        "generator": name,
        "train": generator.params.model_dump(mode="json"),
        "encoder": blueprint.encoder and asdict(blueprint.encoder),
        "quotes_training_text": generator.quotes_training_text,
        "facts": blueprint.facts,
        "tables": list(blueprint.tables),
    }
    write_json(folder / "generator.json", description)


def load_generator(folder: Path) -> Generator:
    """On the CPU and in evaluation mode."""
    path = folder / "generator.json"
    description = read_json(path)
    try:
        kind = generator_class(description["generator"])
        params = validate(kind.section, {"train": description["train"]}, str(path)).train
        tables = {name: read_table(folder / f"{name}.parquet") for name in description["tables"]}
        encoder = description["encoder"] and EncoderSpec(**description["encoder"])
        generator = kind(params, Blueprint(encoder, description["facts"], tables))
        weights = read_tensors(folder / "weights.safetensors")
        generator.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    except (KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise CxrscribeError(
            f"The files in {folder} do not belong together ({cause}): copy it again."
        ) from error
    return generator.eval()
