"""Cache the frozen image encoder's tokens, unless every generator fine-tunes it."""

from dataclasses import asdict

import numpy as np

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders.image import EncoderSpec, describe, pretrained
from cxrscribe.io.artifacts import create_array, read_array, write_json
from cxrscribe.runtime import ranks
from cxrscribe.runtime.progress import note, track
from cxrscribe.workspace import paths
from cxrscribe.workspace.compute import device, needed, on_ranks


def run() -> None:
    if needed("features"):
        on_ranks(_encode, "features")
    else:
        write_json(paths.FEATURES / "encoder.json", asdict(_spec()))


def _spec() -> EncoderSpec:
    params = paths.section("features", FeaturesParams)
    return describe(params.model_copy(update={"encoder": paths.model_name(params.encoder)}), device())


def _encode() -> None:
    spec, pixels = _spec(), read_array(paths.IMAGES / "pixels.npy")
    if spec.size > pixels.shape[1] and ranks.is_first():
        note(f"warning: images of {pixels.shape[1]} px are enlarged to features.size: raise images.size.")
    images = pretrained(spec).to(device()).encode_on_ranks(pixels, np.arange(len(pixels)))
    if ranks.is_first():
        with create_array(paths.FEATURES / "tokens.npy", (len(pixels), *spec.shape), np.float16) as cache:
            for row, tokens in enumerate(track(images, "Encoding images", len(pixels))):
                cache[row] = tokens
        write_json(paths.FEATURES / "encoder.json", asdict(spec))
