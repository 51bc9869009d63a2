"""What a workspace remembers of files that it has read, so that it reads each only once."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from cxrscribe.io.artifacts import fingerprint, write_text
from cxrscribe.runtime.progress import track
from cxrscribe.workspace import paths


def recall(kind: str) -> dict[str, Any]:
    try:
        return json.loads((paths.home() / paths.KNOWN_FILES / f"{kind}.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


@contextmanager
def remembered(kind: str) -> Iterator[dict[str, Any]]:
    """Yield a mapping whose changes are kept."""
    file = paths.home() / paths.KNOWN_FILES / f"{kind}.json"
    with FileLock(file.with_suffix(".lock")):  # parallel experiments share it
        before = recall(kind)
        yield (known := dict(before))
        if known != before:
            write_text(file, json.dumps(known))


def reused(kind: str, sources: object, make: Callable[[], Any]) -> Any:
    """What `make` returns, which must be plain JSON. It is called only if `sources` has changed."""
    with remembered(kind) as known:
        if known.get("sources") != str(sources):
            known.update(sources=str(sources), value=make())
    return known["value"]


def stamp(file: str) -> str:
    """Changes when the file is written."""
    status = os.stat(file)
    return f"{status.st_size}-{status.st_mtime_ns}"


def content_digests(files: Sequence[str], kind: str) -> list[str]:
    """A file is read only if its size or time is new to this workspace. One that cannot be read gets ""."""
    if not files:
        return []
    with remembered(kind) as known:
        stamps = {file: stamp(file) for file in files}
        new = [file for file in stamps if known.get(file, [""])[0] != stamps[file]]
        for file in track(new, f"Reading new {kind} files", len(new)) if new else ():
            known.pop(file, None)
            with suppress(OSError):  # the stage that needs it will name it
                known[file] = [stamps[file], fingerprint(Path(file))]
    return [known[file][1] if file in known else "" for file in files]
