"""What `evaluate` and `compare` share: the references and the scorer, as the workspace holds them."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from cxrscribe.config.compute import ComputeParams
from cxrscribe.config.evaluate import EvaluateParams, Protocol
from cxrscribe.data.reports import Report, Reports, join
from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.inputs import Role, read_report_file
from cxrscribe.evaluation.labellers.rules import Reader, Reading
from cxrscribe.evaluation.outside import ScoreTables
from cxrscribe.evaluation.results import Json, Result, headline
from cxrscribe.evaluation.scorer import Entry, Scorer
from cxrscribe.evaluation.training_reports import RareSentences, Training
from cxrscribe.generators.core.description import read_description
from cxrscribe.io.artifacts import fingerprint, read_json, read_table, write_json, write_table, write_text
from cxrscribe.knowledge.methods import made_by
from cxrscribe.runtime.code import Sources
from cxrscribe.workspace import paths
from cxrscribe.workspace.extractor import load_labeller
from cxrscribe.workspace.known import recall, reused

SCORED_SPLITS = ("test", "val")


def outside_file(split: str, system: str) -> Path:
    """The studies of a system that `compare` scored. `urllib.parse.unquote` gives its name from the stem."""
    stem = re.sub(r'[%/\\:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", system)
    return paths.COMPARE / "studies" / split / f"{stem}.parquet"


def _references(split: str) -> Reports:
    """`ingest` has cut their sections."""
    return read_report_file(paths.REFERENCES / f"{split}.csv", Role.REFERENCE, section=None).choose(None)


def load_references(split: str) -> Reports:
    """One split's references with their patients and codes."""
    references = _references(split)
    samples = read_table(paths.COHORT / "samples.parquet", ["sample_id", "study_id", "patient_id"])
    studies = read_table(paths.INGEST / "studies.parquet")  # formats 1 and 2 have no position
    studies = studies.reindex(columns=["study_id", "mesh", "position"], fill_value=0)
    known = samples.merge(studies, on="study_id").set_index("sample_id").loc[references.ids].itertuples(False)
    rows = [
        Report(row.id, row.text, patient, None if mesh is None else tuple(mesh), study, position)
        for row, (study, patient, mesh, position) in zip(references.rows, known, strict=True)
    ]
    return Reports(references.origin, rows)


def load_entry(folder: Path, generator: str, split: str) -> Entry:
    """What a generator wrote into that folder, from its own images and from shuffled ones."""
    references, section = load_references(split), read_json(paths.INGEST / "corpus.json")["section"]
    files = (paths.split_file(folder, generator, split, suffix) for suffix in (".csv", ".shuffled.csv"))
    own, shuffled = (
        join(read_report_file(f, Role.PREDICTION, section).choose(None), references) for f in files
    )
    trained, additions = paths.TRAINED / generator, paths.WATCH / "additions" / f"{generator}.json"
    uses_context = trained.exists() and read_description(trained)["uses_context"]
    described = read_json(additions) if additions.exists() else {}
    return Entry(own, references, shuffled, uses_context, **described)


def write_result(result: Result, folder: Path, generator: str, split: str, brief: Path) -> None:
    write_table(paths.split_file(folder, generator, split, ".parquet"), result.studies)
    write_json(paths.split_file(folder, generator, split, ".json"), result.detail)
    write_text(brief, json.dumps(headline(result.detail), indent=2) + "\n")  # DVC would show a format key


def load_scorer(params: EvaluateParams, splits: Sequence[str] = SCORED_SPLITS) -> Scorer:
    if params.protocol is Protocol.TRANSQ and "position" not in read_table(paths.INGEST / "studies.parquet"):
        raise CxrscribeError(
            "The protocol transq needs the order of the data set, which an earlier release's ingest did not "
            "keep: run `dvc repro -f ingest`."
        )
    located = params.model_dump(context=lambda _, name: str(paths.user_path(name)))
    params = EvaluateParams.model_validate(located)
    reports = _references("train").texts
    mimic = read_json(paths.INGEST / "corpus.json")["name"] == "mimic-cxr"
    training = Training(reports, _rare(reports), mimic)
    outside = ScoreTables(params.scores, [(Path(name), None) for name in params.scores.tables])
    accelerator = paths.section("compute", ComputeParams).accelerator
    return Scorer(params, _reader(reports, splits), training, outside, accelerator=accelerator)


def _reader(training_reports: list[str], splits: Sequence[str]) -> Reader:
    """It has read these splits' references. All systems share them, so the workspace remembers the result."""
    extractor, stored = load_labeller(), TypeAdapter(dict[str, Reading])
    labeller = Sources(recall("code")).describe([__name__]), fingerprint(paths.WATCH / "evaluate.json")

    def read(split: str) -> Json:
        own = Reader(extractor)
        if split == "train":
            own.finding_shares(training_reports)  # reads only the sample that scoring uses
        else:
            own.label(_references(split))
        return stored.dump_python(own.known, mode="json")

    reader = Reader(extractor)
    for split in ("train", *splits):
        sources = labeller, fingerprint(paths.REFERENCES / f"{split}.csv")
        reader.known |= stored.validate_python(reused(f"readings-{split}", sources, partial(read, split)))
    return reader


def _rare(training_reports: list[str]) -> RareSentences:
    gallery = paths.PARTITION / "rare.parquet"
    if not gallery.exists():
        return RareSentences.by_count(training_reports)
    rows = read_table(gallery, ["text", "whole"])
    method = made_by(paths.PARTITION)
    definition = "in the rare gallery" + ("" if method["built_in"] else f" of {method['name']}")
    return RareSentences(definition, frozenset(rows["text"]), frozenset(rows["text"][rows["whole"]]))
