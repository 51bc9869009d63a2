"""Doubtful forms of a sentence, in the words that the corpus uses for doubt."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cxrscribe.knowledge.words import REPORTING, VERBS, any_of
from cxrscribe.text.prose import as_prose

# "Probable" and "likely" are left out, since a hedged finding is less likely than not.
_ADJECTIVES, _MODALS = ("possible", "questionable", "equivocal"), ("may", "might", "could")
_VERB, _SEEN = re.compile(any_of(VERBS), re.I), any_of(REPORTING)
_COPULA = re.compile(rf"\b(?:is|are|appears?)(?P<seen> {_SEEN})?(?=[ .])", re.I)
# Without a verb, "lungs hyperexpanded" and "effusion present" are still clauses, and take no adjective.
_CLAUSE = re.compile(
    rf"^(?:the|an?) |{_SEEN}|\w (?:\w+ed|low|tortuous|prominent)(?: (?:in|at|on)\b|\.$)", re.I
)


@dataclass(frozen=True)
class Hedges:
    adjective: str
    modal: str

    @classmethod
    def of(cls, doubtful_sentences: Iterable[str]) -> "Hedges":
        """The commonest of each kind, or the first if the corpus has none."""
        words = " ".join(doubtful_sentences).lower().split()
        return cls(max(_ADJECTIVES, key=words.count), max(_MODALS, key=words.count))

    def hedged(self, prose: str) -> str | None:
        """None if the sentence's grammar allows no safe change."""
        verbs = _VERB.findall(prose)
        if len(verbs) == 1 and (copula := _COPULA.search(prose)):
            verb = f"{self.modal} be{' present' if copula['seen'] else ''}"
            return prose[: copula.start()] + verb + prose[copula.end() :]
        if verbs or _CLAUSE.search(prose):
            return None
        return as_prose(f"{self.adjective} {prose if prose[1].isupper() else prose[0].lower() + prose[1:]}")
