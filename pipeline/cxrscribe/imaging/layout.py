"""Which way a picture's edges and ridges run in each ninth of it, and how that changes with its pose."""

import numpy as np

from cxrscribe.imaging.survey import COARSE_SIDE

KINDS = ("edges", "fine ridges", "broad ridges")
"""Outlines such as the diaphragm; ribs and vessels; the lungs, mediastinum and spine."""
SHAPE = (len(KINDS), 8, 3, 3)
"""Kind, bin, row and column. Angles run anticlockwise from the right.

An edge's bin is the direction of its bright side: 0, 45 ... 315 degrees. A ridge's is the direction across
it: 0, 45, 90 and 135 degrees for dark ridges, then the same for bright ones.
"""

_COS, _SIN = np.cos(np.arange(4) * np.pi / 4), np.sin(np.arange(4) * np.pi / 4)
_CELL_CENTRES, _CELL_WIDTH = np.array([0.21, 0.5, 0.79]), 0.12  # in sides of the picture


def _bells(centres: np.ndarray, width: float, length: int) -> np.ndarray:
    """A row for each centre, which takes the Gaussian mean around it of a line of pixels."""
    bells = np.exp(-0.5 * ((np.arange(length) + 0.5 - centres[:, None]) / width) ** 2)
    return bells / bells.sum(axis=1, keepdims=True)


class _Histograms:
    """Of the first (edges) or second derivative (ridges) at one blur, on a grid of `samples` a side."""

    def __init__(self, order: int, blur: float, samples: int, faint: float) -> None:
        centres = (np.arange(samples) + 0.5) * COARSE_SIDE / samples
        before, at, after = (_bells(centres + shift, blur, COARSE_SIDE) for shift in (-0.5, 0, 0.5))
        derivatives = np.array([at, (after - before) * blur, (after - 2 * at + before) * 4 * blur**2], "f4")
        self._across, self._down = derivatives[order::-1].swapaxes(1, 2).copy(), derivatives[: order + 1]
        steering = [_COS, -_SIN] if order == 1 else [_COS**2, -2 * _COS * _SIN, _SIN**2]
        self._steering = np.array(steering, "f4").T
        cells = _bells(_CELL_CENTRES * samples, _CELL_WIDTH * samples, samples)
        self._cells = np.kron(cells, cells).T.astype(np.float32)
        self._faint = faint

    def __call__(self, ranks: np.ndarray) -> np.ndarray:
        """Each sample has about one vote, whatever its contrast, unless that is as low as `faint`."""
        along = self._steering @ (self._down @ ranks @ self._across).reshape(len(self._down), -1)
        shares = along**2 / ((along**2).sum(axis=0) / 2 + self._faint**2)
        votes = np.concatenate([along > 0, along < 0]) * np.tile(shares**2, (2, 1))
        return np.sqrt(votes @ self._cells)


_HISTOGRAMS = (_Histograms(1, 1, 32, 0.01), _Histograms(2, 0.8, 32, 0.005), _Histograms(2, 3.5, 16, 0.02))


def layout(ranks: np.ndarray) -> np.ndarray:
    """Describe a survey's ranks by an array of `SHAPE`."""
    return np.reshape([histograms(ranks) for histograms in _HISTOGRAMS], SHAPE)


def _undone(negative: int, turns: int, mirrored: int) -> np.ndarray:
    """Where each measure is found once the picture is inverted, turned clockwise, then mirrored."""
    places = np.rot90(np.arange(np.prod(SHAPE)).reshape(SHAPE), -turns, axes=(2, 3))
    bins = np.arange(8)
    angles = (4 - bins if mirrored else bins) + 2 * turns
    edges, ridges = (angles + 4 * negative) % 8, angles % 4 + 4 * ((bins // 4) ^ negative)
    places = np.concatenate([places[:1, edges], places[1:, ridges]])
    return places[..., ::-1] if mirrored else places


POSES = np.reshape([_undone(*pose) for pose in np.ndindex(2, 4, 2)], (2, 4, 2, *SHAPE))
"""`layout(ranks).take(POSES[negative, turns, mirrored])` is the layout with that pose undone."""
