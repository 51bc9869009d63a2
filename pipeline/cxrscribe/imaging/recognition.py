"""What a picture shows, from its pixels alone: a frontal chest, a lateral one, or something else.

Three linear scores over a few dozen measures. `scripts/fit_imaging.py` fits their constants.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cxrscribe.imaging import fitted
from cxrscribe.imaging.layout import layout
from cxrscribe.imaging.survey import COARSE_SIDE, survey
from cxrscribe.imaging.texture import texture
from cxrscribe.imaging.views import View

_MOST_TINT = 40  # grey levels between channels: more than the blue of a photographed film
_LEAST_LIKENESS = -1.0  # log-odds; below zero, since a false alarm teaches users to ignore the warning


@dataclass(frozen=True)
class Recognition:
    view: View
    """`frontal` or `lateral`, even for a picture that is neither."""
    doubt: str | None
    """Why the picture is plainly no chest radiograph, if it is not."""


def measure(image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """A picture's layout and texture."""
    copies = survey(image.convert("L"))
    return layout(copies.ranks), np.array(texture(copies.grey))


def recognise(image: Image.Image) -> Recognition:
    """Judge a picture of mode `L` or `RGB`."""
    shape, grain = measure(image)
    view = View.FRONTAL if _score(fitted.FRONTAL_OVER_LATERAL, shape) > 0 else View.LATERAL
    both = np.concatenate([shape, grain])
    if _is_coloured(image):
        return Recognition(view, "it is in colour")
    if (grain < fitted.LEAST_TEXTURE).any() or (grain > fitted.MOST_TEXTURE).any():
        return Recognition(view, "it lacks the tones and grain of an X-ray")
    if (
        max(_score(fitted.FRONTAL_OVER_DECOY, both), _score(fitted.LATERAL_OVER_DECOY, both))
        < _LEAST_LIKENESS
    ):
        return Recognition(view, "it lacks the layout of an upright chest with bright bones")
    return Recognition(view, None)


def _score(constants: tuple[float, ...], measures: np.ndarray) -> float:
    """The log-odds of a logistic model whose last constant is its bias."""
    return float(measures @ constants[:-1]) + constants[-1]


def _is_coloured(image: Image.Image) -> bool:
    """Whether a quarter of the picture or more has colour. An annotation covers less."""
    if image.mode != "RGB":
        return False
    pixels = np.asarray(image.resize((COARSE_SIDE, COARSE_SIDE), Image.Resampling.NEAREST))
    return bool(np.percentile(np.ptp(pixels, axis=2), 75) > _MOST_TINT)
