"""The Galleries page: the training sentences as a table and as maps, and the generators' topics."""

import hashlib
from collections.abc import Mapping
from itertools import starmap

import numpy as np
import pandas as pd

from cxrscribe.evaluation.results import Json
from cxrscribe.report.page import sampling, shuffled, within
from cxrscribe.report.similarity import plane
from cxrscribe.report.sources import Galleries
from cxrscribe.report.studies import optional

_SENTENCES, _MEGABYTES = 15_000, 4
_SOURCES = 300
_MAPPED = 4000
_ALWAYS = 500
_TOPICS, _TOPIC_MEGABYTES = 1500, 0.35
_HOW = f"the {_ALWAYS} most frequent and the rest drawn at random"


def _id(text: str) -> str:
    """What stands for a sentence in the address: the same in every run, and none of its words."""
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def _topics(evidence: pd.DataFrame, texts: Mapping[str, str], part: int) -> Json:
    """`texts` are the normalised sentences by their prose. The limits are shared by `part` generators."""
    known = evidence[evidence["topic"].map(len) > 0]
    order = shuffled(len(known))
    said = (
        (optional(query), optional(rare), prose, _id(texts.get(prose, prose)))
        for query, rare, prose in known.iloc[order][["query", "rare", "text"]].itertuples(index=False)
    )
    rows = within(said, _TOPICS // part, _TOPIC_MEGABYTES / part)
    vectors = known["topic"].iloc[order[: len(rows)]]
    return {
        "rows": rows,
        "places": plane(np.stack(list(vectors))).round(2).tolist() if rows else [],
        "sampling": sampling(len(rows), len(evidence), "sentences written", "from the first studies"),
    }


def page(galleries: Galleries, method: Json, said: pd.DataFrame, topical: dict[str, pd.DataFrame]) -> Json:
    """`said` holds the training reports' sentences, and `topical` each generator's evidence that has topics.

    `places` are those of the first `rows`.
    """
    table = galleries.sentences
    order = shuffled(len(table), np.argsort(-table["frequency"].to_numpy(), kind="stable")[:_ALWAYS].tolist())
    columns = table.iloc[order][["text", "prose", "frequency", "cluster", "distance", "gallery"]]
    columns = columns.astype({"distance": float}).round({"distance": 3})
    said = said.drop_duplicates(["study_id", "text"])
    holders, studies = said.groupby("text").indices, said["study_id"].to_numpy()

    def entry(text: str, *facts: object) -> tuple:
        return *facts, sorted(studies[holders[text]])[:_SOURCES], len(holders[text]), _id(text)

    listed = starmap(entry, columns.itertuples(index=False))
    rows = within(listed, _SENTENCES, _MEGABYTES)
    texts = dict(zip(table["prose"], table["text"], strict=True))
    mapped = order[: min(_MAPPED, len(rows))]
    return {
        "counts": {name: (table["gallery"] == name).sum() for name in ("common", "rare")},
        "clusters": len(galleries.centres),
        "method": method,
        "rows": rows,
        "sampling": sampling(len(rows), len(table), "sentences", _HOW),
        "places": plane(galleries.vectors[mapped]).round(2).tolist(),
        "map_sampling": sampling(len(mapped), len(table), "sentences", _HOW),
        "topics": {name: _topics(own, texts, len(topical)) for name, own in topical.items()},
    }
