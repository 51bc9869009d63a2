"""The one path from a file to a model's input, for training and prediction alike."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cxrscribe.errors import CxrscribeError
from cxrscribe.imaging import survey
from cxrscribe.imaging.decode import decode
from cxrscribe.imaging.recognition import recognise
from cxrscribe.imaging.verdict import verdict
from cxrscribe.imaging.views import View


@dataclass(frozen=True)
class Radiograph:
    pixels: np.ndarray
    """uint8 [size, size]: the whole picture, bones bright, aspect ratio not kept."""
    view: View
    """The view to use."""
    recognised_view: View
    """`frontal` or `lateral`, from the pixels alone."""
    digest: str
    """Of `pixels`, so that copies of a picture match whatever their name or lossless format."""
    warnings: tuple[str, ...]
    """Clauses to print after the file's name."""


def read_radiograph(path: Path, size: int, view: View = View.UNKNOWN) -> Radiograph:
    """Decode a file, or raise a `CxrscribeError` that names it and the cause.

    An 8-bit grey image of `size` x `size` comes back unchanged. `view` is what the caller knows.
    """
    picture = decode(path, 2 * max(size, survey.SIDE))
    grey = picture.image.convert("L")
    if np.ptp(survey.resized(grey, survey.SIDE)) <= survey.FLAT_LEVELS:
        raise CxrscribeError(f"{path} is blank: export it again, or leave it out.")
    recognised = recognise(picture.image)
    final, warnings = verdict(view, picture.header_view, recognised)
    pixels = survey.resized(grey, size)
    digest = hashlib.sha256(pixels.tobytes()).hexdigest()[:32]
    return Radiograph(pixels, final, recognised.view, digest, picture.warnings + warnings)
