"""The Studies page: each sample's images and reference, and what every system made of them."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from enum import StrEnum
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from cxrscribe.data.text.normalise import normalise
from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.labellers.rules import ABNORMAL_KINDS
from cxrscribe.evaluation.metrics.base import COLUMN
from cxrscribe.evaluation.results import Json
from cxrscribe.evaluation.statistics.measures import FAULTS
from cxrscribe.evaluation.training_reports import Band
from cxrscribe.knowledge.labels import IU_FINDINGS, mesh_findings
from cxrscribe.knowledge.term import Assertion, Term, is_seen_in
from cxrscribe.report.page import picture, sample, sampling
from cxrscribe.report.sources import Corpus, Outputs, Results

SCORES = ("bleu4", "rouge_l", "cider")
_TOKEN_KINDS = ("other", "term", "view_term")
_STUDIES, _MEGABYTES = 1500, 18
_WORST = 20
_SIDE, _QUALITY = 256, 72
_SAMPLE_COLUMNS = ["sample_id", "study_id", "split", "images"]
_MARKS = ("hit", "missed", "invented")

Marks = dict[str, tuple[str, bool]]
"""By finding: its mark, and whether the score counts it."""


class Truth(StrEnum):
    """What a report's findings are held against."""

    CODES = "codes"
    REFERENCE = "reference"


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    finding: str
    mark: str
    """hit, invented, denied (though the reference states it) or not_assessed. In the reference: wanted."""
    scored: bool


@dataclass(frozen=True)
class Sentence:
    """A generator's sentence and its evidence. A report that comes with none is one whole `Sentence`."""

    text: str
    spans: list[Span]
    """The scored findings that it asserts or suspects."""
    other_spans: list[Span]
    probability: float | None = None
    rare: bool | None = None
    query: int | None = None
    concepts: list[dict[str, Any]] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    attention: np.ndarray | None = None
    """[2, grid, grid]: frontal, then lateral."""
    hedged: bool = False
    convention: bool = False
    originals: dict[str, str] = field(default_factory=dict)
    """For each source that lacks this very sentence, its closest one."""


@dataclass(frozen=True)
class Written:
    system: str
    text: str
    hit: list[str]
    missed: list[str]
    invented: list[str]
    scores: dict[str, float]
    faults: list[str]
    sentences: list[Sentence]
    unscored: dict[str, list[str]]
    """hit, missed and invented, against the reference's text, among what the score does not count."""


@dataclass(frozen=True)
class Radiograph:
    image_id: str
    view: str
    warning: str | None


@dataclass(frozen=True)
class Study:
    sample_id: str
    study_id: str
    split: str
    images: list[Radiograph]
    reference: Sentence
    codes: list[str] | None
    findings_from: Truth
    findings: list[str]
    unscored: list[str]
    """What the reference states besides: findings that are not scored, or that its codes lack."""
    reports: list[Written]
    """Empty for a training sample."""
    token_weights: dict[str, list[tuple[str, str, float]]]
    """By view: the normalised reference in runs of (text, kind of token, KCLVA's weight)."""


def optional(value: Any) -> Any:
    return None if pd.isna(value) else value


def _rounded(probability: Any) -> float | None:
    return optional(probability) and round(probability, 4)


def token_runs(
    text: str, terms: Sequence[tuple[int, int, Sequence[str]]], view: str
) -> list[tuple[str, str]]:
    """Cut a text where KCLVA's kind of token changes, given its (start, end, views) terms."""
    kinds = [0] * len(text)
    for start, end, views in sorted(terms, key=lambda term: is_seen_in(term[2], view)):
        kinds[start:end] = [2 if is_seen_in(views, view) else 1] * (end - start)
    runs, at = [], 0
    for kind, run in groupby(kinds):
        runs.append((text[at : (at := at + len(list(run)))], _TOKEN_KINDS[kind]))
    return runs


@dataclass(frozen=True)
class _Marker:
    """Marks texts against one study's reference."""

    truth: Truth
    names: dict[str, str]
    extract: Callable[[str], list[Term]]
    reference: str

    def finding(self, term: Term) -> str:
        return (self.truth is Truth.CODES and term.iu_finding) or self.names.get(term.concept, term.concept)

    def stated(self, text: str) -> list[Term]:
        return [t for t in self.extract(text) if t.kind in ABNORMAL_KINDS and t.assertion != Assertion.ABSENT]

    def findings(self, text: str) -> set[str]:
        return set(map(self.finding, self.stated(text)))

    def marked(self, text: str, marks: Marks, not_assessed: Collection[str] = ()) -> Sentence:
        stated, wanted = self.stated(text), {term.concept for term in self.stated(self.reference)}
        spans: list[Span] = []
        others: list[Span] = []
        for term in self.extract(text):
            place = term.start, term.end, (finding := self.finding(term))
            mark, scored = marks.get(finding, ("", False))
            if term in stated and mark not in ("", "missed"):
                (spans if scored else others).append(Span(*place, mark, scored))
            # "No large effusion" does not deny a small one.
            if mark == "missed" and term.concept in wanted and not (term.severity or term.side):
                others.append(Span(*place, "denied", scored))
            if term.concept in not_assessed:
                others.append(Span(*place, "not_assessed", False))
        return Sentence(text, spans, others)


