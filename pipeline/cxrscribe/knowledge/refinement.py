"""What a word means in its phrase: emphysema of the chest wall is not pulmonary emphysema."""

import re

from cxrscribe.knowledge.mention import Mention
from cxrscribe.knowledge.modifiers import qualifiers_of
from cxrscribe.knowledge.phrases import Phrase
from cxrscribe.knowledge.term import Assertion, Kind
from cxrscribe.knowledge.terminology import Concept, Terminology, read_rows

_VAGUE = "cardiopulmonary_abnormality"
_ACUTE = {
    "bone_abnormality": "acute_bone_abnormality",
    **dict.fromkeys(
        (_VAGUE, "lung_abnormality", "pleural_abnormality", "cardiac_abnormality", "mediastinal_abnormality"),
        "acute_cardiopulmonary_abnormality",
    ),
}
_TIP_SITES = frozenset({"great_vessel", "heart", "airway", "stomach"})
_WIRES = re.compile(r"\b(?:wires?|leads?|sutures?)\b")


class Refiner:
    def __init__(self, terminology: Terminology) -> None:
        self._terminology = terminology
        rows = read_rows("sites")
        self._by_site = {(row["finding"], row["anatomy"]): row["concept"] for row in rows}
        self._implied_sites = {row["concept"]: row["anatomy"] for row in reversed(rows)}

    def site(self, concept: Concept, phrase: Phrase) -> Concept | None:
        """The anatomy in the phrase, or else in the concept's own name, as in "rib fracture"."""
        if phrase.site:
            return phrase.site.concept
        implied = self._implied_sites.get(concept.id)
        return self._terminology[implied] if implied else None

    def _stands_for_device(self, others: list[Mention]) -> bool:
        """De-identification often removes a device's name, and leaves "tip in the superior vena cava"."""
        places = {place for other in others for place in self._terminology.lineage(other.concept.id)}
        return bool(places & _TIP_SITES) and all(other.concept.kind is not Kind.DEVICE for other in others)

    def concept(
        self, mention: Mention, phrase: Phrase, assertion: Assertion, text: str, mentions: list[Mention]
    ) -> Concept | None:
        """The concept that the whole phrase names. None where a word such as "findings" states nothing."""
        name = mention.concept.id
        places = self._terminology.lineage(phrase.site.concept.id) if phrase.site else ()
        name = next(filter(None, (self._by_site.get((name, place)) for place in places)), name)
        if name in _ACUTE and "acute" in qualifiers_of(phrase.words):
            name = _ACUTE[name]
        elif name == "fracture" and not phrase.site and _WIRES.search(text):
            name = "broken_wire"
        elif name == "fracture" and text.startswith(("broken", "cracked"), mention.start) and not places:
            return None
        if name == _VAGUE and not phrase.site and assertion is not Assertion.ABSENT:
            return None
        if name == "device_tip" and not self._stands_for_device([m for m in mentions if m is not mention]):
            return None
        return self._terminology[name]
