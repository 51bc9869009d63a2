"""Open-i's XML reports, loose in a folder or in `NLMCXR_reports.tgz`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import defusedxml.ElementTree

from cxrscribe.corpus.files import named
from cxrscribe.errors import first_line
from cxrscribe.io.archives import open_tar
from cxrscribe.io.charset import decode, tidy
from cxrscribe.text.indication import plain_indication
from cxrscribe.text.sections import Report

MAX_XML_BYTES = 2**20


@dataclass(frozen=True)
class Record:
    uid: str
    report: Report
    indication: str
    mesh: list[str]
    images: list[str]


def find_reports(files: Sequence[str]) -> list[Path]:
    """The loose XML files if they are Open-i's, then any archive of them."""
    loose = named(files, r"(cxr)?\d+\.xml")
    ours = any("<eCitation" in (decode(_read(path)) or "") for path in loose[:20])
    return [*(loose if ours else []), *named(files, r"(nlmcxr_reports|ecgen-radiology).*\.(tgz|tar\.gz|tar)")]


def documents(paths: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    """Each XML file's name and content, once: an unpacked file, which may be edited, hides its original."""
    seen: set[str] = set()
    for path in paths:
        for name, content in [(path.name, _read(path))] if path.suffix.lower() == ".xml" else _members(path):
            if name not in seen:
                seen.add(name)
                yield name, content


def parse(content: bytes) -> Record:
    """Raises ValueError, with the cause, for a file that is no Open-i report."""
    if len(content) > MAX_XML_BYTES:
        raise ValueError(f"larger than {MAX_XML_BYTES:,} bytes")
    text = (decode(content) or "").lstrip()
    # Only a DOCTYPE can declare entities, and the parser that refuses them is several times slower.
    parser = defusedxml.ElementTree if "<!DOCTYPE" in text else ElementTree
    try:
        root = parser.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(first_line(error)) from None
    if root.tag != "eCitation":
        raise ValueError("its root element is not eCitation")
    parts = {
        part.get("Label", "").upper(): tidy("".join(part.itertext())) for part in root.iter("AbstractText")
    }
    return Record(
        uid=next((element.get("id", "") for element in root.iter("uId")), ""),
        report=Report(parts.get("FINDINGS", ""), parts.get("IMPRESSION", "")),
        indication=plain_indication(parts.get("INDICATION", "")),
        mesh=[text for code in root.iter("major") if (text := tidy(code.text or ""))],
        images=[name for image in root.iter("parentImage") if (name := image.get("id"))],
    )


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_XML_BYTES + 1)


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    with open_tar(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            wanted = member.isfile() and name.lower().endswith(".xml") and not name.startswith(".")
            if wanted and (file := archive.extractfile(member)):
                yield name, file.read(MAX_XML_BYTES + 1)
