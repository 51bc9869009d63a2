"""The report and the command, on the workspace in which every generator has run."""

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
from cxrscribe.inspector.pages import galleries, similarity, studies, terms
from cxrscribe.workspace.inspection import REPORT
from tests.inspector.browser import PAGES, column, opened, page_data, visit
from tests.pipeline import tiny

pytestmark = pytest.mark.xdist_group("built")
ROOT = Path(__file__).parents[2]
SYSTEMS = ["blind", "nearest", "teaser", "kclva", "scribe"]


@pytest.fixture(scope="module")
def inspected(built, tmp_path_factory):
    folder = shutil.copytree(built, tmp_path_factory.mktemp("inspected") / "workspace")
    tiny.run(folder, "compare", "inspect")
    return folder


@pytest.fixture(autouse=True)
def inside(inspected, monkeypatch):
    monkeypatch.chdir(inspected)


@pytest.fixture(scope="module")
def page(inspected):
    with opened(inspected / REPORT) as page:
        yield page


def ask(*arguments):
    result = CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_every_page_is_drawn_under_a_warning(page):
    assert "holds patient data" in page.get_by_role("note").inner_text()
    for name in PAGES:
        section = visit(page, name)
        assert section.locator(".card").count() >= 3
        assert not re.search(r"undefined|NaN|\[object", section.inner_text())


def test_the_table_shows_the_scores_of_the_chosen_split(page):
    section = visit(page, "results")
    for split, file in (("val", "teaser.val.json"), ("test", "teaser.json")):
        section.get_by_label("Split").select_option(split)
        bleu1 = json.loads(Path("metrics", file).read_text())["bleu1"]
        table = section.locator("table").first
        shown = dict(zip(column(table, 1), column(table, 2), strict=True))
        value, low, high = map(float, re.findall(r"[\d.]+", shown["teaser"]))
        assert low <= value <= high and value == pytest.approx(bleu1, abs=6e-4)


def test_sentences_are_searched_sorted_and_paged(page):
    known = pd.concat(pd.read_parquet(f"data/partition/{name}.parquet") for name in ("common", "rare"))
    table = visit(page, "galleries").get_by_role("group", name="sentences")
    by_distance = [f"{value:.3f}" for value in sorted(known["distance"].round(3))]
    table.get_by_role("button", name="Distance").click()
    assert column(table, 4) == by_distance[::-1][:10]
    table.get_by_role("button", name="Distance").click()
    table.get_by_label("Next page").click()
    assert column(table, 4) == by_distance[10:20]

    table.get_by_role("searchbox").fill("PNEUMOTHORAX")
    expected = known["prose"].str.lower().str.contains("pneumothorax").sum()
    assert 0 < expected < len(known) and table.locator(".status").inner_text().endswith(f"of {expected}")
    assert all("pneumothorax" in sentence.lower() for sentence in column(table, 1))


def test_a_picked_study_shows_every_report_and_its_evidence(page):
    section = visit(page, "studies")
    wanted = pd.read_csv("data/references/test.csv", dtype=str).iloc[-1]
    section.get_by_role("searchbox").fill(wanted["study_id"])
    section.get_by_role("cell", name=wanted["study_id"], exact=True).click()
    assert section.locator(".reference p").first.inner_text() == wanted["report"]
    assert "no MeSH codes" in section.locator(".reference").inner_text()
    assert (
        section.locator(".film img").first.evaluate("image => image.decode().then(() => image.naturalWidth)")
        == 64
    )
    for system, text in zip(SYSTEMS, section.locator(".report > p").all_inner_texts(), strict=True):
        written = pd.read_csv(f"data/predictions/{system}.csv", dtype=str, keep_default_na=False)
        assert text.strip() == written["report"].iloc[-1]
    scribe = section.locator(".report").nth(SYSTEMS.index("scribe"))
    assert "Not assessed: pneumothorax" in scribe.inner_text()
    scribe.locator("i").first.click()
    assert "A convention" in section.locator(".evidence").inner_text()

    sentence = section.locator(".report").nth(SYSTEMS.index("teaser")).get_by_role("button").last
    sentence.click()
    assert "Evidence from teaser" in section.locator(".evidence").inner_text()
    assert section.locator(".film canvas").first.is_visible()
    sentence.click()
    assert not section.locator(".film canvas").first.is_visible()
    assert "token weights" in section.inner_text()


