"""The formats of users' tables, each read as numbered rows of text. The content decides, not the name."""

import csv
import gzip
import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.io.charset import decode, is_binary

MAX_TABLE_BYTES = 2**30
HEADER_SEARCH_ROWS = 50
_HEAD_CHARACTERS = 2**16
_SEPARATORS = ",\t;|"

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a separator, or a sheet. The header lies somewhere in `head`."""

    head: list[Row]
    rows: Callable[[], Iterable[Row]]
    sheet: str | None = None

    @classmethod
    def of(cls, rows: list[Row], sheet: str | None = None) -> "Grid":
        return cls(rows[:HEADER_SEARCH_ROWS], lambda: rows, sheet)


def read_content(path: Path) -> bytes:
    """The bytes of a table, unpacked if gzipped. A table past the size limit is refused."""
    if path.is_dir():
        raise CxrscribeError(f"{path} is a folder: name the table's file.")
    if not path.exists():
        raise CxrscribeError(f"{path} does not exist: check the path.")
    _check_size(path, path.stat().st_size)
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_TABLE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(path, error) from None
    _check_size(path, len(content))
    return content


def read_grids(path: Path) -> list[Grid]:
    content = read_content(path)
    if content.startswith(b"PAR1") and b"\x00" in content:
        return [_parquet(path, content)]
    if content.startswith(b"PK\x03\x04"):
        return _sheets(path, content)
    text = decode(content)
    if is_binary(text) or content.startswith(b"\xd0\xcf\x11\xe0"):
        raise CxrscribeError(f"{path} is not a readable table: save it as CSV, xlsx, JSON Lines or Parquet.")
    if text.startswith("```"):  # pasted from a chat or a README
        text = re.sub(r"\A```.*|```\s*\Z", "", text)
    if not text.strip():
        raise CxrscribeError(f"{path} is empty: it needs a header and at least one row.")
    if re.match(r"(?:\s|(?:#|//).*\n)*+(\[\s*)?\{", text):
        return [_json(path, re.sub(r"(?m)^(?:#|//).*", "", text))]
    csv.field_size_limit(MAX_TABLE_BYTES)
    grids = []
    for separator in _SEPARATORS:
        head = csv.reader(io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=separator, skipinitialspace=True)
        numbered = list(islice(enumerate(head, 1), HEADER_SEARCH_ROWS))
        grids.append(Grid(numbered, partial(_delimited, path, text, separator)))
    return grids


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise CxrscribeError(
            f"{path} holds more than {MAX_TABLE_BYTES / 2**30:g} GiB: remove the columns that are not needed."
        )


def _damaged(path: Path, error: Exception) -> CxrscribeError:
    return CxrscribeError(f"{path} is damaged or not a table ({first_line(error)}): save or copy it again.")


def _delimited(path: Path, text: str, separator: str) -> list[Row]:
    """Quoting is strict, because a lenient reader lets one stray quote swallow the rows after it."""
    for attempt in (lambda: text, lambda: re.sub(f'" +(?=[{separator}\n]|$)', '"', text)):
        rows: list[Row] = []
        reader = csv.reader(io.StringIO(attempt()), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in enumerate(reader, 1):
                rows.append(row)
        except csv.Error:
            continue
        return rows
    if separator == "\t":
        # Many programs write TSV with no quoting, so that a quote is just a character.
        plain = [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1)]
        if len({len(cells) for _, cells in plain if any(cells)}) == 1:
            return plain
    raise CxrscribeError(
        f'{path}, row {len(rows) + 1}: a quote is not closed, or text follows it: write a quote as "" '
        "inside a quoted cell."
    )


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ";".join(map(_as_text, value))
    if isinstance(value, bytes):
        return decode(value)
    if isinstance(value, float):
        # Spreadsheets and pandas turn whole-number ids into floats.
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value).replace("\r\n", "\n")


def _records(names: list[str], records: Iterable[tuple[int, dict[str, Any]]]) -> Grid:
    rows = [(number, [_as_text(record.get(name)) for name in names]) for number, record in records]
    return Grid([(0, names)], lambda: rows)


def _parquet(path: Path, content: bytes) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
        return _records(table.column_names, enumerate(table.to_pylist(), 1))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged(path, error) from None


def _json_values(path: Path, text: str) -> Iterator[tuple[int, object]]:
    """Values one after another, each with the line it starts on. The items of a list count from 1."""
    decoder = json.JSONDecoder(parse_int=str, parse_constant=lambda _: None, strict=False)
    start_of_value = re.compile(r"[^\s,]")
    line, counted, position = 1, 0, 0
    while found := start_of_value.search(text, position):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            at, cause = getattr(error, "lineno", line), getattr(error, "msg", "nested too deeply")
            raise CxrscribeError(f"{path}, line {at}: not valid JSON ({cause}): mend that line.") from None
        yield from enumerate(value, 1) if isinstance(value, list) and line == 1 else [(line, value)]


def _json(path: Path, text: str) -> Grid:
    records: list[tuple[int, dict[str, Any]]] = []
    for number, value in _json_values(path, text.lstrip() if text.lstrip().startswith("[") else text):
        if not isinstance(value, dict):
            raise CxrscribeError(f"{path}, row {number}: write each row as one JSON object.")
        # Files joined without a line break put two rows on one line.
        records.append((max(number, records[-1][0] + 1) if records else number, value))
    return _records(list(dict.fromkeys(name for _, record in records for name in record)), records)


def _sheet_cell(cell: Any) -> str:
    text = _as_text(cell.value)
    # The number 7 under the format 000 is the id 007 to whoever looks at the sheet.
    padded = text.isdigit() and cell.data_type == "n" and re.fullmatch("0+", cell.number_format or "")
    return text.zfill(len(cell.number_format)) if padded else text


def _sheets(path: Path, content: bytes) -> list[Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            grids = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state too small a range
                rows = [[_sheet_cell(cell) for cell in row] for row in sheet.iter_rows()]
                grids.append(Grid.of(list(enumerate(rows, 1)), sheet.title))
            return grids
    except CxrscribeError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise _damaged(path, error) from None
