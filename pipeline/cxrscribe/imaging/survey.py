"""The small copies on which a picture is judged, alike for any size, aspect ratio, border and contrast."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

SIDE = 128
COARSE_SIDE = 64
FLAT_LEVELS = 4
"""Pixels that differ by no more than this many grey levels show nothing."""


@dataclass(frozen=True)
class Survey:
    grey: np.ndarray
    """uint8 [SIDE, SIDE], without the plain bands that pad a picture."""
    ranks: np.ndarray
    """float32 [COARSE_SIDE, COARSE_SIDE] in -0.5..0.5: brightness as a rank, which no tone curve changes."""


def resized(image: Image.Image, side: int) -> np.ndarray:
    return np.array(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))


def survey(image: Image.Image) -> Survey:
    """Survey a picture of mode `L`."""
    grey = resized(image, SIDE)
    (left, right), (top, bottom) = _content(np.ptp(grey, axis=0)), _content(np.ptp(grey, axis=1))
    if (right - left, bottom - top) != (SIDE, SIDE):
        across, down = image.width / SIDE, image.height / SIDE
        grey = resized(image.crop((left * across, top * down, right * across, bottom * down)), SIDE)
    counts = np.bincount(grey.ravel(), minlength=256)
    rank_of_level = (counts.cumsum() - counts / 2) / grey.size - 0.5
    block = SIDE // COARSE_SIDE
    ranks = Image.fromarray(rank_of_level.astype(np.float32)[grey]).reduce(block)
    return Survey(grey, np.asarray(ranks))


def _content(ranges: np.ndarray) -> tuple[int, int]:
    """The span of the lines that are not flat, less the one at each cut, which is blurred into the band."""
    lines = np.flatnonzero(ranges > FLAT_LEVELS).tolist()
    if len(lines) < SIDE // 4:
        return 0, SIDE
    return lines[0] + (lines[0] > 0), lines[-1] + (lines[-1] == SIDE - 1)
