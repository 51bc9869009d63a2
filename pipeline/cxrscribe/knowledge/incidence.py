"""From the extracted terms to the tables from which radiographs are compared."""

import numpy as np
import pandas as pd

from cxrscribe.config.similarity import SimilarityParams
from cxrscribe.knowledge.concept_table import from_table
from cxrscribe.knowledge.conflicts import Standing
from cxrscribe.knowledge.term import Assertion, is_seen_in, statement
from cxrscribe.knowledge.term_similarity import Statement, term_matrix


def similarity_tables(
    terms: pd.DataFrame, concepts: pd.DataFrame, images: pd.DataFrame, params: SimilarityParams
) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The distinct statements, their similarity in pairs, and which radiograph has which."""
    terminology, terms = from_table(concepts), terms[terms["standing"] == Standing.KEPT]
    groups = terms.groupby(["concept", "assertion"])
    terms = terms.assign(statement=groups.ngroup(), views=[tuple(views) for views in terms["views"]])
    statements = [Statement(terminology[concept], Assertion(said)) for concept, said in groups.size().index]
    table = pd.DataFrame(
        [(statement(s.concept.id, s.assertion), s.concept.cui, s.weight(params)) for s in statements],
        columns=["statement", "cui", "weight"],
    )
    return table, term_matrix(terminology, statements), _incidence(terms, images)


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
