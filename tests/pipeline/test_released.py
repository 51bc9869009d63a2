"""The two promises, held against a workspace that release 0.1's own code made and ran."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cxrscribe
from cxrscribe.config.base import read_yaml
from cxrscribe.errors import CxrscribeError
from cxrscribe.workspace.params import read_params
from cxrscribe.workspace.upgrade import upgrade
from tests.pipeline import tiny
from tests.pipeline.commands import call, ran

pytestmark = pytest.mark.xdist_group("dvc")
RELEASE = "a2605d6"
GENERATORS = ["blind", "nearest", "teaser", "kclva", "scribe"]
BUILD = """
import json, pathlib, sys
from cxrscribe.project.scaffold import create_workspace
from tests.pipeline import tiny

create_workspace(folder := pathlib.Path(sys.argv[1]), None, "default")
tiny.run(tiny.build(folder, json.loads(sys.argv[2])), "compare", "inspect")
"""


@pytest.fixture(scope="module")
def released(settings, tmp_path_factory):
    code = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=code, check=True)
    earlier = {key: value for key, value in settings.items() if key != "adapt"}
    command = [sys.executable, "-c", BUILD, str(code / "workspace"), json.dumps(earlier)]
    subprocess.run(command, cwd=code, env=os.environ | {"PYTHONPATH": str(code / "pipeline")}, check=True)
    call(code / "workspace", "dvc", "commit", "--force")
    return code / "workspace"


@pytest.fixture
def old(released, tmp_path):
    return shutil.copytree(released, tmp_path / "old")


def upgraded(folder):
    with contextlib.chdir(folder):
        return "\n".join(upgrade())


@pytest.mark.parametrize("name", GENERATORS)
def test_its_bundle_writes_the_same_reports(released, name):
    images = pd.read_parquet(released / "data/ingest/images.parquet").groupby("study_id")["path"].agg(list)
    written = pd.read_csv(released / f"data/predictions/{name}.csv", dtype=str)
    model = cxrscribe.load(released / "models" / name)
    assert [model.predict(images[study]).text for study in written["study_id"]] == list(written["report"])


def test_it_runs_untouched_and_after_an_upgrade(old):
    study = pd.read_csv(old / "data/references/test.csv", dtype=str)["study_id"][0]
    assert "scribe" in call(old, "cxrscribe", "inspect", "study", study)
    call(old, "git", "add", "--all")
    call(old, "git", "commit", "--message", "Run")
    experiment = "exp", "run", "--name", "early", "-S", "blind.train.seed=7", "train@blind"
    assert ran(old, *experiment) == {"source", "train@blind"}

    (old / "params.yaml").write_text((old / "params.yaml").read_text() + "# my own note\n")
    values, history = read_params(old / "params.yaml"), call(old, "git", "log", "--all", "--format=%H")
    cache = set(old.glob(".dvc/cache/**/*"))
    said = call(old.parent, "cxrscribe", "upgrade", "old")
    assert "evaluate.metrics" in said and "will re-run every stage" in said
    assert not (old / "pipeline").exists() and not list(old.glob("dvc.yaml.*"))
    assert read_yaml(old / "params.yaml") == values.model_dump(mode="json") and values.blind.train.seed == 7
    assert "# my own note" in (old / "params.yaml").read_text()
    assert call(old, "git", "log", "--all", "--format=%H") == history
    assert cache <= set(old.glob(".dvc/cache/**/*"))

    assert ran(old, "repro", "preprocess") == {"source", "ingest", "preprocess"}
    tiny.run(old, "generate teaser", "evaluate teaser", "bundle teaser", "compare", "inspect")
    assert upgraded(old) == "No stage's code has changed: none will re-run."


def test_a_preset_leaves_it_readable_by_its_own_code(old):
    call(old, "cxrscribe", "preset", "default")
    call(old, sys.executable, "pipeline/run.py", "source")


def test_an_upgrade_keeps_what_the_user_modified(old):
    changed = [old / "pipeline/cxrscribe/generators/scribe/pool.py", old / "dvc.yaml"]
    for file in changed:
        file.write_text(file.read_text() + "# mine\n")
    assert "pipeline/ is modified" in upgraded(old)
    assert all(file.read_text().endswith("# mine\n") for file in (changed[0], next(old.glob("dvc.yaml.*"))))


def test_an_upgrade_refuses_the_checkout(released):
    with pytest.raises(CxrscribeError, match="git pull"):
        upgraded(released.parent)


def test_every_released_parameter_keeps_its_name(released):
    assert read_params(released.parent / "params.yaml").generators == GENERATORS
    assert (
        read_yaml(released / "dvc.yaml")["stages"].keys()
        <= read_yaml(Path(__file__).parents[2] / "dvc.yaml")["stages"].keys()
    )
