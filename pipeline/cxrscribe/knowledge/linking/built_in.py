"""Linking to the terminology. Its few thousand phrases fit in a dictionary, so it needs no index or spaCy."""

from functools import lru_cache

from cxrscribe.knowledge.linking.linker import Link, longest
from cxrscribe.knowledge.linking.spelling import SHORTEST, WINDOW, phrases_of, singular
from cxrscribe.knowledge.terminology import Concept, Terminology
from cxrscribe.knowledge.words import FUNCTION_WORDS, WORD, word_set

_SKIPPED = word_set("the left right both")
_SAME = {"beneath": "under", "below": "under", "underneath": "under", "within": "in", "gas": "air"}
_FALSE_FRIENDS = (
    "mass effect; side port; proximal port; distal port; respiratory failure; renal failure; kidney failure;"
    " liver failure; hepatic failure; organ failure; hardware failure; lead failure; failure to;"
    " bone density; urinary tract infection; body mass; pleural line; nerve sheath"
)
"""Each holds a concept's name and does not state it."""


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    return _SAME.get(word) or singular(word)


def key(phrase: str) -> str:
    """What a phrase's forms share, whatever its plurals, its spaces, and the articles and sides inside it."""
    words = phrase.split()
    return "".join(_stem(w) for i, w in enumerate(words) if w not in _SKIPPED or i in (0, len(words) - 1))


class TerminologyLinker:
    """Its codes are concept ids."""

    def __init__(self, terminology: Terminology) -> None:
        self._concepts: dict[str, Concept | None] = dict.fromkeys(map(key, _FALSE_FRIENDS.split(";")))
        self.words: set[str] = set()
        for concept in terminology:
            for phrase in phrases_of(concept):
                self._concepts[key(phrase)] = concept
                self.words.update(phrase.split())
        self._openings = {name[:end] for name in self._concepts for end in range(1, len(name) + 1)}

    def link(self, text: str) -> list[Link]:
        """The links in a normalised, lower-case sentence, in order and without overlaps."""
        tokens, links = list(WORD.finditer(text)), []
        for i, first in enumerate(tokens):
            name = ""
            for token in () if first.group() in FUNCTION_WORDS else tokens[i : i + WINDOW + 2]:
                if name and token.group() in _SKIPPED:
                    continue
                if (name := name + _stem(token.group())) not in self._openings:
                    break
                if name in self._concepts and token.end() - first.start() >= SHORTEST:
                    concept = self._concepts[name]
                    about = (concept.id, concept.name, (concept.semantic_type,)) if concept else ("", "", ())
                    links.append(Link(first.start(), token.end(), *about))
        return [link for link in longest(links) if link.code]
