"""Reads predictions and references: any table, R2Gen's `annotation.json` and ReXrank's JSON."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import pandas as pd

from cxrscribe.config.data import ReportSection
from cxrscribe.corpus.columns import STUDY_ID, split_list
from cxrscribe.corpus.model import parse_split
from cxrscribe.errors import CxrscribeError, some
from cxrscribe.evaluation.inputs.by_id import Report, Reports
from cxrscribe.io.charset import decode
from cxrscribe.io.table_formats import read_content
from cxrscribe.io.tables import read_user_table
from cxrscribe.text import sections

MAX_REPORT_CHARACTERS = 50_000

_COLUMNS = {
    "study_id": list(STUDY_ID),
    "image_id": ["dicom_id"],
    "prediction": ["model_prediction", "pred", "predicted", "generated", "generated_report", "hypothesis"],
    "reference": ["ref", "reference_report", "ground_truth", "gt", "target"],
    "report": ["text", "report_text", "caption", "reports"],
    "findings": ["section_findings"],
    "impression": ["section_impression"],
    "patient_id": ["subject_id", "patient"],
    "mesh": ["mesh_codes", "mesh_terms"],
    "split": [],
}
_HEADED = re.compile(r"(?i)\s*(findings|impression)\s*:")


class Role(StrEnum):
    """One file may hold both texts, each in a column of this name."""

    PREDICTION = "prediction"
    REFERENCE = "reference"


def split_name(spelling: str) -> str:
    return str(parse_split(spelling) or spelling.strip().lower())


@dataclass(frozen=True)
class ReportFile:
    path: Path
    splits: dict[str, list[Report]]
    """A file that states no split has the one key ""."""

    def resolve(self, split: str | None) -> str:
        """The split that is meant. Unless told, that is the file's only one, or else `test`."""
        if "" in self.splits or (split is None and len(self.splits) == 1):
            return next(iter(self.splits))
        if (name := split_name(split or "test")) not in self.splits:
            raise CxrscribeError(f"{self.path} has no split {name}: choose among {some(self.splits)}.")
        return name

    def choose(self, split: str | None) -> Reports:
        name = self.resolve(split)
        counts = Counter(row.id for row in self.splits[name])
        if repeated := [study for study, count in counts.items() if count > 1]:
            raise CxrscribeError(f"{self.path} has more than one row for {some(repeated)}: keep one of each.")
        return Reports(self.path, self.splits[name])


def read_report_file(path: Path, role: Role, section: ReportSection = "findings") -> ReportFile:
    """`section` applies where a file keeps Findings and Impression apart."""
    table = _read_keyed_json(path)
    if table is None:
        table = read_user_table(path, _COLUMNS, required=())
    if table.empty:
        raise CxrscribeError(f"{path} holds no reports: give it a row per study.")
    ids, studies = _ids(path, table)
    texts = _texts(path, table, role, section)
    rest = table.reindex(columns=["patient_id", "mesh", "split"], fill_value="").itertuples(name=None)
    coded = any(table.get("mesh", ()))
    splits: dict[str, list[Report]] = {}
    for name, study, text, (row, patient, mesh, split) in zip(ids, studies, texts, rest, strict=True):
        if not name:
            raise CxrscribeError(f"{path}, row {row}: the id is empty: fill it in, or remove the row.")
        if len(text) > MAX_REPORT_CHARACTERS:
            raise CxrscribeError(
                f"{path}: the report of {name} has over {MAX_REPORT_CHARACTERS:,} characters: shorten it."
            )
        codes = tuple(split_list(mesh)) if coded else None
        splits.setdefault(split_name(split), []).append(Report(name, text, patient, codes, study))
    if "" in splits and len(splits) > 1:
        raise CxrscribeError(f"{path} gives no split for {some(r.id for r in splits[''])}: fill it in.")
    return ReportFile(path, splits)