def test_the_worst_cases_come_first(page):
    section = visit(page, "studies")
    section.get_by_role("searchbox").fill("")
    section.get_by_label("System").select_option("blind")
    section.get_by_label("Cases").select_option("Most missed")
    scored = pd.concat(pd.read_parquet(f"metrics/studies/blind{split}.parquet") for split in ("", ".val"))
    missed = [
        len({*row.common_concepts, *row.uncommon_concepts, *row.rare_concepts} - {*row.predicted_concepts})
        for row in scored.itertuples()
    ]
    assert column(section.get_by_role("group"), 3) == [str(n) for n in sorted(missed, reverse=True) if n][:15]
    assert section.locator(".report").first.locator(".chip.missed").count() == max(missed) > 0


def test_links_lead_from_a_radiograph_to_its_neighbours_terms(page):
    section = visit(page, "similarity")
    row = section.get_by_role("group").locator("tbody tr").first
    row.click()
    (answer,) = ask("similarity", row.locator("td").first.inner_text(), "--count", "5", "--json")
    assert section.locator(".neighbour a").all_inner_texts() == [n["image_id"] for n in answer["nearest"]]
    section.locator(".neighbour a").first.click()
    study = answer["nearest"][0]["study_id"]
    page.locator("[data-page=terms] .detail h2", has_text=study).wait_for()
    spans = pd.read_parquet("data/terms/terms.parquet").query("study_id == @study")["text"]
    assert column(page.locator("[data-page=terms] .detail table"), 1) == spans.tolist()


def test_a_process_without_torch_writes_the_same_bytes(inspected, tmp_path):
    folder = shutil.copytree(inspected, tmp_path / "again")
    (folder / REPORT).unlink()
    code = "import sys; from cxrscribe.stages.inspect import run; run(); assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "holds patient data" in done.stderr
    assert (folder / REPORT).read_bytes() == REPORT.read_bytes()


def test_a_corpus_past_the_limits_is_sampled_and_says_so(inspected, tmp_path, monkeypatch):
    for module, limit in ((studies, "_STUDIES"), (terms, "_REPORTS"), (galleries, "_SENTENCES")):
        monkeypatch.setattr(module, limit, 4)
    monkeypatch.setattr(similarity, "_MEGABYTES", 0.01)
    folder = shutil.copytree(inspected, tmp_path / "large")
    tiny.run(folder, "inspect")
    assert 1 < len(page_data(folder / REPORT, "similarity")["radiographs"]) < 40
    for name in PAGES[2:]:
        assert page_data(REPORT.resolve(), name)["sampling"] is None
        assert page_data(folder / REPORT, name)["sampling"].startswith("A sample: ")
    assert (
        page_data(folder / REPORT, "terms")["sampling"] == "A sample: 4 of the 40 reports, drawn at random."
    )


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
    best = np.sort(dense[own.argmax(), ~own])[::-1][:10]
    assert [near["similarity"] for near in answers[0]["nearest"]] == pytest.approx(best, abs=1e-3)
    assert answers[0]["nearest"][0]["image_id"] in ask("similarity", "001")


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


@pytest.mark.parametrize("command", ["study", "similarity"])
def test_an_unknown_id_gets_examples(command):
    with pytest.raises(CxrscribeError, match=r"is named '07': give an id such as '007'"):
        ask(command, "07")


def test_the_manual_names_every_column_and_its_examples_run():
    manual = (ROOT / "docs" / "artifacts.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, {"np": np, "pd": pd})
    for path in [*Path("data").glob("*/*.parquet"), Path("metrics/studies/scribe.parquet")]:
        name = f"{path.parent.name}/{'M' if path.stem in SYSTEMS else path.stem}.parquet`"
        row = next((line for line in manual.splitlines() if line.startswith("|") and name in line), "")
        assert [column for column in pd.read_parquet(path) if f"`{column}`" not in row] == [], path
