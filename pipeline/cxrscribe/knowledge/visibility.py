"""The views on which a term can be seen."""

import re

from cxrscribe.imaging.views import View
from cxrscribe.knowledge.terminology import FRONTAL_VIEWS, Concept

_NAMED = {
    "posteroanterior": (View.PA, View.FRONTAL),
    "anteroposterior": (View.AP, View.FRONTAL),
    "frontal": FRONTAL_VIEWS,
    "lateral": (View.LATERAL,),
}
_NAME = f"(?:{'|'.join(_NAMED)})"
_CUE = re.compile(
    rf"(?P<denied>\bnot (?:\w+ ){{1,3}}on (?:the )?)?"
    rf"\b(?P<names>{_NAME}(?:(?:,? and |,? or |, |/| ){_NAME})*)"
    r"(?: (?:chest )?(?:views?|projections?|radiographs?|films?|images?|x rays?|exam\w*|study)\b"
    r"|(?:(?<=on the lateral)|(?<=on the frontal))(?=[.,;]| (?:there|is|only)\b))"
)


def cued_views(text: str) -> tuple[View, ...]:
    """The views that a sentence singles out. Naming both a frontal and the lateral singles out none."""
    names = [
        name for cue in _CUE.finditer(text) if not cue["denied"] for name in re.findall(_NAME, cue["names"])
    ]
    views = {view for name in names for view in _NAMED[name]}
    return () if {View.FRONTAL, View.LATERAL} <= views else tuple(view for view in View if view in views)


def usual_views(concept: Concept, site: Concept | None) -> tuple[View, ...]:
    """Where both the finding and its anatomy are seen. If they disagree, the anatomy decides."""
    if site is None:
        return concept.views
    return tuple(view for view in concept.views if view in site.views) or site.views
