"""The names under which files given on the command line stand in a table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cxrscribe.errors import CxrscribeError, some
from cxrscribe.evaluation.comparison import BLIND

OURS, OTHER = "this system", "the other"


def split_named(argument: str) -> tuple[str, Path]:
    """`NAME=FILE`, or a file alone and the name "". The longest part that is a file is taken for it."""
    cuts = [(argument[:at].strip(), argument[at + 1 :]) for at, sign in enumerate(argument) if sign == "="]
    readings = [(name, Path(file).expanduser()) for name, file in [("", argument), *cuts]]
    return next((reading for reading in readings if reading[1].is_file()), readings[-1])


def name_systems(predictions: Sequence[str], against: Sequence[str]) -> dict[str, Path]:
    """An unnamed file goes by its stem, or by its path if that stem is taken."""
    given = [split_named(argument) for argument in (*predictions, *against)]
    stems = Counter([BLIND, *(name or path.stem for name, path in given)])
    lone = len(predictions) == 1 and len(against) <= 1
    names = [
        name or ((OURS, OTHER)[at] if lone else path.stem if stems[path.stem] == 1 else str(path))
        for at, (name, path) in enumerate(given)
    ]
    if taken := [name for name, count in Counter([BLIND, *names]).items() if count > 1]:
        raise CxrscribeError(
            f"Two systems are named {some(taken)}: name one of them otherwise, as NAME=FILE."
        )
    return {name: path for name, (_, path) in zip(names, given, strict=True)}
