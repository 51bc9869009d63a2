"""What a picture shows, from its pixels alone: a frontal chest, a lateral one, or something else.

Two linear scores, for an upright frontal and an upright lateral with bright bones, are tried on each of the
picture's four turns and their negatives. The best names the view and what is wrong with the pose.
`scripts/fit_imaging.py` fits their constants.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cxrscribe.imaging import fitted
from cxrscribe.imaging.layout import POSES, layout
from cxrscribe.imaging.survey import COARSE_SIDE, survey
from cxrscribe.imaging.texture import texture
from cxrscribe.imaging.views import View

_MOST_TINT = 40  # grey levels between channels: more than the blue of a photographed film
# Probabilities, chosen on the validation patients. A false alarm teaches users to ignore the warning.
_LEAST_CHEST = 0.7
_LEAST_CHEST_IF_ODD_TEXTURE = 0.99  # frames and sharpening also give a real film an odd texture
_LEAST_TO_NAME = 0.9


@dataclass(frozen=True)
class Recognition:
    view: View
    """`frontal` or `lateral`, however the picture lies, and even for one that is neither."""
    certainty: float
    """The probability of that view rather than the other."""
    negative: bool
    turns: int
    """Quarter turns anticlockwise from upright, 0 to 3."""
    doubt: str | None
    """Why the picture is plainly no chest radiograph, if it is not. The other fields then mean nothing."""


def recognise(image: Image.Image) -> Recognition:
    """Judge a picture of mode `L` or `RGB`."""
    copies = survey(image.convert("L"))
    chest, classes = judge(copies.ranks)
    frontal, lateral = classes.sum(axis=(1, 2)).tolist()
    negative, turns = classes[:, 1].sum(), classes.sum(axis=(0, 1))
    return Recognition(
        View.FRONTAL if frontal >= lateral else View.LATERAL,
        max(frontal, lateral),
        bool(negative > _LEAST_TO_NAME),
        int(turns.argmax()) if 1 - turns[0] > _LEAST_TO_NAME else 0,
        _doubt(image, copies.grey, chest),
    )


def judge(ranks: np.ndarray) -> tuple[float, np.ndarray]:
    """The probability of a chest and, if it is one, those of [frontal or lateral, negative, turns]."""
    posed = layout(ranks).take(POSES)
    frontal = (posed[..., :2].reshape(2, 4, 2, -1) @ fitted.FRONTAL).sum(axis=2)  # a side, plus the other
    lateral = np.logaddexp.reduce(posed.reshape(2, 4, 2, -1) @ fitted.LATERAL, axis=2)  # facing either way
    odds = np.exp([frontal + fitted.BIASES[0], lateral + fitted.BIASES[1]])  # against being no chest
    return float(odds.sum() / (1 + odds.sum())), odds / odds.sum()


def _doubt(image: Image.Image, grey: np.ndarray, chest: float) -> str | None:
    if _is_coloured(image):
        return "it is in colour"
    if chest < _LEAST_CHEST_IF_ODD_TEXTURE:
        grain = np.array(texture(grey))
        if (grain < fitted.LEAST_TEXTURE).any() or (grain > fitted.MOST_TEXTURE).any():
            return "it lacks the tones and grain of an X-ray"
    return "it lacks the layout of a chest" if chest < _LEAST_CHEST else None


def _is_coloured(image: Image.Image) -> bool:
    """Whether a quarter of the picture or more has colour. An annotation covers less."""
    if image.mode != "RGB":
        return False
    pixels = np.asarray(image.resize((COARSE_SIDE, COARSE_SIDE), Image.Resampling.NEAREST))
    return bool(np.percentile(np.ptp(pixels, axis=2), 75) > _MOST_TINT)
