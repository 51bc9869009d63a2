"""The one path from a file to a model's input, for training and prediction alike."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cxrscribe.errors import CxrscribeError
from cxrscribe.imaging import survey
from cxrscribe.imaging.decode import decode
from cxrscribe.imaging.recognition import recognise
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
    final, warnings = settle_view(view, picture.header_view, recognised.view)
    if recognised.doubt:  # then the view it seems to have means nothing
        warnings = (f"it does not look like a chest radiograph: {recognised.doubt}",)
    pixels = survey.resized(grey, size)
    digest = hashlib.sha256(pixels.tobytes()).hexdigest()[:32]
    return Radiograph(pixels, final, recognised.view, digest, picture.warnings + warnings)


def settle_view(stated: View, header: View, recognised: View) -> tuple[View, tuple[str, ...]]:
    """The view to use, and a warning if the sources disagree.

    The caller wins over the pixels, and the pixels over a DICOM header, which is often wrong.
    The header only tells `pa` from `ap`.
    """
    view, warnings = recognised if stated is View.UNKNOWN else stated, []
    if view.is_frontal != recognised.is_frontal:
        warnings.append(f"it is listed as {stated} but looks {recognised}; the listed view is used")
    elif header is not View.UNKNOWN and header.is_frontal != recognised.is_frontal:
        warnings.append(f"its DICOM header says {header} but it looks {recognised}; the header is ignored")
    return header if view is View.FRONTAL and header.is_frontal else view, tuple(warnings)