def _ids(path: Path, table: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Each row's id, and its study's where the rows are images."""
    names = [name for name in ("image_id", "study_id") if name in table]
    if not names:
        raise CxrscribeError(f"{path} has no column study_id: name the columns in the first row.")
    return list(table[names[0]]), list(table["study_id"]) if len(names) == 2 else [""] * len(table)


def _texts(path: Path, table: pd.DataFrame, role: Role, section: ReportSection) -> list[str]:
    has_parts = all(
        part in table for part in (["findings", "impression"] if section == "both" else [section])
    )
    # ReXrank's `reports` is both sections joined, under headers: the sections beside it are what is scored.
    headed = "report" in table and all(map(_HEADED.match, table["report"]))
    if role in table or ("report" in table and not (has_parts and headed)):
        texts = list(table[role if role in table else "report"])
        if role is Role.PREDICTION and has_parts:
            return [_section_of(text, section) for text in texts]
        return texts
    if has_parts:
        parts = table.reindex(columns=["findings", "impression"], fill_value="")
        return [sections.Report(*row).text(section) for row in parts.itertuples(index=False)]
    raise CxrscribeError(f"{path} has no column report: name the columns in the first row.")


def _section_of(prediction: str, section: ReportSection) -> str:
    """ReXrank's models write `Findings: … Impression: …`, or just the section that was asked for."""
    if not _HEADED.match(prediction):
        return prediction
    return sections.split_sections(prediction).text(section)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _read_keyed_json(path: Path) -> pd.DataFrame | None:
    """A JSON object keyed by split (R2Gen) or by id (ReXrank), as a table. None for any other file."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(content := dict(pairs)) < len(pairs):
            repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
            raise CxrscribeError(f"{path} has more than one entry for {some(repeated)}: keep one of each.")
        return content

    raw = read_content(path)
    head = decode(raw[:4096]).lstrip()
    if re.match(r"(```|//|#).*\n\s*\{", head):
        raise CxrscribeError(f"{path} has a comment or code fence around its JSON: remove it.")
    if not head.startswith("{"):
        return None
    try:
        content = json.loads(
            decode(raw),
            object_pairs_hook=without_repeats,
            parse_int=str,
            parse_constant=lambda _: None,
            strict=False,
        )
    except (ValueError, RecursionError):
        return None  # JSON Lines, or damage that the table reader will locate
    spellings = {name: [_plain(alias) for alias in (name, *aliases)] for name, aliases in _COLUMNS.items()}
    if any(_plain(key) in spellings["study_id"] + spellings["image_id"] for key in content):
        return None  # JSON Lines of one row
    records = pd.DataFrame([r for key, value in content.items() for r in _records(key, value)], dtype=object)
    if {"id", "study_id"} <= set(records.columns):  # R2Gen's MIMIC file
        records = records.assign(image_id=records["id"])
    given = {_plain(name): name for name in records.columns}
    columns = {}
    for name, aliases in spellings.items():
        if present := [given[alias] for alias in aliases if alias in given]:
            columns[name] = [_cell(path, value, listed=name == "mesh") for value in records[present[0]]]
    return pd.DataFrame(columns, index=records.index + 1, dtype=str)


def _records(key: str, value: object) -> list[dict[str, Any]]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [{**item, "split": key} for item in value]
    return [{**value, "id": key} if isinstance(value, dict) else {"id": key, "report": value}]


def _cell(path: Path, value: object, listed: bool) -> str:
    """pycocoevalcap's users keep each text in a list of one."""
    items = value if isinstance(value, list) else [value]
    if (len(items) > 1 and not listed) or any(isinstance(item, list | dict) for item in items):
        raise CxrscribeError(f"{path} has {json.dumps(value)[:40]} where one text belongs: give one.")
    text = ";".join(str(item).strip() for item in items if not pd.isna(item))
    return text.encode(errors="replace").decode()  # JSON can escape half a character
