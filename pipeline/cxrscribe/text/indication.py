"""Why a study was ordered: what was known before anyone saw its images."""

import re

from cxrscribe.io.charset import tidy
from cxrscribe.text.headers import Kind, find_headers
from cxrscribe.text.sections import BANNER, PARAGRAPH, section_headers, stated

_NAME = re.compile(r"indica|histor|reason|clinical (information|details)", re.IGNORECASE)
_LABEL = re.compile(r"\b(indication|comparison|technique|finding|impression|conclusion)s? ?:", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.?!])\s|\n")


def plain_indication(*texts: str) -> str:
    """One line from texts that stand for an indication. Of `Indication: A Comparison: B`, only A counts."""
    parts = []
    for text in texts:
        opening, *rest = _LABEL.split(tidy(text))
        pairs = zip(rest[::2], rest[1::2], strict=True)
        parts += [body for label, body in pairs if label.lower() == "indication"] or [opening]
    return " ".join(dict.fromkeys(" ".join(part.split()) for part in parts if stated(part)))


def indication_in(report: str, mimic: bool = False) -> str:
    """The first paragraph of each section such as INDICATION or HISTORY, up to a header of any kind."""
    text = BANNER.split(tidy(report))[-1]
    if not _NAME.search(text):
        return ""
    starts, headers = [header.start for header in find_headers(text)], section_headers(text, mimic)
    # Findings that have no header may run on from the indication. MIMIC-CXR gives them a paragraph.
    bounded = mimic or any(header.kind in (Kind.FINDINGS, Kind.COMBINED) for header in headers)
    bodies = [
        text[header.end : next((start for start in starts if start >= header.end), None)].lstrip("*").strip()
        for header in headers
        if header.kind is Kind.OTHER and _NAME.search(text, header.start, header.end)
    ]
    return plain_indication(*((PARAGRAPH if bounded else _SENTENCE_END).split(body)[0] for body in bodies))
