"""IU X-ray as Open-i publishes it."""

import hashlib
from pathlib import Path

from cxrscribe.corpus.fetch import fetch, unpack
from cxrscribe.errors import CxrscribeError
from cxrscribe.runtime.progress import note

URL = "https://openi.nlm.nih.gov/imgs/collections/"
REPORTS, IMAGES = "NLMCXR_reports.tgz", "NLMCXR_png.tgz"
REPORTS_SHA256 = "8fb6de7eec73d8c3665067ad4bb003ccd57f971ae316d2642e1627ac7268667a"
LICENCE = """\
Indiana University Chest X-ray Collection (Demner-Fushman et al., JAMIA 2016), from Open-i.
Licence: CC BY-NC-ND 4.0, https://creativecommons.org/licenses/by-nc-nd/4.0/
Credit its authors, do not use it commercially, and do not share altered copies.
"""


def download_iu(folder: Path, url: str) -> None:
    """Leave both archives, `reports/`, `images/` and the licence in `folder`. Finished steps are skipped."""
    if not url.startswith(("https://", "http://")):
        raise CxrscribeError(f"{url} is no web address: it must start with https:// or http://.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "LICENCE-iu-xray.txt").write_text(LICENCE, encoding="utf-8")
    # The small archive comes first, so that a wrong address shows before 1.4 GB have been fetched.
    for name, unpacked in ((REPORTS, folder / "reports"), (IMAGES, folder / "images")):
        archive = folder / name
        if unpacked.exists():
            if not any(unpacked.rglob("*_IM-*" if name == IMAGES else "[0-9]*.xml")):
                raise CxrscribeError(
                    f"{unpacked} exists and is not IU X-ray's: move it, or use another folder."
                )
            note(f"{unpacked} is already there.")
            continue
        if not archive.exists():
            note(f"Fetching {name}")
            fetch(f"{url.rstrip('/')}/{name}", archive)
        if name == REPORTS:
            _verify(archive)
        note(f"Unpacking {name}")
        unpack(archive, unpacked)


def _verify(archive: Path) -> None:
    with archive.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != REPORTS_SHA256:
        rejected = archive.replace(archive.with_name(f"{archive.name}.rejected"))
        raise CxrscribeError(
            f"{archive.name} has the SHA-256 checksum {found}, not {REPORTS_SHA256}, and is set aside as "
            f"{rejected}: run the command again to fetch it anew."
        )
