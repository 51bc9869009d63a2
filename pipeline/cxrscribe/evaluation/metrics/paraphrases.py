"""Cuts Meteor's paraphrase table down to the entries that can match a given set of texts.

Loading all five million entries takes Meteor far longer than scoring a test set does.
"""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
from platformdirs import user_cache_path

from cxrscribe.evaluation.metrics.java import packaged

_LONGEST_PHRASE = 7


def _parse(source: Path) -> pa.Table:
    """An entry is three lines: a probability, which Meteor never uses, a phrase and its paraphrase."""
    lines = pyarrow.csv.read_csv(
        source,
        pyarrow.csv.ReadOptions(column_names=["line"], use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\x01", quote_char=False, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types={"line": pa.string()}, check_utf8=False),
    ).column(0)
    place = np.tile(np.arange(3, dtype=np.int8), len(lines) // 3)
    return pa.table({"phrase": lines.filter(place == 1), "paraphrase": lines.filter(place == 2)})


def _table() -> pa.Table:
    """The parsed table, from the user's cache if it can be. The cache holds nothing from any report."""
    source = packaged("meteor/data/paraphrase-en.gz")
    cache = user_cache_path("cxrscribe") / f"meteor-paraphrases-{source.stat().st_size}.feather"
    with suppress(OSError, pa.ArrowException):
        return pyarrow.feather.read_table(cache, use_threads=False)
    table = _parse(source)
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        # A folder of its own, because parallel experiments may all be first.
        with tempfile.TemporaryDirectory(dir=cache.parent) as folder:
            partial = Path(folder) / cache.name
            pyarrow.feather.write_feather(table, partial, compression="lz4")
            partial.replace(cache)
    return table


def usable_paraphrases(normalised: Iterable[str]) -> str:
    """In Meteor's format and order, the entries whose two phrases both occur in these normalised texts."""
    occurring: set[str] = set()
    for words in map(str.split, normalised):
        for size in range(1, _LONGEST_PHRASE + 1):
            occurring.update(" ".join(words[start : start + size]) for start in range(len(words) - size + 1))
    table, wanted = _table(), pa.array(list(occurring), pa.string())
    for column in table.column_names:
        table = table.filter(pc.is_in(table[column], wanted))
    return "".join(f"1\n{entry['phrase']}\n{entry['paraphrase']}\n" for entry in table.to_pylist())
