"""Many files at once, where a bad one is reported and the rest go on."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from cxrscribe.errors import CxrscribeError
from cxrscribe.imaging.radiograph import Radiograph, read_radiograph
from cxrscribe.imaging.views import View

_MOST_WORKERS = 8  # each holds one full-size picture
_BYTES_PER_WORKER = 20_000_000  # less is decoded in the time that a process takes to start
_FILES_SAMPLED = 50


def read_radiographs(files: Sequence[tuple[Path, View]], size: int) -> Iterator[Radiograph | CxrscribeError]:
    """Yield the result for each (path, stated view) in order, using several processes where that pays."""
    workers = min(_MOST_WORKERS, int(_estimated_bytes(files) / _BYTES_PER_WORKER))
    if workers < 2:
        return (_attempt(path, size, view) for path, view in files)
    import joblib

    parallel = joblib.Parallel(n_jobs=min(workers, joblib.cpu_count()), return_as="generator")
    return parallel(joblib.delayed(_attempt)(path, size, view) for path, view in files)


def _attempt(path: Path, size: int, view: View) -> Radiograph | CxrscribeError:
    try:
        return read_radiograph(path, size, view)
    except CxrscribeError as error:
        return error


def _estimated_bytes(files: Sequence[tuple[Path, View]]) -> int:
    step = max(1, len(files) // _FILES_SAMPLED)
    return step * sum(os.path.getsize(path) for path, _ in files[::step] if os.path.isfile(path))
