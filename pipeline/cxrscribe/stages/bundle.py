"""Pack a trained generator with its decoding settings and model card, to be used anywhere."""

import json
import shutil

from cxrscribe.io.artifacts import read_json, write_json, write_text
from cxrscribe.prediction.card import model_card
from cxrscribe.workspace import paths
from cxrscribe.workspace.params import read_params


def run(name: str) -> None:
    params = read_params(paths.PARAMS)
    folder = paths.MODELS / name
    shutil.rmtree(folder, ignore_errors=True)
    # copyfile leaves behind the read-only mode of files that lie in DVC's cache.
    shutil.copytree(paths.TRAINED / name, folder, copy_function=shutil.copyfile)
    description = read_json(folder / "generator.json")
    encoder = description["encoder"]
    if encoder and encoder["revision"] is None and not description["train"].get("fine_tune"):
        shutil.copytree(encoder["name"], folder / "encoder", ignore=shutil.ignore_patterns(".*"))
    settings = {
        "image_size": params.images.size,
        "generate": getattr(params, name).generate.model_dump(mode="json"),
    }
    write_json(folder / "bundle.json", settings)
    scores = {
        split: json.loads(paths.split_file(paths.METRICS, name, split, ".json").read_text(encoding="utf-8"))
        for split in ("val", "test")
    }
    corpus = read_json(paths.INGEST / "corpus.json") | {"unit": params.data.unit}
    write_text(folder / "README.md", model_card(description, corpus, scores))
