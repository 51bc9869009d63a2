"""Scores files that come from anywhere, with the controls and audits that they allow."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from cxrscribe.config.data import ReportSection
from cxrscribe.config.evaluate import EvaluateParams
from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.comparison import BLIND, Comparison
from cxrscribe.evaluation.inputs.by_id import Reports, in_unit_of, join, study_key
from cxrscribe.evaluation.inputs.files import ReportFile, Role, read_report_file
from cxrscribe.evaluation.inputs.leaks import LeakAudit
from cxrscribe.evaluation.inputs.training import RareSentences, Training
from cxrscribe.evaluation.labellers.base import Labeller
from cxrscribe.evaluation.labellers.outside import LabelTables
from cxrscribe.evaluation.labellers.own import Reader
from cxrscribe.evaluation.results import Entry, Json, blind_entry, evaluate
from cxrscribe.evaluation.scorer import Scorer, choose_labeller
from cxrscribe.evaluation.tables import presentation
from cxrscribe.evaluation.tables.document import Remarks, terminal
from cxrscribe.knowledge.extractor import Extractor

OURS, OTHER = "this system", "the other"
# A file does not name its data set. IU X-ray has under 8,000 images, and MIMIC-CXR 377,110.
_MIMIC_TRAINING_REPORTS = 50_000


@dataclass(frozen=True)
class ScoreRequest:
    predictions: Path
    references: Path
    against: Path | None = None
    train: Path | None = None
    split: str | None = None
    section: ReportSection = "findings"


@dataclass(frozen=True)
class Outcome:
    request: ScoreRequest
    split: str
    comparison: Comparison
    audit: LeakAudit | None
    references: Reports

    def as_json(self) -> Json:
        """The system's own scores at the top level, and what it was held against beside them."""
        content = dict(self.comparison.results[OURS].detail)
        content |= {"split": self.split or None, "verdict": self.comparison.verdict(OURS)}
        for key, name in (("blind", BLIND), ("against", OTHER)):
            if result := self.comparison.results.get(name):
                gaps = self.comparison.differences(OURS, name)
                content[key] = {
                    "scores": {score: estimate.value for score, estimate in result.scores.items()},
                    "differences": {score: asdict(gap) for score, gap in gaps.items()},
                }
        content["leaks"] = self.audit and asdict(self.audit)
        content["remarks"] = self.comparison.remarks(OURS) + presentation.cautions(self.comparison)
        content["remarks"] += self.references.remarks()
        content["left_out"] = len(self.references.left_out)
        return content

    def as_text(self) -> str:
        request, shared = self.request, self.comparison.any_detail
        files = f"This system is {request.predictions}"
        files += f", and the other is {request.against}." if request.against else "."
        split = f", split {self.split}" if self.split else ""
        setting = f"{shared['studies']:,} references from {request.references}{split}"
        audit = self.audit.remarks() if self.audit else ["Not done: give the training reports by --train."]
        return terminal(
            [
                Remarks([files, f"{setting}; protocol {shared['protocol']}.", *self.references.remarks()]),
                *presentation.scores(self.comparison, remarks=[presentation.STAND_IN]),
                presentation.method(self.comparison),
                *presentation.diagnostics(self.comparison),
                *presentation.leaks(self.comparison, audit),
            ]
        )


def score_files(request: ScoreRequest, params: EvaluateParams) -> Outcome:
    paths = {OURS: request.predictions} | ({OTHER: request.against} if request.against else {})
    systems = {
        name: read_report_file(path, Role.PREDICTION, request.section).choose(request.split)
        for name, path in paths.items()
    }
    file = read_report_file(request.references, Role.REFERENCE, request.section)
    split = file.resolve(request.split)
    references = in_unit_of(file.choose(split), systems[OURS])
    _refuse_another_split(systems[OURS], file, split)
    entries = {name: Entry(join(reports, references), references) for name, reports in systems.items()}
    train = _training_reports(request, file, split)

    reader = Reader(Extractor())
    labeller: Labeller
    if params.labels:
        files = [request.predictions, request.references, *filter(None, [request.against])]
        labeller = LabelTables([Path(name) for name in params.labels], files)
    else:
        labeller = choose_labeller(params.labeller, Path(params.labeller).expanduser(), reader)
    training = None
    if train:
        texts = train.texts
        mimic = len(texts) >= _MIMIC_TRAINING_REPORTS
        training = Training(texts, reader.finding_shares(texts), RareSentences.by_count(texts), mimic)
    scorer = Scorer(params, reader, labeller, training)
    entries[BLIND] = blind_entry(references, scorer)
    comparison = Comparison(dict(zip(entries, evaluate(list(entries.values()), scorer), strict=True)))
    return Outcome(request, split, comparison, _audit(train, references) if train else None, references)


def _refuse_another_split(predictions: Reports, file: ReportFile, split: str) -> None:
    wanted = set(map(study_key, predictions.ids))
    holders = [
        name
        for name, rows in file.splits.items()
        if any(study_key(row.id) in wanted or study_key(row.study) in wanted for row in rows)
    ]
    if holders and split not in holders:
        raise CxrscribeError(
            f"{predictions.origin} holds studies of split {holders[0]} of {file.path}, and none of {split}: "
            f"give --split {holders[0]}."
        )


def _training_reports(request: ScoreRequest, file: ReportFile, split: str) -> Reports | None:
    if request.train:
        return read_report_file(request.train, Role.REFERENCE, request.section).choose("train")
    return file.choose("train") if "train" in file.splits and split != "train" else None


def _audit(train: Reports, references: Reports) -> LeakAudit:
    known = all(row.patient for row in (*train.rows, *references.rows))
    rows = [
        (row.patient if known else row.study or row.id, split)
        for split, reports in (("train", train), ("scored", references))
        for row in reports.rows
    ]
    return LeakAudit.of(pd.DataFrame(rows, columns=["patient_id", "split"]), None, known)
