"""Write the similarity of terms, and what is needed for that of radiographs."""

import numpy as np
import pandas as pd

from cxrscribe.config.similarity import SimilarityParams
from cxrscribe.io.artifacts import create_array, read_table, write_array, write_table
from cxrscribe.knowledge import similarity
from cxrscribe.knowledge.concept_table import from_table
from cxrscribe.knowledge.conflicts import Standing
from cxrscribe.knowledge.term import Assertion, is_seen_in, statement
from cxrscribe.knowledge.term_similarity import Statement, term_matrix
from cxrscribe.runtime.progress import note
from cxrscribe.workspace import paths

_BLOCK_ROWS = 2048


def _incidence(terms: pd.DataFrame, images: pd.DataFrame) -> pd.DataFrame:
    """A row for each radiograph and statement of its report, and whether its view shows that statement."""
    parts = [pd.DataFrame({"radiograph": [], "statement": [], "in_view": []})]
    for view, group in images.assign(radiograph=np.arange(len(images))).groupby("view"):
        seen = terms[["study_id", "statement"]].assign(
            in_view=[is_seen_in(v, str(view)) for v in terms["views"]]
        )
        parts.append(group[["study_id", "radiograph"]].merge(seen, on="study_id").drop(columns="study_id"))
    pairs = pd.concat(parts).astype({"radiograph": np.int32, "statement": np.int32, "in_view": bool})
    return pairs.groupby(["radiograph", "statement"], as_index=False).max()


def _write_dense(count: int) -> None:
    radiographs = similarity.RadiographSimilarity.load(paths.SIMILARITY)
    everything = np.arange(count)
    with create_array(paths.SIMILARITY / similarity.DENSE, (count, count), np.float16) as dense:
        for start in range(0, count, _BLOCK_ROWS):
            rows = everything[start : start + _BLOCK_ROWS]
            dense[rows] = radiographs.block(rows, everything)


def run() -> None:
    params = paths.section("similarity", SimilarityParams)
    terminology = from_table(read_table(paths.TERMS / "concepts.parquet"))
    images = read_table(paths.IMAGES / "index.parquet", ["image_id", "study_id", "view"])
    terms = read_table(
        paths.TERMS / "terms.parquet", ["study_id", "concept", "assertion", "views", "standing"]
    )
    terms = terms[terms["standing"] == Standing.KEPT]
    groups = terms.groupby(["concept", "assertion"])
    terms = terms.assign(statement=groups.ngroup(), views=[tuple(views) for views in terms["views"]])
    statements = [Statement(terminology[concept], Assertion(said)) for concept, said in groups.size().index]

    folder = paths.SIMILARITY
    table = pd.DataFrame(
        [(statement(s.concept.id, s.assertion), s.concept.cui, s.weight(params)) for s in statements],
        columns=["statement", "cui", "weight"],
    )
    write_table(folder / similarity.STATEMENTS, table)
    write_array(folder / similarity.TERM_MATRIX, term_matrix(terminology, statements))
    write_table(folder / similarity.RADIOGRAPHS, images)
    write_table(folder / similarity.INCIDENCE, _incidence(terms, images))
    if 0 < len(images) <= params.dense_limit:
        _write_dense(len(images))
    note(f"similarity: {len(statements):,} distinct statements over {len(images):,} radiographs.")
