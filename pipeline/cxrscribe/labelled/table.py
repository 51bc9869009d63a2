"""A label table: the plain layout, NIH's `Data_Entry_2017.csv` or CheXpert's `train.csv`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cxrscribe.corpus.columns import PATIENT_ID, ManifestRow, read_columns, read_rows, read_view
from cxrscribe.corpus.files import FileFinder
from cxrscribe.corpus.requests import Request, requests_of
from cxrscribe.errors import CxrscribeError, some
from cxrscribe.io.tables import column_key
from cxrscribe.knowledge.names import Names
from cxrscribe.knowledge.terminology import Terminology
from cxrscribe.labelled.labels import LIST, Labels, read_labels

_COLUMNS = {
    "patient_id": PATIENT_ID,
    LIST: ("finding labels", "finding label", "label", "diagnoses", "diagnosis", "class name"),
}


@dataclass(frozen=True)
class LabelTable:
    """Its studies in order. A study whose images cannot be found is kept, with its `problems`."""

    path: Path
    studies: list[Request]
    patients: dict[str, str]
    """By study id, for the studies whose patient is known."""
    labels: Labels
    """With a row for each of `studies`."""
    cells: dict[str, dict[str, set[str]]]
    """For each column that was asked for, the values in each study's rows."""


def read_label_table(
    path: Path,
    terminology: Terminology,
    image_root: Path | None = None,
    keep: Sequence[str] = (),
    empty_is_absent: bool = False,
) -> LabelTable:
    """Images are sought under `image_root`, or else beside the table. `keep` names columns to hand on."""
    header = read_columns(path, _COLUMNS)
    others = [written for written, meaning in header.items() if meaning is None]
    keys = {
        column_key(name): own or written for written, own in header.items() for name in (own or "", written)
    }
    if missing := [name for name in keep if not column_key(name) or column_key(name) not in keys]:
        raise CxrscribeError(f"{path} has no column {missing[0]!r}: choose among {some(header, 30)}.")
    kept, names = {name: keys[column_key(name)] for name in keep}, Names(terminology)
    rows = read_rows(path, {**_COLUMNS, **dict.fromkeys(others, ())})
    studies = requests_of(path, rows, FileFinder((image_root or path.parent).absolute()))

    sound = [row for row in rows if not row.fault]
    candidates = [column for column in others if column not in kept.values() or names.label(column)]
    labels = read_labels(sound, candidates, names, empty_is_absent)
    if labels.values.empty:
        seen = f" (unknown names: {some(name[:30] for name in labels.unknown)})" if labels.unknown else ""
        raise CxrscribeError(
            f"{path} names no finding{seen}: give a column `labels` with names such as Mass|Effusion, "
            "or a column of 1 and 0 for each finding."
        )
    labels.values = labels.values.reindex([study.study_id for study in studies], fill_value=0)
    cells: dict[str, dict[str, set[str]]] = {name: defaultdict(set) for name in kept}
    for name, column in kept.items():
        for row in sound:
            if cell := row.value(column):
                cells[name][row.study_id].add(str(read_view(cell) or cell) if column == "view" else cell)
    return LabelTable(path, studies, _patients(sound), labels, cells)


def _patients(rows: Sequence[ManifestRow]) -> dict[str, str]:
    patients: dict[str, str] = {}
    for row in rows:
        if (patient := row.cells.get("patient_id")) and patients.setdefault(row.study_id, patient) != patient:
            raise CxrscribeError(
                f"{row.origin}: study {row.study_id} belongs to patients {patients[row.study_id]} and "
                f"{patient}: give each study an id of its own."
            )
    return patients
