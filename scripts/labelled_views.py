"""IU X-ray's images with their view labels, and the ways in which a copy of one may differ."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cxrscribe.imaging.decode import decode
from cxrscribe.imaging.formats import looks_like_image
from cxrscribe.imaging.views import View

Change = Callable[[Image.Image, np.random.Generator], Image.Image]


def labelled_images(root: Path, split: str) -> Iterator[tuple[Image.Image, View]]:
    """`root` holds the images, Kaggle's `indiana_projections.csv` and R2Gen's `annotation.json`."""
    entries = json.loads((root / "annotation.json").read_text(encoding="utf-8"))[split]
    studies = {re.split(r"\D+", entry["id"])[1] for entry in entries}
    paths = {path.name.split(".")[0]: path for path in root.rglob("*") if looks_like_image(path)}
    with (root / "indiana_projections.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["uid"] in studies:
                picture = decode(paths[row["filename"].split(".")[0]], 256)
                yield picture.image.convert("L"), View(row["projection"].lower())


def mirrored(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return ImageOps.mirror(image)


def reshaped(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Each side between 96 and 600 pixels."""
    width, height = np.exp(rng.uniform(np.log(96), np.log(600), 2))
    return image.resize((int(width), int(height)))


def padded(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Black or white bands that make it up to twice as wide or as tall."""
    size = np.array(image.size) * rng.permutation([1, rng.uniform(1.1, 2)])
    return ImageOps.pad(image, (int(size[0]), int(size[1])), color=int(rng.choice((0, 255))))


def reframed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Tilted by up to 7 degrees, with up to 14% cut from each edge or 8% added."""
    left, top, right, bottom = rng.uniform(-0.08, 0.14, 4) * (2 * image.size)
    tilted = image.rotate(rng.uniform(-7, 7), Image.Resampling.BICUBIC)
    return tilted.crop((left, top, image.width - right, image.height - bottom))


def retoned(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Another gamma and contrast, and added noise."""
    tones = (np.asarray(image) / 255) ** np.exp(rng.uniform(-0.5, 1))
    levels = 128 + (tones - 0.5) * rng.uniform(150, 290) + rng.normal(0, rng.uniform(0, 4), tones.shape)
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


CHANGES: tuple[Change, ...] = (mirrored, reshaped, padded, reframed, retoned)
