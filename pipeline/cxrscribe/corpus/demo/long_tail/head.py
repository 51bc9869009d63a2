"""The common findings and the normal statements, in model-written templates.

`[a|b]` is a choice, the first being the likeliest. Slots are those of the demo's `phrases`. Every wording of
a finding names the one concept of the terminology under which it is listed.
"""

from dataclasses import dataclass

from cxrscribe.corpus.demo.cases import Finding
from cxrscribe.corpus.demo.phrases import Topic


@dataclass(frozen=True)
class Common:
    share: float
    """Of all studies."""
    topic: Topic
    code: str
    templates: tuple[str, ...]
    phantom: Finding | None = None
    """The demo's finding that draws it."""


_THERE_IS = "[There is|The study shows|The images show]"
_SEEN = "[seen|present|noted|identified|evident]"

BOTH_VIEWS = {
    "cardiomegaly": Common(
        0.16,
        Topic.HEART,
        "Cardiomegaly/{degree}",
        (
            "The [heart|cardiac silhouette|cardiac shadow|heart size] [is|appears] [{degreely} |]enlarged.",
            "[There is|The study shows|The images show|Findings include] "
            "{degree} [cardiomegaly|cardiac enlargement].",
            f"{{degree}} [cardiomegaly|enlargement of the heart] is {_SEEN}.",
        ),
        Finding.CARDIOMEGALY,
    ),
    "pleural_effusion": Common(
        0.14,
        Topic.PLEURA,
        "Pleural Effusion/{side}/{size}",
        (
            f"{_THERE_IS} a {{size}} {{side}} [pleural effusion|effusion].",
            f"A {{size}} {{side}} pleural effusion is {_SEEN}.",
            "A {size} amount of pleural fluid [lies|layers|has collected] on the {side}.",
        ),
        Finding.EFFUSION,
    ),
    "lung_nodule": Common(
        0.14,
        Topic.LUNGS,
        "Nodule/lung/{zone} lobe/{side}",
        (
            "There is a [|round |solitary |well-defined ]nodule in the {side} {zone} [lobe|lung].",
            f"A {{side}} {{zone}} lobe [nodule|pulmonary nodule] is {_SEEN}.",
            "A [round|dense|solitary] nodule [projects over|lies in] the {side} {zone} lung.",
        ),
        Finding.NODULE,
    ),
    "airspace_disease": Common(
        0.14,
        Topic.LUNGS,
        "Airspace Disease/lung/{zone} lobe/{side}",
        (
            "There is [patchy|ill-defined|confluent] airspace [disease|opacity] "
            "in the {side} {zone} [lobe|lung].",
            f"{{side}} {{zone}} lobe airspace [disease|opacity] is {_SEEN}.",
            "[Patchy|Mottled] alveolar opacity [involves|occupies] the {side} {zone} lobe.",
        ),
        Finding.OPACITY,
    ),
    "hyperinflation": Common(
        0.12,
        Topic.LUNGS,
        "Lung/hyperdistention/{degree}",
        (
            "[The|Both] lungs [are|appear] [{degreely} |][hyperinflated|hyperexpanded|overinflated].",
            "[There is|The study shows] {degree} [hyperinflation|hyperexpansion] of [the|both] lungs.",
            f"{{degree}} pulmonary hyperinflation is {_SEEN}.",
        ),
        Finding.HYPERINFLATION,
    ),
}
FRONTAL_ONLY = {
    "scoliosis": Common(
        0.09,
        Topic.BONES,
        "Scoliosis/thoracic vertebrae/{side}/{degree}",
        (
            f"{_THERE_IS} {{degree}} scoliosis[ of the thoracic spine| of the spine|].",
            f"{{degree}} [thoracic |]scoliosis is {_SEEN}.",
            "The [thoracic |]spine [shows|has] a scoliosis, [convex|bowing] to the {side}.",
        ),
        Finding.SCOLIOSIS,
    ),
    "azygos_lobe": Common(
        0.08,
        Topic.LUNGS,
        "Azygos Lobe/right",
        (
            f"An [|incidental |accessory ]azygos [lobe|fissure] is {_SEEN}[| on the right].",
            f"{_THERE_IS} an [|incidental ]azygos [lobe|fissure][|, a normal variant].",
        ),
    ),
    "nipple_shadow": Common(
        0.08,
        Topic.LUNGS,
        "Nipple Shadow/bilateral",
        (
            f"[Bilateral|Symmetric|Paired|Prominent] nipple shadows are {_SEEN}.",
            "[There are|The study shows|The images show] [bilateral|symmetric|paired|prominent] "
            "nipple shadows.",
            "Nipple shadows [project over|overlie] [both lungs|both sides of the chest|the lower chest].",
        ),
    ),
}
LATERAL_ONLY = {
    "kyphosis": Common(
        0.09,
        Topic.BONES,
        "Kyphosis/thoracic vertebrae",
        (
            f"{_THERE_IS} [exaggerated|marked|accentuated|pronounced] [thoracic |]kyphosis.",
            "[Exaggerated|Marked|Accentuated|Pronounced] [thoracic kyphosis|kyphosis of the spine] "
            f"is {_SEEN}.",
        ),
    ),
    "pectus_excavatum": Common(
        0.08,
        Topic.BONES,
        "Pectus Excavatum",
        (
            "[There is|The study shows|The images show|The patient has] "
            "[|marked |deep |pronounced ]pectus excavatum.",
            f"[A|A marked|A deep|A pronounced] pectus [excavatum|deformity] is {_SEEN}.",
        ),
    ),
    "sternal_fracture": Common(
        0.08,
        Topic.BONES,
        "Fractures, Bone/sternum",
        (
            f"{_THERE_IS} a [displaced|depressed|transverse] [sternal fracture|fracture of the sternum].",
            f"A [displaced|depressed|transverse] [sternal fracture|fracture of the sternum] is {_SEEN}.",
        ),
    ),
}
HEAD = BOTH_VIEWS | FRONTAL_ONLY | LATERAL_ONLY


