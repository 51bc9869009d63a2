"""A folder for an unfinished run, which is that run's alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from cxrscribe.runtime import ranks


@contextmanager
def claimed(stem: Path) -> Iterator[Path]:
    """The first of this name that no other run holds. Parallel experiments may train the same thing."""
    with ExitStack() as held:
        number = 0
        while ranks.is_first():
            try:
                held.enter_context(FileLock(stem.parent / ".locks" / f"{stem.name}-{number}", blocking=False))
                break
            except Timeout:
                number += 1
        yield stem.with_name(f"{stem.name}-{int(ranks.total(torch.tensor(number)))}")
