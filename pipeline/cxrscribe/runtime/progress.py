"""Progress and notes on standard error, which leaves standard output to results."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_LOG_INTERVAL_SECONDS = 30


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield the items, with a bar on a terminal and an occasional line in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track as bar

        yield from bar(items, description, total=total, console=Console(stderr=True), transient=True)
        return
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > _LOG_INTERVAL_SECONDS:
            last = time.monotonic()
            note(f"{description}: {done}/{total}")
