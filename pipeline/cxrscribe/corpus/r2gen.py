"""R2Gen's `annotation.json`: `{"train": [...], "val": [...], "test": [...]}`, for IU X-ray or MIMIC-CXR."""

import json
from dataclasses import dataclass
from pathlib import Path

from cxrscribe.corpus.model import parse_split
from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.io.charset import decode, tidy
from cxrscribe.io.table_formats import read_content

LAYOUT = "R2Gen annotation.json"


@dataclass(frozen=True, slots=True)
class Entry:
    """A study of IU X-ray, or one image of MIMIC-CXR, which alone has `study_id` and `subject_id`."""

    origin: str
    id: str
    split: str
    report: str
    image_paths: list[str]
    study_id: str
    subject_id: str


def read_annotation(path: Path) -> list[Entry]:
    try:
        content = json.loads(decode(read_content(path)), parse_int=str)
    except (ValueError, RecursionError) as error:
        raise CxrscribeError(f"{path} is not valid JSON ({first_line(error)}): copy it again.") from None
    if not isinstance(content, dict) or not any(map(parse_split, content)):
        raise CxrscribeError(f"{path} must hold the lists train, val and test, as R2Gen's file does.")
    entries = []
    for split, records in content.items():
        if not isinstance(records, list):
            continue  # a version or a remark
        for number, record in enumerate(records, 1):
            where = f"{split} entry {number}"
            if not isinstance(record, dict) or not record.get("id") or "report" not in record:
                raise CxrscribeError(f"{path}, {where}: every entry needs an id and a report.")
            paths = record.get("image_path") or []
            entries.append(
                Entry(
                    origin=f"{path.name}, {where}",
                    id=tidy(str(record["id"])),
                    split=split,
                    report=tidy(record["report"]) if isinstance(record["report"], str) else "",
                    image_paths=[str(item) for item in paths] if isinstance(paths, list) else [str(paths)],
                    study_id=tidy(str(record.get("study_id") or "")),
                    subject_id=tidy(str(record.get("subject_id") or "")),
                )
            )
    return entries
