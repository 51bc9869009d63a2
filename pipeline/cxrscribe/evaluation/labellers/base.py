"""What reads CheXpert's classes from a report."""

from enum import IntEnum
from typing import Protocol

import numpy as np

from cxrscribe.evaluation.inputs.by_id import Reports


class Label(IntEnum):
    """Numbered as CheXbert's heads are."""

    BLANK = 0
    POSITIVE = 1
    NEGATIVE = 2
    UNCERTAIN = 3


class Labeller(Protocol):
    name: str

    def label(self, reports: Reports) -> np.ndarray:
        """[reports, 14] `Label` values, in the order of CHEXPERT_CLASSES."""
