"""Write the HTML report: one file that needs no server and no network."""

import json
from collections.abc import Callable

from cxrscribe.config.base import read_yaml
from cxrscribe.config.similarity import PartitionParams
from cxrscribe.evaluation.results import Json
from cxrscribe.io.artifacts import fingerprint, read_table, write_text
from cxrscribe.knowledge.methods import made_by
from cxrscribe.report import corpus, galleries, page, results, similarity, studies, terms
from cxrscribe.runtime.progress import note, track
from cxrscribe.workspace import artifacts, paths
from cxrscribe.workspace.extractor import load_extractor, load_labeller
from cxrscribe.workspace.known import reused, stamp

_SHARED = (
    "ingest",
    "images",
    "cohort",
    "preprocess",
    "terms",
    "similarity",
    "embed",
    "partition",
    "features",
)


def run() -> None:
    scores, outputs = artifacts.load_results(), artifacts.load_outputs()
    data, sentences = artifacts.load_corpus(), artifacts.load_galleries()
    near, tokens = artifacts.load_neighbourhood(), artifacts.load_adapted_tokens()
    unlinked = read_table(paths.TERMS / "unlinked.parquet")
    partition = made_by(paths.PARTITION)
    partition["params"] = partition["params"] or paths.section("partition", PartitionParams)
    topical = {name: own for name, own in outputs.evidence.items() if any(map(len, own.get("topic", [])))}
    makers = {
        "results": lambda: results.page(scores),
        "corpus": lambda: corpus.page(data, sentences, scores),
        "terms": lambda: terms.page(data, unlinked, load_extractor().unlinked),
        "similarity": lambda: similarity.page(near, data, made_by(paths.SIMILARITY), tokens),
        "galleries": lambda: galleries.page(sentences, partition, data.sentences, topical),
        "studies": lambda: studies.page(data, outputs, load_labeller().extract, scores),
    }
    topics = {name: fingerprint(paths.EVIDENCE / f"{name}.parquet") for name in topical}
    reusable = {"terms": "", "similarity": "", "galleries": str(topics)}
    pages = {
        name: _reused_page(name, make, reusable[name]) if name in reusable else make()
        for name, make in track(makers.items(), "Pages of the report", len(makers))
    }
    write_text(artifacts.REPORT, page.render(data.description, pages))
    note(f"Wrote {artifacts.REPORT} ({artifacts.REPORT.stat().st_size / page.MEGABYTE:.1f} MB).")
    if not data.description["synthetic"]:
        note("It holds patient data: radiographs, reports and ids. Share it only as you may share the data.")


def _reused_page(name: str, make: Callable[[], Json], also: str) -> Json:
    """A page that reads only the shared stages, and what `also` stands for, outlasts most experiments."""
    files = [file for stage in _SHARED for file in sorted((paths.DATA / stage).glob("*")) if file.is_file()]
    sources = [(str(file), file.stat().st_ino, stamp(str(file))) for file in files]
    code = fingerprint(paths.CODE / "inspect.json"), fingerprint(paths.WATCH / "terms.json")
    params = [read_yaml(paths.PARAMS).get(section) for section in ("terms", "partition")]
    return reused(f"page-{name}", [sources, code, params, also], lambda: json.loads(page.encode(make())))
