"""A digest of files' contents."""

import hashlib
from pathlib import Path


def fingerprint(path: Path) -> str:
    """Of a file, or of the files below a folder with their names."""
    digest = hashlib.sha1(usedforsecurity=False)
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            digest.update(file.relative_to(path).as_posix().encode())
            with file.open("rb") as content:
                hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()
