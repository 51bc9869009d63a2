"""The ways in which a radiograph may differ from those at hand, and still show the same view."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

Change = Callable[[Image.Image, np.random.Generator], Image.Image]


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


def askew(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As at the bedside: tilted by up to 20 degrees, with up to 22% cut from each edge or 15% added."""
    left, top, right, bottom = rng.triangular(-0.15, 0, 0.22, 4) * (2 * image.size)
    tilted = image.rotate(rng.triangular(-20, 0, 20), Image.Resampling.BILINEAR)
    return tilted.crop((left, top, image.width - right, image.height - bottom))


def framed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A border of any grey and up to 25% a side, with labels, so that it is not cut away as padding."""
    widths = (rng.uniform(0, 0.25, 4) * (2 * image.size)).astype(int).tolist()
    level = int(rng.choice((0, 255, rng.integers(256))))
    image = ImageOps.expand(image, tuple(widths), level)
    pen = ImageDraw.Draw(image)
    for corner in rng.choice((0.01, 0.88), (2, 2)) * image.size:
        pen.rectangle([*corner, *(corner + rng.uniform(0.02, 0.1, 2) * image.size)], (level + 128) % 256)
    return image


def sharpened(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Local contrast raised at the cost of the overall one, as many detectors' software does."""
    blurred = image.filter(ImageFilter.BoxBlur(image.width * rng.uniform(0.01, 0.12)))
    pixels, share = np.asarray(image, np.float32), rng.uniform(0.3, 0.7)
    levels = 128 + (pixels - 128 - share * (np.asarray(blurred, np.float32) - 128)) * rng.uniform(1, 1.7)
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def veiled(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Up to half of the picture turned nearly as bright as the heart, as a lung is by fluid or collapse."""
    centre, radii = rng.uniform((6, 12), (26, 24)), rng.uniform((5, 6), (11, 15))
    mask = Image.new("L", (32, 32))
    ImageDraw.Draw(mask).ellipse([*(centre - radii), *(centre + radii)], int(rng.integers(130, 235)))
    mask = mask.filter(ImageFilter.GaussianBlur(1.5)).resize(image.size, Image.Resampling.BILINEAR)
    level = int(np.percentile(np.asarray(image)[::8, ::8], rng.uniform(60, 90)))
    return Image.composite(Image.new("L", image.size, level), image, mask)


CHANGES: tuple[Change, ...] = (
    mirrored,
    reshaped,
    padded,
    reframed,
    retoned,
    askew,
    framed,
    sharpened,
    veiled,
)
_CHANCES = {veiled: 0.3, sharpened: 0.3, askew: 0.85, retoned: 0.4, framed: 0.2, reshaped: 0.15}


def varied(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Several changes at once."""
    for change, chance in _CHANCES.items():
        if rng.random() < chance:
            image = change(image, rng)
    return image
