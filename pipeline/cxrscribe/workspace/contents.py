"""Digests of what the user's files hold, which a copy on another machine shares."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from cxrscribe.corpus.digest import stamp
from cxrscribe.io.artifacts import write_text
from cxrscribe.io.fingerprint import fingerprint
from cxrscribe.runtime.progress import track
from cxrscribe.workspace import paths


def content_digests(files: Sequence[str], kind: str) -> list[str]:
    """A file is read only if its size or time is new to this workspace. One that cannot be read gets ""."""
    if not files:
        return []
    memory = paths.home() / paths.KNOWN_FILES / f"{kind}.json"
    with FileLock(memory.with_suffix(".lock")):  # parallel experiments share it
        known: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            known = json.loads(memory.read_text(encoding="utf-8"))
        stamps = {file: stamp(file) for file in files}
        new = [file for file in stamps if known.get(file, [""])[0] != stamps[file]]
        for file in track(new, f"Reading new {kind} files", len(new)) if new else ():
            known.pop(file, None)
            with suppress(OSError):  # the stage that needs it will name it
                known[file] = [stamps[file], fingerprint(Path(file))]
        if new:
            write_text(memory, json.dumps(known))
    return [known[file][1] if file in known else "" for file in files]
