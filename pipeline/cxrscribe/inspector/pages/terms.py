"""The Terms page: reports with their spans, the concepts in use, and the phrases that have none."""

from collections.abc import Collection

import pandas as pd

from cxrscribe.evaluation.results import Json
from cxrscribe.imaging.views import View
from cxrscribe.inspector.payload import sample, sampling, within
from cxrscribe.inspector.sources import Corpus
from cxrscribe.knowledge.term import Assertion

_REPORTS, _MEGABYTES = 4000, 4
_LISTED, _LIST_MEGABYTES = 3000, 0.3


def _seen_on(views: Collection[str]) -> str:
    frontal = [view for view in views if View(view).is_frontal]
    if View.LATERAL in views:
        return "both" if frontal else View.LATERAL
    return frontal[0] if len(frontal) == 2 else View.FRONTAL  # one projection, and plain `frontal` with it


def _report(corpus: Corpus, study_id: str, split: str, text: str) -> tuple:
    columns = "start", "end", "kind", "assertion", "concept", "cui", "views", "standing", "severity", "side"
    terms = [
        (
            *span,
            corpus.names[concept],
            cui or "",
            _seen_on(views),
            f"{grade or ''} {side or ''}".strip(),
            standing,
        )
        for *span, concept, cui, views, standing, grade, side in corpus.terms_of(study_id, *columns)
    ]
    return study_id, split, text, terms


def _concepts(corpus: Corpus) -> pd.DataFrame:
    counts = corpus.terms.groupby(["concept", "assertion"]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=list(map(str, Assertion)), fill_value=0)
    table = corpus.concepts.loc[counts.index, ["name", "kind", "cui"]].fillna("").join(counts)
    return table.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]


def page(corpus: Corpus, unlinked: pd.DataFrame) -> Json:
    table = corpus.reports.reset_index()[["study_id", "split", "text"]].to_numpy()
    reports = sample(len(table), lambda row: _report(corpus, *table[row]), _REPORTS, _MEGABYTES)
    used = _concepts(corpus)
    concepts = within(used.itertuples(index=False), _LISTED, _LIST_MEGABYTES)
    return {
        "reports": list(reports.values()),
        "sampling": sampling(len(reports), len(corpus.reports), "reports"),
        "mentions": len(corpus.terms),
        "with_cui": corpus.terms["cui"].count(),
        "concepts": concepts,
        "concept_sampling": sampling(len(concepts), len(used), "concepts", "the most frequent"),
        "unlinked": within(unlinked.itertuples(index=False), _LISTED, _LIST_MEGABYTES),
    }
