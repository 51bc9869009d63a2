"""Remove what is damaged in DVC's cache, which DVC itself trusts and links back even under `--force`."""

import hashlib
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.runtime.progress import track


def _md5(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def remove_damaged() -> int:
    """Delete each object whose content no longer has the digest that names it, and give their number."""
    try:
        with Repo(".") as repo, repo.lock:
            objects = [file for file in Path(repo.cache.local.path).glob("??/*") if "." not in file.name]
            checked = track(objects, "Checking the cache", len(objects))
            damaged = [file for file in checked if _md5(file) != file.parent.name + file.name]
            for file in damaged:
                file.chmod(0o644)  # Windows deletes no read-only file
                file.unlink()
    except DvcException as error:
        raise CxrscribeError(f"The cache cannot be checked ({first_line(error)}).") from None
    return len(damaged)
