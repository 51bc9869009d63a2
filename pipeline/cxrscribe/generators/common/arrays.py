"""Views of memory-mapped arrays that read only the rows asked for."""

from dataclasses import dataclass
from mmap import mmap
from typing import Any, Protocol

import numpy as np


class Rows(Protocol):
    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class _File:
    name: Any

    def __reduce__(self) -> tuple:
        return np.load, (self.name, "r")


def portable(array: Rows) -> object:
    """What to pickle. A spawned worker (macOS, Windows) maps the file itself, and is not sent all of it."""
    whole = isinstance(array, np.memmap) and isinstance(array.base, mmap)  # not a slice of one
    return _File(array.filename) if whole else array  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Indexed:
    """Row i lies at `places[i]`."""

    array: Rows
    places: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.array[self.places[rows]]

    def __reduce__(self) -> tuple:
        return Indexed, (portable(self.array), self.places)


@dataclass(frozen=True)
class Joined:
    """The rows from `boundary` on are those of `second`."""

    first: Rows
    second: Rows
    boundary: int

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        later = rows >= self.boundary
        parts = np.concatenate([self.first[rows[~later]], self.second[rows[later] - self.boundary]])
        return parts[np.argsort(np.argsort(later, kind="stable"))]

    def __reduce__(self) -> tuple:
        return Joined, (portable(self.first), portable(self.second), self.boundary)
