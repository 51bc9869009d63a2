"""Other forms of a training sentence: without its side, degree or zone, or for the other side."""

import re
from collections.abc import Iterator

from cxrscribe.generators.common.claims import Aspect, Hierarchy, detail_of, finding_of, with_detail
from cxrscribe.knowledge.modifiers import severity_of, side_of
from cxrscribe.knowledge.words import FUNCTION_WORDS
from cxrscribe.text.prose import as_prose

# Words that only ever modify. "Large" and "borderline" can carry the finding, as in "large lung volumes".
_SIDE = re.compile(
    r"\b(?:(?:left|right|bilateral)(?:[- ]sided)? (?!atri|ventric)|bi(?=bas|apical))(?=\w)", re.I
)
_DEGREE = re.compile(
    r"\b(?:(?:mild|minimal|slight|moderate|marked|severe)(?:ly)?|small(?! lung)|tiny|trace) (?=\w)", re.I
)
_LEANS_ON_THE_WORD = re.compile(r"\b(?:very|only|more|most|to|and|or|than) $|[-/,]\s?$", re.I)
_ARTICLE = re.compile(r"\b(a)n? $", re.I)
_ZONE = re.compile(
    r"(?:(?<=left )|(?<=right ))"
    r"(?:(?:upper|middle|lower) (?:lobe|lung(?: zone)?)|mid ?lung|(?:lung )?(?:base|apex)|basilar|apical)\b",
    re.I,
)
_OTHER = {"left": "right", "right": "left"}
_LEFT_OR_RIGHT = re.compile(r"\b(?:left|right)\b", re.I)


def without(prose: str, start: int, end: int) -> str | None:
    """The sentence less a modifier that stands before its noun. None if the grammar needs the word."""
    before, after = prose[:start], prose[end:]
    following = re.match(r"\w+", after)
    if not following or following[0].lower() in FUNCTION_WORDS or _LEANS_ON_THE_WORD.search(before):
        return None
    return as_prose(_ARTICLE.sub(r"\1n " if after[0] in "aeiou" else r"\1 ", before) + after)


def trimmed(prose: str, claims: set[str]) -> Iterator[tuple[str, set[str]]]:
    """The sentence without its side, its degree or both, each with the claims that are left."""
    for pattern, reading in ((_SIDE, side_of), (_DEGREE, severity_of)):
        said = [value for word in re.findall(r"[a-z]+", prose.lower()) if (value := reading([word]))]
        match = pattern.search(prose)
        if match is None or len(said) != 1:
            continue
        left = {claim for claim in claims if detail_of(claim) != said[0]}
        if left != claims and (shorter := without(prose, *match.span())):
            yield shorter, left
            if pattern is _SIDE:
                yield from trimmed(shorter, left)


def mirrored(prose: str, claims: set[str]) -> Iterator[tuple[str, set[str]]]:
    """The sentence for the other side, if it names one."""
    if len(said := _LEFT_OR_RIGHT.findall(prose)) == 1:
        side = said[0].lower()
        other = {with_detail(finding_of(c), _OTHER[side]) if detail_of(c) == side else c for c in claims}
        if other != claims:
            yield as_prose(_LEFT_OR_RIGHT.sub(_OTHER[side], prose)), other


def unzoned(prose: str, claims: set[str], hierarchy: Hierarchy) -> Iterator[tuple[str, set[str]]]:
    """The sentence with "left lung" for a zone of it, such as "left lower lobe"."""
    wider, zones = _ZONE.subn("lung", prose)
    if zones == 1 and "lung" in map(detail_of, claims):
        yield wider, {claim for claim in claims if hierarchy.aspect(claim) is not Aspect.SITE}
