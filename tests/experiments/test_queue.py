"""DVC's real queue, on a pipeline of one shell command."""

import subprocess
import sys
import time
from pathlib import Path

import dvc.api
import pytest
from dvc.repo import Repo

from cxrscribe.errors import CxrscribeError
from cxrscribe.experiments import queue
from cxrscribe.experiments.designs import Experiment, Row
from cxrscribe.runtime.targets import BUILT_IN
from cxrscribe.workspace.scaffold import git
from tests.pipeline.commands import ENVIRONMENT

# As a reboot or the end of a job would, once: kills its worker and all that lies between them.
KILL = """
import os, pathlib, psutil
if (order := pathlib.Path(os.environ["DVC_ROOT"], "kill")).exists():
    above = psutil.Process().parents()
    worker = next(at for at, process in enumerate(above) if "queue-worker" in process.cmdline())
    for process in above[worker::-1]:
        process.kill()
    order.unlink()
"""
# As Python's start-up hook, once: ends a worker before it has taken a task.
LEAVE = """
import os, pathlib, sys
if "queue-worker" in sys.orig_argv and (order := pathlib.Path(__file__).with_name("leave")).exists():
    order.unlink()
    os._exit(1)
"""
WAIT = """
import os, pathlib, time
(started := pathlib.Path(os.environ["DVC_ROOT"], "started")).touch()
while started.exists():
    time.sleep(0.1)
"""
STAGES = f"""
stages:
  trial:
    foreach: ${{trials}}
    do:
      cmd: {sys.executable} kill.py
      params: [blind]
"""
TRIAL = Experiment("sweep-blind-0123abcd", ["blind.train.seed=3"], [Row("blind", "blind")])


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(queue, "_REPLY_SECONDS", 2)
    git(tmp_path, "init")
    git(tmp_path, "config", "user.name", "test")
    git(tmp_path, "config", "user.email", "test@localhost")
    Repo.init().close()
    files = {
        ".dvc/config": "[core]\nanalytics = false\ncheck_update = false\n",
        "dvc.yaml": STAGES,
        "kill.py": KILL,
        "params.yaml": "trials: {}\nblind:\n  train:\n    seed: 0\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    git(tmp_path, "add", "--all")
    git(tmp_path, "commit", "--message", "Begin")
    Path("kill").touch()


def start_trial(until):
    with Repo(".") as repo:
        repo.experiments.run(queue=True, name=TRIAL.name, params=["++trials.blind=true"])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}  # the worker would keep a pipe open
    subprocess.run(["dvc", "queue", "start"], env=ENVIRONMENT, check=True, **quiet)
    deadline = time.monotonic() + 300
    while not until():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_task_that_shows_as_running_without_a_worker_is_run_again():
    start_trial(until=lambda: not Path("kill").exists())
    with Repo(".") as repo:
        assert [(task["name"], task["status"]) for task in repo.experiments.celery_queue.status()] == [
            (TRIAL.name, "Running")
        ]
    # Left as it is, this file would lose the change to an alias, and the quotes around the colon.
    Path("params.yaml").write_text(
        "trials: {}\nblind:\n  train: &own\n    seed: 0\n"
        f'mine: {{target: "{BUILT_IN["generator"]["blind"]}", train: *own}}\n'
    )
    queue.run_missing([TRIAL], [], "trial", 1)
    tried = dvc.api.params_show(rev=TRIAL.name)
    assert (tried["blind"]["train"]["seed"], tried["mine"]["train"]["seed"]) == (3, 0)


def test_the_command_does_not_wait_for_a_worker_that_dies_under_it(monkeypatch):
    check = queue._check_queue
    monkeypatch.setattr(queue, "_WATCH_SECONDS", 0.2)
    monkeypatch.setattr(queue, "_check_queue", lambda: (set(), False) if Path("kill").exists() else check())
    with pytest.raises(CxrscribeError, match="worker was killed"):
        queue.run_missing([TRIAL], [], "trial", 1)
    assert check() == (set(), False)


def test_a_worker_that_leaves_before_the_queue_is_empty_is_replaced(monkeypatch, tmp_path_factory):
    Path("kill").unlink()
    hook = tmp_path_factory.mktemp("hook")
    (hook / "sitecustomize.py").write_text(LEAVE)
    (hook / "leave").touch()
    monkeypatch.setenv("PYTHONPATH", str(hook))
    monkeypatch.setattr(queue, "_WATCH_SECONDS", 3)
    queue.run_missing([TRIAL], [], "trial", 1)
    assert queue.finished(TRIAL) and not (hook / "leave").exists()


def test_a_worker_that_is_too_busy_to_answer_keeps_its_task(monkeypatch):
    Path("kill.py").write_text(WAIT)
    start_trial(until=Path("started").exists)
    monkeypatch.setattr("celery.app.control.Inspect.active", lambda _: None)
    try:
        assert queue._check_queue() == ({TRIAL.name}, False)
    finally:
        Path("started").unlink()
