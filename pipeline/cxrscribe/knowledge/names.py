"""The concept that a label's name stands for. Only whole names count, so nothing is guessed from a part."""

from cxrscribe.knowledge.linking.spelling import phrase_key, singular
from cxrscribe.knowledge.term import Kind
from cxrscribe.knowledge.terminology import Concept, Terminology

NORMAL = "normal_study"
_NORMAL_NAMES = ("no finding", "normal", "no abnormality")
_LUNG = "lung_abnormality"
_LONGEST = 100


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, singular(phrase_key(name.replace("_", " ")))))


class Names:
    """Ids, synonyms, codes, abbreviations and CheXpert's classes, whatever their case, number and spacing."""

    def __init__(self, terminology: Terminology) -> None:
        self.terminology = terminology
        # The first to claim a name keeps it, so a class goes to its widest concept.
        claims = [
            *((name, NORMAL) for name in _NORMAL_NAMES),
            *((concept.id, concept.id) for concept in terminology),
            *((name, c.id) for c in terminology for name in (*c.synonyms, c.chexpert, c.code) if name),
            *((f"pulmonary {c.id}", c.id) for c in terminology if _LUNG in terminology.lineage(c.id)),
        ]
        self._ids = {_key(name): concept for name, concept in reversed(claims)}

    def concept(self, name: str) -> Concept | None:
        """MeSH's inverted names, such as `Hernia, Hiatal`, are read too."""
        if len(name) > _LONGEST:
            return None
        found = self._ids.get(_key(" ".join(reversed(name.split(",")))))
        return self.terminology[found] if found else None

    def label(self, name: str) -> str | None:
        """The id of a finding or device, or `NORMAL`. Anatomy is no label."""
        found = self.concept(name)
        return (
            found.id if found and (found.kind in (Kind.FINDING, Kind.DEVICE) or found.id == NORMAL) else None
        )