class Studies:
    """Scored findings are those that `evaluate` counted. `extract` finds their places, and the others."""

    def __init__(self, corpus: Corpus, outputs: Outputs, extract: Callable[[str], list[Term]]) -> None:
        self._corpus, self._extract, self._original = corpus, cache(extract), cache(self._closest)
        self._weights = outputs.token_weights.get("kclva") or next(iter(outputs.token_weights.values()), {})
        self._scored = {
            system: {row["study_id"]: row for row in table.to_dict("records")}
            for system, table in outputs.studies.items()
        }
        self._evidence: dict[tuple[str, str], list[dict]] = {}
        for system, table in outputs.evidence.items():
            for row in table.to_dict("records"):
                self._evidence.setdefault((system, row["study_id"]), []).append(row)

    def __getitem__(self, row: int) -> Study:
        """By row of the samples table."""
        sample_id, study_id, split, rows = self._corpus.samples.iloc[row][_SAMPLE_COLUMNS]
        raw, text, mesh = self._corpus.reports.loc[study_id][["raw", "text", "mesh"]]
        index = self._corpus.images.iloc[rows][["image_id", "view", "warning"]]
        images = [Radiograph(*map(optional, own)) for own in index.to_numpy()]
        codes = None if mesh is None else list(mesh)
        marker = _Marker(
            Truth.REFERENCE if codes is None else Truth.CODES, self._corpus.names, self._extract, raw
        )
        stated = marker.findings(raw)
        findings = stated if codes is None else mesh_findings(codes)
        marks = {name: ("wanted", codes is None or name in IU_FINDINGS) for name in stated}
        return Study(
            sample_id,
            study_id,
            split,
            images,
            marker.marked(raw, marks),
            codes,
            marker.truth,
            sorted(findings),
            sorted(stated - findings),
            [
                self._report(system, scored[sample_id], marker, stated - findings)
                for system, scored in self._scored.items()
                if sample_id in scored
            ],
            self._token_weights(study_id, text, [image.view for image in images]),
        )

    def _report(self, system: str, row: dict[Any, Any], marker: _Marker, besides: set[str]) -> Written:
        scored = hit, missed, invented = mark_findings(row, self._corpus.names)
        unscored = _compare(
            marker.findings(row["report"]) - {*hit, *missed} - ({*invented} - besides), besides
        )
        marks = {
            finding: (mark, is_scored)
            for is_scored, groups in ((False, unscored), (True, scored))
            for mark, findings in zip(_MARKS, groups, strict=True)
            for finding in findings
        }
        evidence = self._evidence.get((system, row["study_id"]), [])
        sentences = [self._sentence(system, said, marker, marks) for said in evidence]
        return Written(
            system,
            row["report"],
            *scored,
            _scores(row),
            [fault for fault in FAULTS if row.get(fault)],
            sentences or [marker.marked(row["report"], marks)],
            dict(zip(_MARKS, unscored, strict=True)),
        )

    def _sentence(self, system: str, row: dict[str, Any], marker: _Marker, marks: Marks) -> Sentence:
        query, attention, text = optional(row["query"]), row["attention"], row["text"]
        grid = round((len(attention) / 2) ** 0.5)
        if len(attention) != 2 * grid**2:
            raise CxrscribeError(
                f"{system} gave a sentence {len(attention)} attention weights: give (2, grid, grid), or none."
            )
        concepts = [own | {"probability": _rounded(own["probability"])} for own in row["concepts"]]
        return replace(
            marker.marked(text, marks, [own["concept"] for own in concepts if own["probability"] is None]),
            probability=_rounded(row["probability"]),
            rare=optional(row["rare"]),
            query=None if query is None else int(query),
            concepts=concepts,
            sources=list(row["sources"]),
            attention=attention.reshape(2, grid, grid) if grid else None,
            hedged=bool(row.get("hedged")),
            convention=bool(row.get("convention")),
            originals={source: own for source in row["sources"] if (own := self._original(text, source))},
        )

    def _closest(self, text: str, source: str) -> str | None:
        """The source's sentence that is closest in concepts, then in letters. None if it is the same."""
        said = list(self._corpus.said.get(source, ()))
        if not said or any(own == normalise(text) or raw == text for own, raw in said):
            return None

        def concepts(sentence: str) -> set[tuple[str, bool]]:
            return {(term.concept, term.assertion is Assertion.ABSENT) for term in self._extract(sentence)}

        def likeness(raw: str) -> tuple[int, float]:
            return len(concepts(raw) & concepts(text)), SequenceMatcher(
                None, text.lower(), raw.lower()
            ).ratio()

        return max((raw for _, raw in said), key=likeness)

    def _token_weights(
        self, study_id: str, text: str, views: list[str]
    ) -> dict[str, list[tuple[str, str, float]]]:
        if not self._weights:
            return {}
        terms = self._corpus.terms_of(study_id, "start", "end", "views")
        return {
            view: [(run, kind, round(self._weights[kind], 3)) for run, kind in token_runs(text, terms, view)]
            for view in sorted(set(views))
        }


