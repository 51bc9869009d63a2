"""`cxrscribe predict`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cxrscribe.errors import CxrscribeError
from cxrscribe.runtime.progress import note, track

if TYPE_CHECKING:
    from cxrscribe.corpus.requests import Request
    from cxrscribe.generators.common.report import Report
    from cxrscribe.prediction.predictor import Predictor


def predict(
    bundle: Annotated[Path, typer.Argument(help="A trained model's folder, such as models/scribe.")],
    images: Annotated[
        list[Path] | None,
        typer.Argument(help="One study's images. A folder, and each subfolder, is a study."),
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(help="A table of study_id, image and optionally view.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write study_id,report to this CSV.")
    ] = None,
    each: Annotated[bool, typer.Option("--each", help="Take each image as a study of its own.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each sentence with its evidence.")] = False,
    accelerator: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the plug-in code that the bundle carries.")
    ] = False,
) -> None:
    """Write reports for radiographs. For research only."""
    if bool(images) == bool(manifest):
        raise CxrscribeError("Give either images or --manifest.")
    if (
        output
        and output.exists()
        and any(p and p.exists() and output.samefile(p) for p in (manifest, *(images or ())))
    ):
        raise CxrscribeError(f"{output} is an input: give -o another name.")
    if output and output.is_dir():
        raise CxrscribeError(f"{output} is a folder: give -o a file name.")
    from cxrscribe import load
    from cxrscribe.corpus.requests import read_requests
    from cxrscribe.prediction.batch import requests_for
    from cxrscribe.prediction.bundle import open_bundle
    from cxrscribe.prediction.studies import read_study

    size = open_bundle(bundle, trust)["image_size"]
    requests = read_requests(manifest) if manifest else requests_for(images or [], each)
    if manifest or output or each or len(requests) > 1:
        _predict_many(load(bundle, accelerator, trust), requests, output, as_json)
        return
    study = read_study(requests[0].images, None, size)
    report = load(bundle, accelerator, trust).write([study])[0]
    for warning in report.warnings:
        note(f"warning: {warning}")
    views = [{"image": str(path), "view": radiograph.view} for path, radiograph in study]
    print(
        json.dumps(_evidence(report) | {"images": views, "warnings": report.warnings}, indent=2)
        if as_json
        else report
    )


def _predict_many(model: "Predictor", requests: "list[Request]", output: Path | None, as_json: bool) -> None:
    """A study without a usable image gets an empty report, and any image left out makes the exit status 1."""
    import tempfile

    import pandas as pd

    from cxrscribe.io.tables import write_csv
    from cxrscribe.prediction.batch import predict_all

    outcomes = []
    for outcome in track(predict_all(model, requests), "Predicting", len(requests)):
        outcomes.append(outcome)
        for kind, messages in (("error", outcome.problems), ("warning", outcome.warnings)):
            for message in messages:
                note(f"{kind}: study {outcome.study_id}: {message}")
    table = pd.DataFrame(
        [(o.study_id, str(o.report or "")) for o in outcomes], columns=["study_id", "report"]
    )
    if output:
        write_csv(output, table)
    if as_json:
        notes = [{"study_id": o.study_id, "warnings": o.warnings, "problems": o.problems} for o in outcomes]
        print(
            json.dumps([own | _evidence(o.report) for own, o in zip(notes, outcomes, strict=True)], indent=2)
        )
    elif not output:
        with tempfile.TemporaryDirectory() as folder:
            write_csv(path := Path(folder) / "reports.csv", table)
            print(path.read_text(encoding="utf-8"), end="")
    if faulty := sum(bool(outcome.problems) for outcome in outcomes):
        written = sum(outcome.report is not None for outcome in outcomes)
        raise CxrscribeError(
            f"{faulty} of {len(outcomes)} studies lost images, as listed above; {written} have a report."
        )


def _evidence(report: "Report | None") -> dict[str, Any]:
    sentences = [asdict(sentence) for sentence in report.sentences] if report else []
    for sentence in sentences:
        del sentence["attention"], sentence["query"], sentence["topic"]
    return {"report": str(report or ""), "sentences": sentences}