@dataclass(frozen=True)
class Normal:
    chance: float
    """That a report says it, where no finding has its topic."""
    topic: Topic
    templates: tuple[str, ...]


_IS_NORMAL = "[is|appears] [normal|within normal limits|unremarkable]"
_PLEURAL = "pleural effusion or pneumothorax|pneumothorax or pleural effusion"
_ARE_NORMAL = "[are|appear] [normal|within normal limits|unremarkable]"

NORMALS = (
    Normal(
        1,
        Topic.HEART,
        (
            f"[The heart size|Heart size|The cardiac silhouette|The heart|The cardiac contour] {_IS_NORMAL}.",
            "The [heart|cardiac silhouette|cardiac shadow] is [normal in size|not enlarged|of normal size].",
        ),
    ),
    Normal(
        0.5,
        Topic.MEDIASTINUM,
        (
            "[The mediastinal|Mediastinal|The mediastinal and hilar] [contours|outlines|structures] "
            f"{_ARE_NORMAL}.",
            f"The [mediastinum|mediastinal contour|mediastinal silhouette] {_IS_NORMAL}.",
        ),
    ),
    Normal(
        0.8,
        Topic.LUNGS,
        (
            "[The lungs|Both lungs|Lungs|The lung fields] [are|appear] "
            "clear[| bilaterally| throughout| and well aerated].",
        ),
    ),
    Normal(
        0.5,
        Topic.LUNGS,
        (
            f"No [focal |lobar |]consolidation[| or edema| or infiltrate] is {_SEEN}.",
            "There is no [|evidence of |sign of ][focal |lobar |]consolidation[| or edema| or infiltrate].",
        ),
    ),
    Normal(
        1,
        Topic.PLEURA,
        (
            f"There is no [|evidence of |sign of ][{_PLEURAL}|effusion or pneumothorax].",
            f"No [{_PLEURAL}|pleural effusion|pneumothorax] is {_SEEN}.",
        ),
    ),
    Normal(
        0.2,
        Topic.LUNGS,
        (
            f"[The pulmonary|Pulmonary] [vasculature|vascularity] {_IS_NORMAL}.",
            f"[The pulmonary|Pulmonary] [vessels|vascular markings] {_ARE_NORMAL}.",
        ),
    ),
    Normal(
        0.15,
        Topic.PLEURA,
        ("[The|Both] costophrenic [angles|sulci|recesses] [are|appear] [sharp|clear|well defined].",),
    ),
    Normal(
        0.15,
        Topic.MEDIASTINUM,
        (f"[The|Both] [hila|hilar contours|hilar shadows] {_ARE_NORMAL}.",),
    ),
    Normal(
        0.15,
        Topic.DEVICES,
        (f"[The|The visualized|The overlying] [soft tissues|soft tissue planes] {_ARE_NORMAL}.",),
    ),
    Normal(
        0.6,
        Topic.BONES,
        (
            f"[The|The visualized|The imaged] [osseous structures|bones|bony structures] {_ARE_NORMAL}.",
            f"No [acute |][bony|osseous] abnormality is {_SEEN}.",
        ),
    ),
)