def _scores(row: dict[str, Any]) -> dict[str, float]:
    """The usual ones and those of `evaluate.metrics`, where this study has them."""
    columns = [*SCORES, *(name for name in row if name.startswith(COLUMN))]
    return {name.removeprefix(COLUMN): round(row[name], 4) for name in columns if pd.notna(row[name])}


def mark_findings(row: dict[Any, Any], names: dict[str, str]) -> tuple[list[str], list[str], list[str]]:
    """Hit, missed and invented, from a row that `evaluate` wrote: against its codes, or its reference."""
    if row["coded_findings"] is not None:
        written, wanted = set(row["predicted_findings"]), set(row["coded_findings"])
    else:
        written = {names.get(concept, concept) for concept in row["predicted_concepts"]}
        wanted = {names.get(concept, concept) for band in Band for concept in row[f"{band}_concepts"]}
    return _compare(written, wanted)


def _compare(written: set[str], wanted: set[str]) -> tuple[list[str], list[str], list[str]]:
    return sorted(written & wanted), sorted(wanted - written), sorted(written - wanted)


def worst_samples(outputs: Outputs, count: int) -> list[str]:
    """The samples in which each system misses and invents most: every system's worst, then its next."""
    ranked = []
    for table in outputs.studies.values():
        errors = [sum(map(len, mark_findings(row, {})[1:])) for row in table.to_dict("records")]
        order = np.argsort(np.negative(errors), kind="stable")[:count]
        ranked += list(enumerate(table["study_id"].iloc[order]))
    return list(dict.fromkeys(name for _, name in sorted(ranked)))


def _compact(sentence: Sentence) -> Json:
    """Without its empty fields, which take megabytes in all. The script puts them back."""
    empty = vars(Sentence("", [], []))
    return {k: v for k, v in vars(sentence).items() if isinstance(v, np.ndarray) or v != empty[k]}


def page(corpus: Corpus, outputs: Outputs, extract: Callable[[str], list[Term]], results: Results) -> Json:
    comparison, studies = results.comparison("test"), Studies(corpus, outputs, extract)
    held_out = corpus.samples[corpus.samples["split"] != "train"]

    def entry(at: int) -> Json:
        pictures = painter.map(
            lambda image: picture(corpus.pixels[image], _SIDE, "webp", _QUALITY), held_out["images"].iloc[at]
        )
        study = studies[held_out.index[at]]
        reports = [vars(own) | {"sentences": list(map(_compact, own.sentences))} for own in study.reports]
        return vars(study) | {"pictures": list(pictures), "reports": reports}

    position = {name: at for at, name in enumerate(held_out["sample_id"])}
    worst = [position[name] for name in worst_samples(outputs, _WORST)]
    with ThreadPoolExecutor() as painter:  # other cores compress a study's pictures while its text is marked
        shown = sample(len(held_out), entry, _STUDIES, _MEGABYTES, worst)
    how = f"each system's {_WORST} worst first and the rest drawn at random"
    return {
        "systems": list(outputs.studies),
        "scores": {name: comparison.titles[name] for name in (*SCORES, *comparison.metrics)},
        "lowestWins": comparison.lowest_wins,
        "studies": list(shown.values()),
        "sampling": sampling(len(shown), len(held_out), "validation and test samples", how),
        "token_weights": outputs.token_weights,
        "empty_sentence": Sentence("", [], []),
        "maps": {system: own["map"] for system, own in outputs.facts.items() if "map" in own},
        "assessment": {
            system: {
                key: [corpus.names.get(c, c) for c in own.get(key, ())]
                for key in ("assessed", "not_assessed")
            }
            for system, own in outputs.facts.items()
            if "not_assessed" in own
        },
    }
