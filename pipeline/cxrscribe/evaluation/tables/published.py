"""Figures quoted from papers. None of them was measured here."""

from dataclasses import dataclass

_TEASER_TABLES = "Tables I and II of the Teaser paper"
_SCORES = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "chexpert14_f1")


@dataclass(frozen=True)
class Setting:
    """What was scored. Figures compare only where all of this agrees."""

    data: str
    split_source: str
    section: str
    unit: str


@dataclass(frozen=True)
class Quoted:
    rows: dict[str, dict[str, float]]
    remark: str


def _rows(**systems: tuple[float, ...]) -> dict[str, dict[str, float]]:
    return {name: dict(zip(_SCORES, scores, strict=False)) for name, scores in systems.items()}


_IU = Quoted(
    _rows(
        R2Gen=(0.470, 0.304, 0.219, 0.165, 0.187, 0.371),
        Teaser=(0.527, 0.360, 0.260, 0.192, 0.211, 0.417),
    ),
    f"Quoted rows are from {_TEASER_TABLES}, for R2Gen's 590 test studies, and were not measured here. "
    "They compare with the protocols r2gen and r2gen-legacy only.",
)
_MIMIC = Quoted(
    _rows(
        R2Gen=(0.353, 0.218, 0.145, 0.103, 0.142, 0.277, 0.276),
        Teaser=(0.423, 0.257, 0.166, 0.113, 0.170, 0.287, 0.526),
    ),
    f"Quoted rows are from {_TEASER_TABLES}, which counts 3,269 test samples, and were not measured here. "
    "They compare with the protocols r2gen and r2gen-legacy only. Their F1 comes from CheXpert's rule "
    "labeller with an unstated averaging, so it does not compare with another labeller's.",
)
_QUOTED = {
    Setting("iu-xray", "r2gen", "findings", "study"): _IU,
    # Teaser reads one image, yet its paper's counts are those of studies.
    Setting("mimic-cxr", "official", "findings", "study"): _MIMIC,
    Setting("mimic-cxr", "official", "findings", "image"): _MIMIC,
}
_KCLVA = (
    "KCLVA's paper has no row, because it uses a split of its own, apparently with the Impression. Quoted "
    "from its Table 1: BLEU-1 0.511, BLEU-2 0.345, BLEU-3 0.246, BLEU-4 0.173, METEOR 0.432 (probably "
    "NLTK's), ROUGE-L 0.462, CIDEr 0.303."
)


def quoted_for(setting: Setting) -> Quoted:
    """The published test rows that share this setting. Usually there are none."""
    quoted = _QUOTED.get(setting, Quoted({}, ""))
    return Quoted(quoted.rows, f"{quoted.remark} {_KCLVA}".strip()) if setting.data == "iu-xray" else quoted
