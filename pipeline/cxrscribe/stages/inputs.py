"""Fingerprint, for each generator, just the artifacts that it reads.

DVC gives all items of a `foreach` the same dependencies. Each generator's stages depend on its own file
from here instead, so that a new sentence partition retrains Teaser and leaves KCLVA alone.
"""

from functools import cache

from cxrscribe.io.artifacts import read_json, write_json
from cxrscribe.io.fingerprint import fingerprint
from cxrscribe.workspace import paths


def run() -> None:
    of = cache(lambda name: fingerprint(paths.DATA / name))
    for generator, needs in read_json(paths.WATCH / "generators.json").items():
        # A fine-tuned encoder reads the pixels, and takes only its settings from `features`.
        also = ["features/encoder.json"] if "images" in needs else []
        shared = [
            "cohort/samples.parquet",
            "images/index.parquet",
            "references/train.csv",
            "references/val.csv",
        ]
        own = [paths.CONTEXT.name if need == "context" else need for need in needs]
        fingerprints = {name: of(name) for name in (*shared, *own, *also)}
        write_json(paths.INPUTS / f"{generator}.json", fingerprints)
