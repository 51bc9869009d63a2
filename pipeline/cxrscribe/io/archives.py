"""Packed files, whose damage becomes a message."""

import errno
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cxrscribe.errors import CxrscribeError, first_line


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    """Unpackers pass on whatever their parsers raise. A full disk or a lack of rights is no damage."""
    try:
        yield
    except Exception as error:
        if isinstance(error, CxrscribeError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        raise CxrscribeError(
            f"{path} is damaged ({first_line(error)}): replace it with a sound copy."
        ) from None


@contextmanager
def open_tar(path: Path) -> Iterator[tarfile.TarFile]:
    with unpacking(path), tarfile.open(path) as archive:
        yield archive
        # tarfile stops at what looks like the last member, and gzip tests its checksum only at the very end.
        while archive.fileobj.read(2**20):
            pass
