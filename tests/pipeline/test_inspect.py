"""The stage and the command, on the workspace in which every generator has run."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cxrscribe.cli.main import app
from cxrscribe.errors import CxrscribeError
from cxrscribe.inspection import Workspace, term_pairs
from cxrscribe.io.artifacts import read_table, write_table
from cxrscribe.report import galleries, similarity, terms
from cxrscribe.report.lookup import find_sample
from cxrscribe.report.studies import Studies
from cxrscribe.stages import inspect as stage
from cxrscribe.workspace.artifacts import REPORT, load_corpus, load_outputs

pytestmark = pytest.mark.xdist_group("built")
ROOT = Path(__file__).parents[2]
SYSTEMS = ["blind", "nearest", "teaser", "kclva", "scribe"]


@pytest.fixture(autouse=True)
def inside(inspected, monkeypatch):
    monkeypatch.chdir(inspected)


def ask(*arguments):
    result = CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_another_process_writes_the_same_bytes(inspected, tmp_path):
    folder = shutil.copytree(inspected, tmp_path / "again")
    (folder / REPORT).unlink()
    code = "from cxrscribe.stages.inspect import run; run()"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "holds patient data" in done.stderr
    assert (folder / REPORT).read_bytes() == REPORT.read_bytes()


def test_a_page_is_made_again_only_when_what_it_reads_has_changed(inspected, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inspected, tmp_path / "again"))
    made = []
    for module in (terms, similarity, galleries):
        monkeypatch.setattr(module, "page", lambda *_, name=module: made.append(name) or {"run": len(made)})

    def remade_after(file=None):
        made.clear()
        if file:
            write_table(Path(file), read_table(Path(file)).iloc[:-1])
        stage.run()
        return set(made)

    assert remade_after() == {terms, similarity, galleries}
    first = REPORT.read_bytes()
    assert remade_after() == set() and REPORT.read_bytes() == first
    assert remade_after("data/evidence/scribe.parquet") == set()
    assert remade_after("data/evidence/teaser.parquet") == {galleries}
    assert remade_after("data/terms/terms.parquet") == {terms, similarity, galleries}


def test_git_ignores_the_report(tmp_path):
    shutil.copy(ROOT / ".gitignore", tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert subprocess.run(["git", "check-ignore", "-q", REPORT], cwd=tmp_path).returncode == 0


def test_the_bare_command_opens_the_report(inspected, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr("webbrowser.open", shown.append)
    assert ask().strip() == str(REPORT.resolve()) and shown == [REPORT.resolve().as_uri()]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CxrscribeError, match="dvc repro inspect"):
        ask()


def test_nearest_radiographs_are_those_of_the_cached_matrix():
    index, dense = (
        pd.read_parquet("data/similarity/radiographs.parquet"),
        np.load("data/similarity/radiographs.npy"),
    )
    answers = ask("similarity", "001", "--json")
    own = index["study_id"] == "001"
    assert [answer["image_id"] for answer in answers] == index["image_id"][own].tolist()
    by_study = pd.Series(dense[own.argmax()], dtype=float)[~own].groupby(index["study_id"]).max()
    best = by_study.nlargest(10).tolist()
    assert len({near["study_id"] for near in answers[0]["nearest"]}) == 10
    assert [near["similarity"] for near in answers[0]["nearest"]] == pytest.approx(best, abs=1e-3)
    assert answers[0]["nearest"][0]["image_id"] in ask("similarity", "001")


def test_any_two_studies_are_paired_in_the_terminal_and_in_pandas(inspected, tmp_path, monkeypatch):
    ids = pd.read_parquet("data/similarity/radiographs.parquet")["image_id"]
    dense = pd.DataFrame(np.load("data/similarity/radiographs.npy"), index=ids, columns=ids, dtype=float)
    answers = ask("similarity", "002", "009", "--json")
    values = {(a["first"]["image_id"], a["second"]["image_id"]): a["similarity"] for a in answers}
    assert len(values) == 4 and values == pytest.approx({pair: dense.loc[pair] for pair in values}, abs=1e-3)
    assert f"similarity {answers[0]['similarity']:.3f}" in ask("similarity", "002", "009")
    with pytest.raises(CxrscribeError, match="No image or study is named 'pneumothorax'"):
        ask("similarity", "002", "pneumothorax")

    monkeypatch.chdir(tmp_path)
    shares = term_pairs("002", "009", inspected).groupby(["first_image", "second_image"])["share"].sum()
    assert shares.to_dict() == pytest.approx(values, abs=1e-3)
    with pytest.raises(CxrscribeError, match="missing"):
        term_pairs("002", "009")


def test_the_frames_hold_the_artifacts_from_any_directory(tmp_path, monkeypatch):
    workspace, dense = Workspace(), np.load("data/similarity/radiographs.npy")
    written = pd.read_csv("data/predictions/scribe.val.csv", dtype=str)
    bleu4 = json.loads(Path("metrics/teaser.val.json").read_text())["bleu4"]
    monkeypatch.chdir(tmp_path)

    terms, images = workspace.similarity("terms"), workspace.similarity("radiographs")
    nearest = workspace.neighbours("pneumothorax:absent", 3)
    best = terms["pneumothorax:absent"].nlargest(4).iloc[1:]
    assert nearest.set_index("statement")["similarity"].to_dict() == pytest.approx(best.to_dict(), abs=1e-4)
    nearest = workspace.neighbours("002", 4)
    cells = [images.loc[row.of, row.image_id] for row in nearest.itertuples()]
    assert len(cells) == 8 and cells == pytest.approx(list(nearest["similarity"]), abs=1e-3)
    assert list(images.iloc[0].nlargest(5)) == sorted(dense[0], reverse=True)[:5]

    assert workspace.gallery("rare")["frequency"].max() < workspace.gallery("common")["frequency"].max()
    pd.testing.assert_frame_equal(workspace.predictions("scribe", "val"), written)
    results = workspace.results("val")
    assert list(results.index) == SYSTEMS and results["bleu4"]["teaser"] == pytest.approx(bleu4, abs=1e-4)
    assert results["bleu4"].between(results["bleu4_low"], results["bleu4_high"]).all()


def test_only_the_stages_that_are_read_are_needed(tmp_path, monkeypatch):
    for name in ("ingest", "images", "terms", "similarity"):
        shutil.copytree(f"data/{name}", tmp_path / "data" / name, ignore=lambda *_: ["radiographs.npy"])
    shutil.copy("params.yaml", tmp_path)
    expected, workspace = ask("similarity", "002"), Workspace(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert ask("similarity", "002") == expected
    for message, method, *arguments in [
        ("dvc repro partition`", workspace.gallery, "rare"),
        ("dvc repro generate@teaser`", workspace.predictions, "teaser"),
        ("dvc repro compare`", workspace.results),
        ("dvc repro cohort`", ask, "study", "002"),
        ("raise similarity.dense_limit", workspace.similarity, "radiographs"),
        ("choose among terms, radiographs", workspace.similarity, "images"),
        ("choose among test, val", workspace.results, "train"),
        ("at least one", workspace.neighbours, "002", 0),
        ("is no workspace", Workspace("data").results),
    ]:
        with pytest.raises(CxrscribeError, match=message):
            method(*arguments)


def test_a_term_is_found_by_concept_or_cui():
    (by_statement,) = ask("similarity", "pneumothorax:absent", "--json")
    assert by_statement["name"] == "no pneumothorax"
    assert by_statement in ask("similarity", "C0032326", "--json")
    assert by_statement["nearest"][0]["statement"] in ask("similarity", "Pneumothorax")


def test_the_gallery_answers_for_known_and_new_sentences():
    known = pd.read_parquet("data/partition/common.parquet").iloc[0]
    answer = ask("gallery", known["prose"].upper(), "--json")
    assert (answer["gallery"], answer["frequency"]) == ("common", known["frequency"])
    assert answer["nearest"][0]["text"] == known["prose"]
    new = ask("gallery", "A zebra stands in the mediastinum.", "--count", "3", "--json")
    cosines = [entry["cosine"] for entry in new["nearest"]]
    assert new["gallery"] is None and len(cosines) == 3 and cosines == sorted(cosines, reverse=True)
    assert "In the common gallery" in ask("gallery", known["prose"])


def test_a_study_is_printed_with_its_evidence():
    written = pd.read_csv("data/predictions/teaser.val.csv", dtype=str).iloc[0]
    study = ask("study", written["study_id"], "--json")
    reports = {report["system"]: report for report in study["reports"]}
    assert list(reports) == SYSTEMS and reports["teaser"]["text"] == written["report"]
    assert np.shape(reports["teaser"]["sentences"][0]["attention"]) == (2, 2, 2)
    assert reports["scribe"]["sentences"][0]["concepts"]
    weights = json.loads(Path("data/trained/kclva/generator.json").read_text())["facts"]["token_weights"]
    runs = study["token_weights"][study["images"][0]["view"]]
    assert {weight for _, kind, weight in runs if kind == "view_term"} == {round(weights["view_term"], 3)}
    assert " ".join(written["report"].split()[:2]) in ask("study", written["study_id"])
    assert "No reports" in ask("study", pd.read_csv("data/references/train.csv", dtype=str)["study_id"][0])


def test_attention_of_another_shape_is_refused_by_name():
    corpus, outputs = load_corpus(), load_outputs()
    outputs.evidence["teaser"]["attention"] = outputs.evidence["teaser"]["attention"].map(lambda own: own[:4])
    with pytest.raises(CxrscribeError, match="teaser gave a sentence 4 attention weights"):
        Studies(corpus, outputs, lambda _: [])[find_sample(corpus, "002")]


@pytest.mark.parametrize("command", ["study", "similarity"])
def test_an_unknown_id_gets_examples(command):
    with pytest.raises(CxrscribeError, match=r"is named '07': give an id such as '007'"):
        ask(command, "07")


def test_the_manual_names_every_column_and_its_examples_run():
    manual = (ROOT / "docs" / "artifacts.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example.replace("CXR", "00"), {"np": np, "pd": pd})
    for path in [*Path("data").glob("*/*.parquet"), Path("metrics/studies/scribe.parquet")]:
        name = f"{path.parent.name}/{'M' if path.stem in SYSTEMS else path.stem}.parquet`"
        row = next((line for line in manual.splitlines() if line.startswith("|") and name in line), "")
        assert [column for column in pd.read_parquet(path) if f"`{column}`" not in row] == [], path
