"""Which findings Scribe assesses, and which details it can tell: those it predicts on unseen patients."""

from collections.abc import Collection

import numpy as np
from scipy.stats import rankdata

# Dozens of findings are tried, so the lead over chance must be significant at 0.5%, and also of some use.
_STANDARD_ERRORS, _LEAST_AUROC = 2.58, 0.6
# What public label sets name, and so what a reader would take a silent report to have ruled out.
_EXPECTED = """
    pneumothorax pleural_effusion consolidation pneumonia pulmonary_edema atelectasis lung_opacity lung_nodule
    lung_mass cardiomegaly enlarged_cardiomediastinum pulmonary_emphysema pulmonary_fibrosis
    pleural_thickening hiatal_hernia pneumoperitoneum fracture medical_device
"""


def auroc(scores: np.ndarray, labels: np.ndarray) -> float:
    """0.5 where there is one class only."""
    positives, negatives = int(labels.sum()), int((~labels).sum())
    if not (positives and negatives):
        return 0.5
    return float((rankdata(scores)[labels].mean() - (positives + 1) / 2) / negatives)


def beats_chance(scores: np.ndarray, labels: np.ndarray, patients: np.ndarray) -> bool:
    """A Mann-Whitney test, in which a patient counts once however many samples they have."""
    positives, negatives = (max(len(set(patients[side])), 1) for side in (labels, ~labels))
    error = ((positives + negatives + 1) / (12 * positives * negatives)) ** 0.5
    return auroc(scores, labels) >= max(0.5 + _STANDARD_ERRORS * error, _LEAST_AUROC)


def main_gaps(assessed: Collection[str]) -> list[str]:
    """The concepts to name wherever there is no room for all that is not assessed."""
    return [concept for concept in _EXPECTED.split() if concept not in assessed]
