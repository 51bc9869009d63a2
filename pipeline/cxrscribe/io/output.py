"""A table of text, written where a user asks and in the format that its name says."""

import gzip
import io
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from cxrscribe.errors import CxrscribeError
from cxrscribe.io.artifacts import atomic
from cxrscribe.io.tables import csv_text

Encoder = Callable[[pd.DataFrame], bytes]


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Before the work, refuse a name that `write_output` would fail on or that would replace an input."""
    try:
        if path.exists():
            if not path.is_file():
                raise CxrscribeError(f"{path} is a {'folder' if path.is_dir() else 'device'}: name a file.")
            if any(os.path.exists(each) and path.samefile(each) for each in inputs):
                raise CxrscribeError(f"{path} is an input: give the output another name.")
            path.open("r+b").close()  # fails if it is read-only, or open in a spreadsheet on Windows
        _encoder(path)
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}").close()
    except OSError as error:
        cause = "a part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        raise CxrscribeError(f"{path} cannot be written ({cause}): name a file that can.") from None


def write_output(path: Path, table: pd.DataFrame) -> None:
    """A name that says no format gets CSV, and one that ends in `.gz` is compressed."""
    content = _encoder(path)(table)
    with atomic(Path(os.path.realpath(path))) as partial:
        partial.write_bytes(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _encoder(path: Path) -> Encoder:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise CxrscribeError(
            f"{path} names a format that cannot be written: end it in one of {', '.join(_ENCODERS)}."
        )
    return _ENCODERS.get(suffix, _csv)


def _csv(table: pd.DataFrame) -> bytes:
    return csv_text(table).encode()


def _tsv(table: pd.DataFrame) -> bytes:
    return csv_text(table, "\t").encode()


def _json(table: pd.DataFrame) -> bytes:
    return (json.dumps(table.to_dict("records"), indent=2, ensure_ascii=False) + "\n").encode()


def _json_lines(table: pd.DataFrame) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_dict("records")).encode()


def _parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


def _workbook(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, content = Workbook(), io.BytesIO()
    for row, texts in enumerate([table.columns, *table.itertuples(index=False)], 1):
        for column, text in enumerate(texts, 1):
            escaped = ILLEGAL_CHARACTERS_RE.sub(lambda control: f"_x{ord(control[0]):04X}_", text)
            cell = book.active.cell(row, column, escaped)
            cell.data_type, cell.number_format = "s", "@"  # openpyxl takes `=1+1` for a formula
    book.save(content)
    return content.getvalue()


_ENCODERS: dict[str, Encoder] = {
    ".csv": _csv,
    ".tsv": _tsv,
    ".tab": _tsv,
    ".xlsx": _workbook,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
}
_OTHER_FORMATS = frozenset(
    {".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".html", ".xml", ".yaml"}
    | {".feather", ".arrow", ".pkl", ".h5", ".db", ".sqlite", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"}
)
