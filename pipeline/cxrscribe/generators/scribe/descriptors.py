"""Keep a sentence on a finding to the words that Scribe's claims answer for."""

import re
from collections import defaultdict

import pandas as pd

from cxrscribe.generators.common.claims import Hierarchy
from cxrscribe.generators.scribe.trimming import without
from cxrscribe.knowledge.modifiers import MODIFIERS, SEVERITY_WORDS, side_of
from cxrscribe.knowledge.organs import organs_of
from cxrscribe.knowledge.statuses import STATUS
from cxrscribe.knowledge.terminology import read_rows
from cxrscribe.knowledge.words import REPORTING, word_set

_NEUTRAL = REPORTING | word_set("there is are appear appears a an the of in at on within change place sided")
_LOST_VERB = re.compile(r"\bthere (?!is|are|appear)", re.I)
_WORD = re.compile(r"[^\s.]+")


def _stems(text: str) -> set[str]:
    return {re.sub(r"ies$", "y", word).removesuffix("s") for word in re.split(r"[ _-]", text.lower())}


class Vocabulary:
    """The words for a term's concept, site, side and degree. Any other says what nothing predicted."""

    def __init__(self, concepts: pd.DataFrame, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._synonyms = dict(zip(concepts["concept"], concepts["synonyms"].map(" ".join), strict=True))
        self._statuses: dict[str, set[str | None]] = defaultdict(set)
        for row in read_rows("patterns"):
            self._statuses[row["concept"]].add(row["status"])
        self._neutral, self._modifiers = _stems(" ".join(_NEUTRAL)), _stems(" ".join(MODIFIERS))

    def plain(self, prose: str, terms: list[dict]) -> str | None:
        """The sentence less modifiers such as "streaky". None if it holds other words that are no claim."""
        allowed = self._neutral.union(*(self._words(prose, term) for term in terms))
        while stray := [word for word in _WORD.finditer(prose) if not _stems(word[0]) <= allowed]:
            if not _stems(stray[-1][0]) <= self._modifiers or not (
                shorter := without(prose, stray[-1].start(), stray[-1].end() + 1)
            ):
                return None
            prose = shorter
        return None if _LOST_VERB.search(prose) else prose

    def _words(self, prose: str, term: dict) -> set[str]:
        concepts = self._hierarchy.chain(term["concept"])
        sites = self._hierarchy.lineage(term["site"]) if pd.notna(term["site"]) else []
        said = re.findall(r"[a-z]+", prose.lower())
        words = [*concepts, *sites, *(self._synonyms[site] for site in sites)]
        words += [organ.name for organ in organs_of(self._hierarchy.lineage(concepts[0]))]
        words += [m[0] for m in STATUS.finditer(prose.lower()) if m.lastgroup in self._statuses[concepts[0]]]
        if pd.notna(term["severity"]):
            words += SEVERITY_WORDS.intersection(said)
        synonyms = _stems(" ".join(self._synonyms[concept] for concept in concepts)) - self._modifiers
        sides = _stems(" ".join(word for word in said if side_of([word]) and word not in ("bases", "apices")))
        known = _stems(" ".join(words)) | synonyms
        return known | sides if pd.notna(term["side"]) else known - sides
