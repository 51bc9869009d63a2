"""The part of the chest that a finding lies in, or that a normal statement speaks of."""

from collections.abc import Iterable
from enum import Enum, auto


class Organ(Enum):
    """In the order of a report that begins with the heart."""

    HEART = auto()
    MEDIASTINUM = auto()
    VESSELS = auto()
    LUNGS = auto()
    PLEURA = auto()
    DIAPHRAGM = auto()
    BONES = auto()
    SOFT_TISSUES = auto()
    ABDOMEN = auto()


_HEADS = {
    Organ.HEART: "cardiac_abnormality normal_heart borderline_heart_size normal_cardiomediastinum",
    Organ.MEDIASTINUM: "mediastinal_abnormality aortic_abnormality normal_cardiomediastinum"
    " normal_mediastinum normal_hila normal_aorta normal_trachea",
    Organ.VESSELS: "pulmonary_vascular_abnormality normal_vasculature",
    Organ.LUNGS: "lung_abnormality normal_lungs",
    Organ.PLEURA: "pleural_abnormality normal_pleura",
    Organ.DIAPHRAGM: "diaphragmatic_abnormality normal_diaphragm",
    Organ.BONES: "bone_abnormality normal_bones",
    Organ.SOFT_TISSUES: "soft_tissue_abnormality normal_soft_tissues",
    Organ.ABDOMEN: "abdominal_abnormality normal_abdomen",
}
_ORGANS: dict[str, frozenset[Organ]] = {
    head: frozenset(organ for organ, own in _HEADS.items() if head in own.split())
    for heads in _HEADS.values()
    for head in heads.split()
} | {
    "cardiopulmonary_abnormality": frozenset({Organ.HEART, Organ.VESSELS, Organ.LUNGS, Organ.PLEURA}),
    "normal_study": frozenset(Organ),
    "otherwise_normal": frozenset(),
}


def organs_of(lineage: Iterable[str]) -> frozenset[Organ]:
    """From a concept and its ancestors, nearest first. Devices and incidental findings have none."""
    return next((_ORGANS[concept] for concept in lineage if concept in _ORGANS), frozenset())
