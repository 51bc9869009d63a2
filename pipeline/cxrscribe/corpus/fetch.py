"""Download a large file over a connection that may drop, and unpack an archive that is not trusted."""

import shutil
import tarfile
from pathlib import Path

import requests
import urllib3

from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.io.archives import open_tar
from cxrscribe.runtime.progress import track

MAX_BYTES = 8 * 2**30
_RETRY = urllib3.Retry(3, backoff_factor=2, status_forcelist=(408, 429, 500, 502, 503, 504))


def fetch(url: str, target: Path) -> None:
    """`target` appears only when it is complete. Until then `NAME.part` grows, and a later call goes on.

    If the server's file changes meanwhile, gzip's checksum shows the splice to `unpack`.
    """
    partial = target.with_name(f"{target.name}.part")
    partial.touch()
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        while not target.exists():
            have = partial.stat().st_size
            try:
                _receive(session, url, partial, have)
                partial.replace(target)
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                if partial.stat().st_size <= have:
                    raise CxrscribeError(
                        f"{url} could not be fetched ({first_line(error)}): check the address, or run the "
                        "command again to resume."
                    ) from None


def _receive(session: requests.Session, url: str, partial: Path, have: int) -> None:
    headers = {"Accept-Encoding": "identity", "Range": f"bytes={have}-"}
    with session.get(url, headers=headers, stream=True, timeout=60) as response:
        if response.status_code == 416 and have:  # nothing is left to send, and `unpack` judges what is here
            return
        response.raise_for_status()
        blocks = response.raw.stream(2**20, decode_content=False)
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for block in track(blocks, f"{partial.stem} (MiB)", (response.raw.length_remaining or 0) >> 20):
                file.write(block)
                if file.tell() > MAX_BYTES:
                    raise CxrscribeError(f"{url} is far larger than expected: check the address.")


def unpack(archive: Path, folder: Path) -> None:
    """Make `folder` all at once. An archive with a link, a device or a path that leads outside is refused."""
    partial = folder.resolve().with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        with open_tar(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python lacks it
            for member in tar:
                inside = (partial / member.name).resolve().is_relative_to(partial)
                if not (inside and member.type in (tarfile.REGTYPE, tarfile.AREGTYPE, tarfile.DIRTYPE)):
                    raise CxrscribeError(f"{archive} holds the unsafe entry {member.name!r}: delete it.")
                if member.offset + member.size > MAX_BYTES:
                    raise CxrscribeError(f"{archive} unpacks to far more than expected: delete it.")
                tar.extract(member, partial, set_attrs=False)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
