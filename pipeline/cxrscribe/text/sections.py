"""The Findings and the Impression of a free-text report, found by its section headers."""

import re
from dataclasses import dataclass, replace
from itertools import islice

from cxrscribe.config.data import ReportSection
from cxrscribe.io.charset import tidy
from cxrscribe.text.headers import LONGEST_HEADER, Header, Kind, find_headers, names_projection

_NOTHING = {"", "none", "nan", "na", "null", "nil", "notavailable", "notapplicable", "noneavailable"}
BANNER = re.compile(r"^[^\S\n]*FINAL REPORT\b", re.MULTILINE)
_PROSE = re.compile(r"[a-z]|\.(?:\s|$)")
PARAGRAPH = re.compile(r"\n\s*\n")
_DESCRIBING = (Kind.FINDINGS, Kind.COMBINED, Kind.PROJECTION)
_CONCLUDING = (Kind.IMPRESSION, Kind.COMBINED, Kind.SUMMARY)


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


def stated(text: str) -> str:
    """The text, or "" if it only says that there is none, as `None.`, `NaN` and `___` do."""
    return "" if "".join(islice(filter(str.isalpha, text), 20)).lower() in _NOTHING else text


def split_sections(text: str, mimic: bool = False) -> Report:
    """Line breaks are kept. Text above every header is the Findings of a report with no such header.

    With `mimic`, MIT-LCP/mimic-cxr's conventions hold: that text is a title, the last section of a name
    counts, and a report with neither section has its closing paragraphs for both.
    """
    # Provisional readings and addenda stand above this banner.
    *above, text = BANNER.split(tidy(text))
    headers = section_headers(text, mimic)
    starts = [*(header.start for header in headers), len(text)]
    bodies: dict[Kind, list[str]] = {}
    for header, stop in zip(headers, starts[1:], strict=True):
        bodies.setdefault(header.kind, []).append(text[header.end : stop].lstrip("*").strip())

    def section(kinds: tuple[Kind, ...]) -> str:
        parts = next(filter(None, (list(filter(None, bodies.get(kind, []))) for kind in kinds)), [])
        return "\n\n".join(filter(stated, parts[-1:] if mimic else parts))

    findings, opening = section(_DESCRIBING), text[: starts[0]].strip()
    if not (findings or mimic or Kind.FINDINGS in bodies) and (not headers or _is_prose(opening)):
        findings = stated(opening)
    report = Report(findings, section(_CONCLUDING))
    if (mimic or above) and report == Report() and not bodies.keys() & {Kind.FINDINGS, *_CONCLUDING}:
        last = text[headers[-1].end :].strip() if headers else text
        rest = PARAGRAPH.split(last, maxsplit=1)[1:] or [last if not headers and not last.isupper() else ""]
        return Report(*[stated(rest[0].strip())] * 2)
    return report


def _is_prose(opening: str) -> bool:
    """Tell a description from a title such as "CHEST X-RAY" or "Chest radiograph, two views"."""
    is_title = not opening.endswith(".") and (names_projection(opening) or opening.lower() == "chest")
    return bool(_PROSE.search(opening)) and not (is_title and len(opening) <= LONGEST_HEADER)


def section_headers(text: str, mimic: bool) -> list[Header]:
    """The headers that open a section. The others are subheadings, and stay in its text."""
    found = list(find_headers(text))
    templated = any(header.kind is Kind.PART for header in found)
    kept: list[Header] = []
    for before, header, after in zip([None, *found], found, [*found[1:], None], strict=False):
        current, kind = kept[-1].kind if kept else None, header.kind
        so_far = text[kept[-1].end if kept else 0 : header.start]
        if kind is Kind.PART:
            # A template goes on after a line such as "Technique: AP".
            resumes = current is Kind.OTHER and [h.kind for h in kept if h.kind is not Kind.OTHER][-1:]
            if resumes == [Kind.FINDINGS]:
                kept.append(Header(header.start, header.start, Kind.FINDINGS))
            continue
        if kind is Kind.PROJECTION:
            opens = _opens_projection(current, so_far, mimic)
        elif kind is Kind.UNKNOWN:
            # Beside "LUNGS:", or as a section's first line, a name that we do not know is a template's too.
            in_template = templated and any(
                h and h.kind in (Kind.PART, Kind.UNKNOWN) for h in (before, after)
            )
            is_first = not so_far.strip() and current in (Kind.FINDINGS, *_CONCLUDING)
            opens = not (in_template or is_first) and (current is not None or mimic)
            header = replace(header, kind=Kind.OTHER)
        elif kind is Kind.OTHER and mimic and current in (Kind.FINDINGS, *_CONCLUDING):
            opens = text[header.start : header.end].isupper()
        else:
            # "OTHER FINDINGS:" is a subheading wherever the study is being described.
            describing = current in _DESCRIBING or (
                current is None and not mimic and _is_prose(so_far.strip())
            )
            opens = header.exact or not (kind is Kind.FINDINGS and describing)
        if opens:
            kept.append(header)
    return kept


def _opens_projection(current: Kind | None, so_far: str, mimic: bool) -> bool:
    if current is Kind.OTHER:  # unless it is that section's own value, as in "EXAMINATION: CHEST: TWO VIEWS"
        return "\n" in so_far.lstrip() or so_far.count("\n") > 1 or so_far.rstrip().endswith(".")
    if current is None:
        return mimic or not _is_prose(so_far.strip())
    # Under text that describes the study, "LATERAL VIEW:" is a subheading.
    return mimic and current in _DESCRIBING and not so_far.strip() and "\n" in so_far
