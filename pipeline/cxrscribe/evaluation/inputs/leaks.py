"""Leaks between splits, which raise a score without any skill."""

from dataclasses import dataclass

import pandas as pd

from cxrscribe.errors import some


def _across_splits(table: pd.DataFrame, key: str) -> pd.DataFrame:
    return table[table.groupby(key)["split"].transform("nunique") > 1]


@dataclass(frozen=True)
class LeakAudit:
    has_patient_ids: bool
    patients: list[str]
    """Those in more than one split."""
    images: list[list[str]] | None
    """Groups of identical images that span splits. None if there were no images to check."""

    @classmethod
    def of(cls, studies: pd.DataFrame, images: pd.DataFrame | None, has_patient_ids: bool) -> "LeakAudit":
        """`studies` has patient_id and split, and `images` has image_id, digest and split."""
        groups = None
        if images is not None:
            twins = _across_splits(images, "digest").groupby("digest")["image_id"]
            groups = sorted(sorted(ids) for _, ids in twins)
        return cls(has_patient_ids, sorted(set(_across_splits(studies, "patient_id")["patient_id"])), groups)

    def remarks(self) -> list[str]:
        who = "patients" if self.has_patient_ids else "studies"
        said = [
            f"LEAK: {who} in more than one split: {some(self.patients)}."
            if self.patients
            else f"No {who} lie in more than one split."
        ]
        if not self.has_patient_ids:
            said.append(
                "There are no patient ids, so each study stands for a patient: one person's studies in two "
                "splits would go unnoticed, and the intervals may be too narrow."
            )
        if self.images:
            said.append(
                f"LEAK: identical images in more than one split: {some(map(' = '.join, self.images))}."
            )
        elif self.images is not None:
            said.append("No identical images lie in more than one split.")
        return said
