"""Every generator, through the real stages, on small random encoders."""

import contextlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from cxrscribe.generators.core.loop import LightningLoop
from cxrscribe.knowledge.extraction.extractor import Extractor
from cxrscribe.runtime.targets import CodeFolder
from cxrscribe.workspace.params import Params
from tests.data.corpus.layouts import LAYOUTS, write_manifest
from tests.pipeline import tiny

pytestmark = pytest.mark.xdist_group("built")
GENERATORS = Params().generators


def predictions(folder, name):
    return pd.read_csv(folder / f"data/predictions/{name}.csv", dtype=str, keep_default_na=False)


def test_other_test_reports_and_a_second_run_give_the_same_predictions(built, settings, studies, tmp_path):
    other = "A huge pneumothorax. Purple elephants."
    write_manifest(
        tmp_path / "corpus", [replace(s, findings=other) if s.split == "test" else s for s in studies]
    )
    values = tiny.merged(settings, {"data": {"root": str(tmp_path / "corpus")}})
    again = tiny.build(tmp_path / "again", values, ("train", "generate"))
    assert set(pd.read_csv(again / "data/references/test.csv")["report"]) == {other}
    for name in GENERATORS:
        assert predictions(again, name).equals(predictions(built, name))
        weights = f"data/trained/{name}/weights.safetensors"
        assert (again / weights).read_bytes() == (built / weights).read_bytes()


@pytest.mark.parametrize("name", GENERATORS)
def test_each_test_study_gets_a_report_and_scores(built, name):
    written = predictions(built, name)
    assert written["study_id"].equals(pd.read_csv(built / "data/references/test.csv", dtype=str)["study_id"])
    assert written["report"].str.endswith(".").all()
    assert {"bleu1", "bleu4", "rouge_l", "cider"} <= json.loads(
        (built / f"metrics/{name}.json").read_text()
    ).keys()


def test_scribe_asserts_nothing_that_it_does_not_assess_however_sensitive(copy, settings):
    """So few studies and a random encoder leave it next to nothing to assess."""
    facts = json.loads((copy / "data/trained/scribe/generator.json").read_text())["facts"]
    generate = {"threshold": 0.0, "conventions": False}
    tiny.write_params(copy, tiny.merged(settings, {"scribe": {"generate": generate}}))
    tiny.run(copy, "generate scribe", "evaluate scribe")
    text = " ".join(predictions(copy, "scribe")["report"])
    said = {term.concept for term in Extractor().extract(text) if term.kind in ("finding", "device")}
    assert "pneumothorax" in facts["not_assessed"] and said <= facts["assessed"].keys()


@pytest.mark.parametrize(
    ("name", "train"),
    [
        ("teaser", {"visual_queries": 0}),
        ("teaser", {"precision": "bf16-mixed"}),
        ("teaser", {"rare_queries": 0}),
        ("teaser", {"common_queries": 2}),
        ("kclva", {"precision": "bf16-mixed"}),
        ("kclva", {"batch_size": 1}),
    ],
)
def test_extreme_settings_train(built, copy, settings, name, train):
    """What each switch does to the loss is tested in test_switches.py."""
    tiny.write_params(copy, tiny.merged(settings, {name: {"train": train}}))
    tiny.run(copy, f"train {name}", *["generate teaser"] * (name == "teaser"))
    weights = f"data/trained/{name}/weights.safetensors"
    assert (copy / weights).read_bytes() != (built / weights).read_bytes()
    if train.get("visual_queries") == 0:
        assert predictions(copy, name)["report"].nunique() == 1
    if train.get("rare_queries") == 0:
        assert len(pd.read_parquet(copy / "data/partition/rare.parquet")) > 0
        assert not pd.read_parquet(copy / "data/evidence/teaser.parquet")["rare"].any()


def test_teaser_validates_by_its_train_parameters_alone(built, copy, settings):
    def scores(changes):
        tiny.write_params(copy, tiny.merged(settings, {"teaser": changes}))
        tiny.run(copy, "train teaser")
        return (copy / curve).read_text()

    curve, other = "metrics/training/teaser/val_score.tsv", {"frequency_bonus": 0}
    assert scores({"generate": other}) == (built / curve).read_text()
    assert scores({"train": {"validation": other}}) != (built / curve).read_text()


def test_fine_tuning_reaches_every_trainable_part(settings, encoders, tmp_path, monkeypatch):
    untouched, train = {}, LightningLoop.__call__

    def spy(self, objective, images, schedule):
        objective.losses(images.batch(range(len(images))), 0.25)["loss"].backward()
        untouched[objective.model.section.paper] = [
            name for name, value in objective.named_parameters() if value.grad is None or not value.grad.any()
        ]
        assert any("encoder.model" in name for name, _ in objective.named_parameters())
        objective.zero_grad()
        train(self, objective, images, schedule)

    monkeypatch.setattr(LightningLoop, "__call__", spy)
    tuned = {"train": {"fine_tune": True, "epochs": 1}}
    changes = {
        "generators": ["teaser", "kclva"],
        "data": {"unit": "image"},
        "features": {"encoder": str(encoders / "vit"), "layers": [-1], "grid": 0},
        "teachers": {"image": str(encoders / "dinov2"), "image_size": 32},
        "teaser": tiny.merged(tuned, {"train": {"augment": True}}),
        "kclva": tuned,
    }
    folder = tiny.build(tmp_path / "tuned", tiny.merged(settings, changes), ("train", "generate"))
    assert untouched == {"Teaser": [], "KCLVA": []}
    assert not (folder / "data/features/tokens.npy").exists()


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if not name.startswith("manifest-")])
def test_each_layout_goes_through_the_pipeline(layout, settings, studies, tmp_path):
    """The other tests here read a manifest."""
    root = LAYOUTS[layout](tmp_path / "corpus", studies[:20])
    values = tiny.merged(settings, {"generators": ["nearest"], "data": {"root": str(root)}})
    folder = tiny.build(tmp_path / "workspace", values)
    tiny.run(folder, "compare")
    assert len(pd.read_parquet(folder / "data/cohort/samples.parquet")) == 20
    assert "nearest" in (folder / "metrics/results.md").read_text(encoding="utf-8")


def test_the_example_trains_teaser_with_its_loss_and_says_that_it_is_a_variant(copy, settings):
    (copy / "plugins").mkdir()
    (copy / "plugins/__init__.py").touch()
    shutil.copy(Path(__file__).parents[2] / "examples/teaser_extra_loss.py", copy / "plugins")
    section = settings["teaser"] | {"target": "plugins.teaser_extra_loss:Model"}
    with contextlib.chdir(copy), CodeFolder(Path(), ["plugins"]).active():
        tiny.write_params(copy, settings | {"generators": ["mine"], "mine": section})
    tiny.run(copy, "source", "inputs", "train mine", "generate mine", "evaluate mine", "bundle mine")

    def curve(name):
        return pd.read_csv(copy / f"metrics/training/mine/train_{name}.tsv", sep="\t").iloc[0, -1]

    weights = {"similarity": 1, "contrastive": 0.1, "selection": 1, "gallery": 0.1, "count": 0.01}
    assert curve("count") > 0
    assert curve("loss") == pytest.approx(sum(w * curve(name) for name, w in weights.items()), abs=1e-4)
    card = (copy / "models/mine/README.md").read_text()
    assert "a variant of Teaser" in card and "`train.gallery_weight`" in card and section["target"] in card
