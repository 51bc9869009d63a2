"""Where a report's headers stand, and what each name means."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

LONGEST_HEADER = 60


class Kind(Enum):
    FINDINGS = auto()
    IMPRESSION = auto()
    COMBINED = auto()
    SUMMARY = auto()  # the Impression, unless there is one: at Stanford it is a code
    PROJECTION = auto()  # "PA AND LATERAL CHEST:", which some radiologists write in place of "FINDINGS:"
    OTHER = auto()
    PART = auto()  # a template's line, such as "LUNGS:" or "Edema:"
    UNKNOWN = auto()  # any other name in capitals that opens a line


@dataclass(frozen=True, slots=True)
class Header:
    start: int
    end: int
    kind: Kind
    exact: bool = True
    """False for a name that merely holds a known one, as "OTHER FINDINGS" does."""


_NAMES = {
    Kind.FINDINGS: "findings|finding|observations|chest findings|imaging findings|interpretation",
    Kind.IMPRESSION: "impression|impressions|conclusion|conclusions|opinion|final impression",
    Kind.SUMMARY: "summary",
    Kind.COMBINED: (
        "findings and impression|findings impression|impression and findings|impression findings|"
        "findings and conclusion|findings conclusion"
    ),
    Kind.OTHER: (
        "examination|exam|type of examination|study|procedure|technique|indication|indications|history|"
        "clinical history|patient history|clinical indication|clinical information|clinical details|"
        "clinical impression|clinical findings|reason for exam|reason for examination|reason for study|"
        "comparison|comparisons|comparison exam|comparison film|comparison study|reference exam|"
        "recommendation|recommendations|notification|addendum|wet read|comment|comments|date|patient|"
        "patient name|signed|signed by|electronically signed|electronically signed by|dictated by|"
        "reported by|radiologist|narrative|end of impression|accession number"
    ),
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split("|")}
_ADMINISTRATIVE = re.compile(
    r"(history|comparison|addendum|indication|technique|recommendation|notification)s?"
)
_EARLIER = "(?:(?:prior|previous|past|relevant|brief|clinical|medical) )"
_IMPRESSION = re.compile(r"(overall|radio\w+|diagnostic|combined|chest|study) impressions?")
_PROJECTION = re.compile(
    r"\b(?:chest|cxr|views?|radiographs?|portable|frontal|pa|ap|x ray|ribs|bone windows?)\b"
)
_PART = re.compile(
    r"\b(?:lung|pulmon|pleur|parenchym|air|lobe|ap[ei][xc]|base|volume|trache|bronch|interstiti|heart|card|"
    r"mediastin|hil[aui]|aort|vascu|vessel|(?:hemi)?diaphragm|costo|cp angle|bon[ey](?! window)|osse|skelet|"
    r"musculo|msk|spine|soft|wall|abdom|neck|breast|lymph|line|tube|catheter|device|support|hardware|foreign|"
    r"pacemaker|ett|ngt|picc|post|surg|effusion|o?edema|pneumo|consolid|atelecta|opacit|infiltr|nodul|mass|"
    r"lesion|fractur|emphysema|fibros|hernia|calcif|granulom|congest|other|misc|additional|incidental|"
    r"(?:right|left)$)"
)
_HEADER_END = re.compile(r":(?!\d\d)|(?<!\d):|$", re.MULTILINE)  # not the colon of 10:30
_CLAUSE_END = re.compile(r"[\n:]|[.!?](?=\s|[A-Z][A-Za-z])")
_CAPITALS_AT_END = re.compile(r"\b[A-Z][A-Z/&() ]*$")


def find_headers(text: str) -> Iterator[Header]:
    """Each name before a colon, and each known name alone on its line."""
    lower_case = False
    for mark in _HEADER_END.finditer(text):
        stop = mark.start()
        start = max(0, stop - LONGEST_HEADER)
        for boundary in _CLAUSE_END.finditer(text, start, stop):
            start = boundary.end()
        name = text[start:stop].strip()
        if not name or name.endswith("."):
            continue
        before = text[max(0, start - 8) : start]
        if name[0].islower() and not lower_case and re.search(r"[\w,] ?\n$", before):
            continue  # a wrapped sentence, as in "the following\nfindings:"
        opens_line, known = before[-1:] in ("", "\n"), _KINDS.get(_words(name))
        if not mark.group():
            kind = known if opens_line else None
        elif not known and (tail := _tail(name)) and (known := _KINDS.get(_words(tail))):
            start, kind = (
                text.rindex(tail, start, stop),
                known,
            )  # the sentence before the header has lost its full stop
        else:
            kind = known or _guess(name, opens_line)
        if kind is not None:
            lower_case = lower_case or (name.islower() and known is not None)
            yield Header(start, mark.end(), kind, known is not None or len(name.split()) == 1)


def _tail(name: str) -> str:
    """What may be a header at the end of a clause, as in "no edema Impression"."""
    capitals = found.group() if (found := _CAPITALS_AT_END.search(name)) else ""
    if _words(capitals) in _KINDS or _IMPRESSION.fullmatch(_words(name)):
        return capitals
    return name[-10:] if name.endswith((" Impression", " IMPRESSION")) else ""


def names_projection(text: str) -> bool:
    return bool(_PROJECTION.search(_words(text).replace("chest", "").replace("ribs", "")))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", name.lower().replace("(s)", "").replace("&", " and ")))


@lru_cache(maxsize=4096)
def _guess(name: str, opens_line: bool) -> Kind | None:
    words = _words(name)
    if _IMPRESSION.fullmatch(words):
        return Kind.IMPRESSION
    if not name.isupper():
        if opens_line and re.fullmatch(rf"{_EARLIER}+{_ADMINISTRATIVE.pattern}", words):
            return Kind.OTHER
        return Kind.PART if opens_line and _PART.search(words) else None
    if misspelt := difflib.get_close_matches(words, _KINDS, n=1, cutoff=0.85):
        return _KINDS[misspelt[0]]
    if opens_line and ("impression" in words or "findings" in words):
        return Kind.IMPRESSION if "impression" in words else Kind.FINDINGS
    if opens_line and _ADMINISTRATIVE.search(words):
        return Kind.OTHER
    if names_projection(name) or (_PROJECTION.search(words) and opens_line and not _PART.search(words)):
        return Kind.PROJECTION
    if not opens_line:
        return Kind.PROJECTION if words == "chest" else None
    return Kind.PART if _PART.search(words) else Kind.UNKNOWN
