"""`score` and the pipeline, given the same data."""

import shutil

import pandas as pd
import pytest

from cxrscribe.config.evaluate import EvaluateParams
from cxrscribe.evaluation.labellers.rules import Reader
from cxrscribe.io.artifacts import read_json
from cxrscribe.stages.shared.scoring import load_scorer
from cxrscribe.workspace.extractor import load_labeller
from tests.cli.test_score import run as score
from tests.pipeline import tiny


@pytest.mark.parametrize(("generators", "lacks"), [(["blind", "nearest"], []), (["nearest"], ["codes"])])
def test_score_and_the_pipeline_give_the_same_verdict(
    copy, settings, studies, generators, lacks, monkeypatch
):
    root = shutil.copytree(settings["data"]["root"], copy.with_name("corpus"))
    if not lacks:
        table = pd.read_csv(root / "manifest.csv", dtype=str)
        codes = {f"{study.number:03}": ";".join(study.mesh) for study in studies}
        table.assign(mesh=table["study_id"].map(codes)).to_csv(root / "manifest.csv", index=False)
    outside = {"R2Gen (ours) 1/2": "data/references/test.csv"}
    values = settings | {
        "data": {"root": str(root)},
        "generators": generators,
        "blind": {},
        "compare": {"outside": outside},
    }
    tiny.write_params(copy, values | {"evaluate": {"meteor": False, "metrics": ["rexrank_bleu"]}})
    refit = ["train blind", "generate blind"] if "blind" in generators else []
    tiny.run(copy, "source", "ingest", *refit, *(f"evaluate {name}" for name in generators), "compare")
    pipeline = read_json(copy / "data/compare/results.json")["test"]

    monkeypatch.chdir(copy)
    files = "data/predictions/nearest.csv", *(f"{name}={path}" for name, path in outside.items())
    result = score(*files, root, "--metric", "rexrank_bleu", "--no-meteor", "--json")
    assert result["lacks"] == lacks and result["systems"].keys() == pipeline.keys()
    assert pipeline["R2Gen (ours) 1/2"]["verdict"] == "better than blind" != pipeline["nearest"]["verdict"]
    for name, system in result["systems"].items():
        for part in ("verdict", "remarks", "key_scores", "clinical"):
            assert system[part] == pipeline[name][part], (name, part)
        assert system["image_reliance"]["drop"] == pipeline[name]["image_reliance"]["drop"]


def test_the_references_are_labelled_again_after_a_change_of_the_extension(copy, settings, monkeypatch):
    monkeypatch.chdir(copy)
    file, text = "data/references/test.csv", "Cor bovinum. No effusion."
    pd.read_csv(file, dtype=str).assign(report=text).to_csv(file, index=False)

    def remembered():
        tiny.run(copy, "source")
        return load_scorer(EvaluateParams(meteor=False)).reader.known[text]

    assert remembered() == remembered() == Reader(load_labeller()).read(text)
    assert remembered().findings == []
    (copy / "extension.csv").write_text("concept,synonyms\ncardiomegaly,cor bovinum\n")
    tiny.write_params(copy, tiny.merged(settings, {"terms": {"extension": "extension.csv"}}))
    assert remembered().findings == ["cardiomegaly"]
