"""Download a large file over a connection that may drop, and unpack an archive that is not trusted."""

import gzip
import http.client
import re
import shutil
import tarfile
import time
import urllib.error
import urllib.request
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cxrscribe.corpus.openi import read_to_end
from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.runtime.progress import note, track

MAX_BYTES = 8 * 2**30
_MEBIBYTE = 2**20
_TIMEOUT_SECONDS = 60
_PAUSES = (0.0, 2.0, 10.0)  # before each further attempt, while no new byte arrives


def fetch(url: str, target: Path) -> None:
    """`target` appears only when it is complete. Until then `NAME.part` grows, and a later call goes on."""
    partial = target.with_name(f"{target.name}.part")
    version = target.with_name(f".{target.name}.version")
    partial.touch()
    furthest, failures = partial.stat().st_size, 0
    while True:
        try:
            _receive(url, partial, version)
            break
        except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
            cause = first_line(error)
        size = partial.stat().st_size
        failures = 0 if size > furthest else failures + 1
        furthest = max(furthest, size)
        if failures == len(_PAUSES):
            raise CxrscribeError(f"{url} could not be fetched ({cause}): run the command again to resume.")
        note(f"{target.name}: interrupted at {size / _MEBIBYTE:,.0f} MiB ({cause}); trying again.")
        time.sleep(_PAUSES[failures])
    partial.replace(target)
    version.unlink(missing_ok=True)


def _receive(url: str, partial: Path, version: Path) -> None:
    have = partial.stat().st_size
    headers = {"User-Agent": "cxrscribe"}
    if have:
        headers["Range"] = f"bytes={have}-"
        # The server then sends the whole file if it has changed, so two versions are never spliced.
        if version.exists() and (tag := version.read_text(encoding="latin-1")):
            headers["If-Range"] = tag
    try:
        response = urllib.request.urlopen(
            urllib.request.Request(url, headers=headers), timeout=_TIMEOUT_SECONDS
        )
    except urllib.error.HTTPError as error:
        with error:
            if error.code == 416 and have:
                if error.headers.get("Content-Range") == f"bytes */{have}":
                    return
                partial.write_bytes(b"")
            elif error.code < 500 and error.code not in (408, 429):
                raise CxrscribeError(
                    f"{url} answers {error.code} {error.reason}: check the address."
                ) from None
            raise
    with response:
        start, total = 0, response.length
        if response.status == 206:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if span is None or int(span[1]) != have:
                partial.write_bytes(b"")
                raise ConnectionError("the server sent another part than was asked for")
            start, total = have, int(span[2])
        etag = response.headers.get("ETag", "W/")  # a weak tag is not allowed in If-Range
        tag = response.headers.get("Last-Modified", "") if etag.startswith("W/") else etag
        version.write_text(tag, encoding="latin-1")
        if total:
            _check_room(partial, total - start)
        with partial.open("ab" if start else "wb") as file:
            mebibytes = max(1, -(-((total or 0) - start) // _MEBIBYTE))
            for block in track(_blocks(response), f"{partial.stem} (MiB)", mebibytes):
                file.write(block)
                if file.tell() > MAX_BYTES:
                    raise CxrscribeError(f"{url} is far larger than expected: check the address.")
    if total is not None and partial.stat().st_size != total:
        raise ConnectionError("the connection closed early")


def _blocks(response: http.client.HTTPResponse) -> Iterator[bytes]:
    try:
        yield from iter(lambda: response.read(_MEBIBYTE), b"")
    except OSError as error:  # told apart here from a full disk, which no retry would mend
        raise ConnectionError(first_line(error)) from error


def _check_room(path: Path, size: int) -> None:
    if size > shutil.disk_usage(path.parent).free:
        raise CxrscribeError(f"{path.parent} needs {size / 1e9:.1f} GB more room: free some disk space.")


def unpack(archive: Path, folder: Path) -> None:
    """Make `folder`, which must not exist, all at once from the archive's plain files and folders.

    An archive with a link, a device or a path that leads outside is refused whole.
    """
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    _check_room(folder, archive.stat().st_size)
    partial.mkdir()
    try:
        with tarfile.open(archive, "r:gz") as tar:
            size = 0
            for member in tar:
                size += member.size
                _check_member(archive, member, size)
                if member.isfile() and (source := tar.extractfile(member)):
                    (partial / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with (partial / member.name).open("wb") as file:
                        shutil.copyfileobj(source, file)
            read_to_end(tar)
        partial.rename(folder)
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CxrscribeError(
            f"{archive} is damaged ({first_line(error)}): delete it and run the command again."
        ) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _check_member(archive: Path, member: tarfile.TarInfo, size_so_far: int) -> None:
    path = PurePosixPath(member.name)
    escapes = path.is_absolute() or ".." in path.parts or re.search(r"[\\:]", member.name)
    if escapes or not (member.isfile() or member.isdir()):
        raise CxrscribeError(
            f"{archive} holds the unsafe entry {member.name!r}: delete it, and do not use it."
        )
    if size_so_far > MAX_BYTES:
        raise CxrscribeError(f"{archive} unpacks to far more than expected: delete it, and do not use it.")
