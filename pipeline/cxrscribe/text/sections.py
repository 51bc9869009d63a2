"""The Findings and the Impression of a free-text report, found by its section headers."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from cxrscribe.config.data import ReportSection
from cxrscribe.io.charset import tidy


@dataclass(frozen=True, slots=True)
class Report:
    """Either part is "" where the report has none. A combined section serves as both."""

    findings: str = ""
    impression: str = ""

    def text(self, section: ReportSection) -> str:
        if section != "both":
            return self.findings if section == "findings" else self.impression
        if self.findings == self.impression or not (self.findings and self.impression):
            return self.findings or self.impression
        return f"{self.findings}{'' if self.findings[-1] in '.!?' else '.'} {self.impression}"

    def filled_from(self, other: "Report") -> "Report":
        return Report(self.findings or other.findings, self.impression or other.impression)


class _Kind(Enum):
    FINDINGS = auto()
    IMPRESSION = auto()
    COMBINED = auto()
    PROJECTION = auto()  # "PA AND LATERAL CHEST:", which some radiologists write in place of "FINDINGS:"
    OTHER = auto()


_NAMES = {
    _Kind.FINDINGS: "findings|finding|observations|chest findings|imaging findings|interpretation",
    _Kind.IMPRESSION: "impression|impressions|conclusion|conclusions|summary|opinion|final impression",
    _Kind.COMBINED: (
        "findings and impression|findings impression|impression and findings|impression findings|"
        "findings and conclusion|findings conclusion"
    ),
    _Kind.OTHER: (
        "examination|exam|type of examination|study|procedure|technique|indication|indications|history|"
        "clinical history|patient history|clinical indication|clinical information|clinical details|"
        "clinical impression|reason for exam|reason for examination|reason for study|comparison|comparisons|"
        "comparison exam|comparison film|comparison study|reference exam|recommendation|recommendations|"
        "notification|addendum|wet read|comment|comments|date|patient|patient name|signed|signed by|"
        "electronically signed|electronically signed by|dictated by|reported by|radiologist"
    ),
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split("|")}
_PROJECTION_WORDS = re.compile(r"\b(?:views?|radiographs?|portable|frontal|pa|ap|x ray)\b|^chest$")
_NOTHING = {"", "none", "nan", "na", "null", "nil", "notavailable", "notapplicable", "noneavailable"}
_LONGEST_HEADER = 60
_HEADER_END = re.compile(r":|$", re.MULTILINE)
_CLAUSE_END = re.compile(r"[\n:]|[.!?](?=\s|[A-Z][A-Za-z])")
_CAPITALS_AT_END = re.compile(r"\b[A-Z][A-Z/&() ]*$")
_BANNER = re.compile(r"^[^\S\n]*FINAL REPORT\b", re.MULTILINE)
_PROSE = re.compile(r"[a-z]|\.(?:\s|$)")


def stated(text: str) -> str:
    """The text, or "" if it only says that there is none, as `None.`, `NaN` and `___` do."""
    return "" if len(text) < 40 and "".join(filter(str.isalpha, text.lower())) in _NOTHING else text


def split_sections(text: str, untitled_findings: bool = True) -> Report:
    """Only a known header ends a section, so that `LUNGS:` stays within the Findings.

    With `untitled_findings`, text that precedes every header is the Findings of a report with no such header.
    """
    # Provisional readings and addenda stand above this banner.
    text = _BANNER.split(tidy(text))[-1]
    headers: list[tuple[int, int, _Kind]] = []
    for start, end, kind in _headers(text):
        # Under the Findings or the Impression, "LATERAL VIEW:" is a subheading.
        if kind is not _Kind.PROJECTION or not headers or headers[-1][2] in (_Kind.OTHER, _Kind.PROJECTION):
            headers.append((start, end, kind))
    starts = [*(start for start, _, _ in headers), len(text)]
    bodies: dict[_Kind, list[str]] = {kind: [] for kind in _Kind}
    for (_, end, kind), stop in zip(headers, starts[1:], strict=True):
        if body := text[end:stop].strip().lstrip("*").strip():
            bodies[kind].append(body)
    joined = {kind: "\n\n".join(parts) for kind, parts in bodies.items()}
    findings = joined[_Kind.FINDINGS] or joined[_Kind.COMBINED] or joined[_Kind.PROJECTION]
    opening = text[: starts[0]].strip()
    if untitled_findings and not findings and (not headers or _reads_as_findings(opening)):
        findings = opening
    return Report(findings, joined[_Kind.IMPRESSION] or joined[_Kind.COMBINED])


def _reads_as_findings(opening: str) -> bool:
    """Tell a description from a title such as "CHEST X-RAY" or "Chest radiograph, two views"."""
    is_title = not opening.endswith(".") and _PROJECTION_WORDS.search(_words(opening))
    return bool(_PROSE.search(opening)) and not (is_title and len(opening) <= _LONGEST_HEADER)


def _headers(text: str) -> Iterator[tuple[int, int, _Kind]]:
    """Each header's start, end and kind: a known name before a colon, or alone on its line."""
    for mark in _HEADER_END.finditer(text):
        stop = mark.start()
        start = max(0, stop - _LONGEST_HEADER)
        for boundary in _CLAUSE_END.finditer(text, start, stop):
            start = boundary.end()
        name = text[start:stop].strip()
        if not name or name.endswith("."):
            continue
        before = text[max(0, start - 8) : start]
        if name[0].islower() and re.search(r"[\w,] ?\n$", before):
            continue  # a wrapped sentence, as in "the following\nfindings:"
        if not mark.group():
            kind = _KINDS.get(_words(name)) if before[-1:] in ("", "\n") else None
        elif (kind := _kind(name)) is None and (capitals := _CAPITALS_AT_END.search(text, start, stop)):
            # The sentence before the header has lost its full stop.
            start, kind = capitals.start(), _KINDS.get(_words(capitals.group()))
        if kind is not None:
            yield start, mark.end(), kind


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", name.lower().replace("(s)", "").replace("&", " and ")))


@lru_cache(maxsize=4096)
def _kind(name: str) -> _Kind | None:
    words = _words(name)
    if words in _KINDS or not name.isupper():
        return _KINDS.get(words)
    if _PROJECTION_WORDS.search(words):
        return _Kind.PROJECTION
    misspelt = difflib.get_close_matches(words, _KINDS, n=1, cutoff=0.85)
    return _KINDS[misspelt[0]] if misspelt else None
