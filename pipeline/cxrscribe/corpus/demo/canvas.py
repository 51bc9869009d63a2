"""Soft-edged shapes in a patient's coordinates, and their exposure as a picture.

x runs from -0.5 to 0.5 and y from 0 (neck) to 1 (abdomen). Shapes are float32 [SIDE, SIDE] in 0..1.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from math import comb
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from cxrscribe.corpus.demo.cases import Build

SIDE = 256
Point = tuple[float, float]


@dataclass(frozen=True)
class Stroke:
    points: list[Point]
    width: int
    """In pixels."""
    strength: float = 1


@dataclass(frozen=True)
class Mark:
    points: list[Point]
    width: int
    """In pixels. 0 fills the outline."""
    density: float
    """Negative for gas."""


def curve(*controls: Point, steps: int = 10) -> list[Point]:
    """Points along the Bézier curve with these control points."""
    return (_bernstein(len(controls) - 1, steps) @ np.array(controls)).tolist()


@cache
def _bernstein(degree: int, steps: int) -> np.ndarray:
    t = np.linspace(0, 1, steps)
    return np.stack([comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)], axis=1)


def inside(depth: np.ndarray, softness: float = 0.012) -> np.ndarray:
    """1 where `depth` is positive and 0 where it is negative, with a ramp `softness` wide between."""
    ramp = depth * (1 / softness)
    ramp += 0.5
    return ramp.clip(0, 1, out=ramp)


class Canvas:
    """One exposure: the patient stands a little differently each time."""

    def __init__(self, build: Build, rng: Random) -> None:
        self.rng = rng
        self._noise = np.random.default_rng(rng.getrandbits(64))
        zoom = SIDE * rng.uniform(0.98, 1.02)
        self._scale = (zoom * build.width, zoom * build.height)
        self._origin = (SIDE * rng.uniform(0.485, 0.515), SIDE * rng.uniform(-0.015, 0.015))
        pixels = np.arange(SIDE, dtype=np.float32)
        self.x = (pixels[None, :] - self._origin[0]) / self._scale[0]
        self.y = (pixels[:, None] - self._origin[1]) / self._scale[1]

    def profile(self, *points: Point) -> np.ndarray:
        """[SIDE, 1]: x as a smooth function of y near these (x, y) points, which run downwards."""
        xs, ys = zip(*points, strict=True)
        around = self.y + np.linspace(-0.035, 0.035, 9)
        return np.interp(around, ys, xs).mean(axis=1, keepdims=True).astype(np.float32)

    def blob(self, centre: Point, radii: Point, softness: float = 0.2, slant: float = 0) -> np.ndarray:
        """An ellipse whose edge takes `softness` of its radius. `slant` shears its bottom to the right."""
        rows = abs(self.y[:, 0] - centre[1]) < radii[1] * (1 + softness)
        y = self.y[rows] - centre[1]
        x = self.x - centre[0] - slant * y
        shape = np.zeros((SIDE, SIDE), np.float32)
        shape[rows] = inside(1 - ((x / radii[0]) ** 2 + (y / radii[1]) ** 2), 2 * softness)
        return shape

    def strokes(self, strokes: Iterable[Stroke], blur: float = 0.7) -> np.ndarray:
        layer = Image.new("L", (SIDE, SIDE))
        pen = ImageDraw.Draw(layer)
        (left, top), (across, down) = self._origin, self._scale
        for stroke in strokes:
            points = [(left + x * across, top + y * down) for x, y in stroke.points]
            pen.line(points, round(255 * stroke.strength), stroke.width)
        return np.asarray(layer.filter(ImageFilter.BoxBlur(blur)), np.float32) / 255

    def marks(self, marks: Iterable[Mark]) -> np.ndarray:
        """Their density. A later mark covers an earlier one."""
        layer = Image.new("F", (SIDE, SIDE))
        pen = ImageDraw.Draw(layer)
        (left, top), (across, down) = self._origin, self._scale
        for mark in marks:
            points = [(left + x * across, top + y * down) for x, y in mark.points]
            if mark.width:
                pen.line(points, mark.density, mark.width, joint="curve")
            else:
                pen.polygon(points, mark.density)
        return np.asarray(layer)

    def texture(self, cells: int) -> np.ndarray:
        """Smooth noise of about unit spread, with `cells` bumps across the picture."""
        coarse = Image.fromarray(self._noise.standard_normal((cells, cells), np.float32))
        return np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BILINEAR))

    def expose(self, density: np.ndarray) -> Image.Image:
        """Turn the tissue along each ray into grey levels, with this exposure's dose, fog and grain."""
        fog, dose, grain = self.rng.uniform(4, 22), self.rng.uniform(0.88, 1.14), self.rng.uniform(3, 8)
        density = density * (1 + 0.05 * self.texture(12))  # no tissue is even
        grey = 250 - (250 - fog) * np.exp(-dose * np.maximum(density, 0))
        grey += grain * (self._noise.random((SIDE, SIDE), np.float32) - 0.5)
        return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


Retouch = Callable[[Canvas, np.ndarray], np.ndarray]
"""Changes a finished phantom's density before it is exposed."""
