"""Run experiments through DVC's queue, and read their scores back."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import joblib
import pandas as pd
import psutil
from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo

from cxrscribe.config.base import read_yaml
from cxrscribe.config.evaluate import EvaluateParams
from cxrscribe.errors import CxrscribeError, some
from cxrscribe.evaluation.results import Result
from cxrscribe.evaluation.statistics.measures import estimate_scores, key_scores
from cxrscribe.experiments.designs import Experiment
from cxrscribe.runtime.progress import note
from cxrscribe.workspace import paths
from cxrscribe.workspace.digests import code_digests
from cxrscribe.workspace.params import Params, is_fragile, read_params, save_params
from cxrscribe.workspace.sources import watched_files

_DVC = (sys.executable, "-m", "dvc")
_WATCH_SECONDS, _REPLY_SECONDS = 60, 10


@dataclass(frozen=True)
class Run:
    """One generator of one experiment, scored on one split."""

    result: Result
    references: pd.Series
    """The reference reports, by sample."""
    curves: pd.DataFrame
    """A row for each epoch and a column for each logged value. Empty if it has no epochs."""


def describe_code(params: Params, generators: Sequence[str]) -> str:
    """The code, and the files named by parameters, on which these generators' scores depend."""
    used = params.model_copy(update={"generators": generators, "trials": dict.fromkeys(generators, True)})
    later = ("compare", "inspect", "bundle")
    code = {stage: own for stage, own in code_digests(used).items() if not stage.startswith(later)}
    return str([code, watched_files(used)])


def run_missing(experiments: Sequence[Experiment], settings: Sequence[str], stage: str, jobs: int) -> None:
    """Queue what has neither finished nor been queued, under the user's `settings`, and run the queue.

    Each runs as far as `stage`: `evaluate`, or `trial`, which leaves the test split alone.
    """
    missing = [experiment for experiment in experiments if not finished(experiment)]
    note(f"{len(experiments) - len(missing)} of {len(experiments)} experiments are finished.")
    if not missing:
        return
    if stage not in read_yaml(paths.STAGES).get("stages", {}):
        raise CxrscribeError(f"{paths.STAGES} has no stage {stage}: run `cxrscribe upgrade`.")
    if is_fragile(paths.PARAMS):
        save_params(paths.PARAMS, read_params(paths.PARAMS))
    waiting, _ = _check_queue()
    for experiment in missing:
        if experiment.name not in waiting and not finished(experiment):
            trials = [f"++trials.{row.generator}=true" for row in experiment.rows if stage == "trial"]
            options = [word for own in (*settings, *experiment.settings, *trials) for word in ("-S", own)]
            targets = [f"{stage}@{row.generator}" for row in experiment.rows]
            output(*_DVC, "exp", "run", "--queue", "--name", experiment.name, *options, *targets)
    _run_queue(jobs)
    if failed := [experiment.name for experiment in missing if not finished(experiment)]:
        raise CxrscribeError(f"{some(failed)} did not finish: see `dvc queue logs {failed[0]}`.")


def _run_queue(jobs: int) -> None:
    """DVC would wait for ever for a worker that is gone, as one is after reading a half-written message."""
    options, environment = ["--jobs", str(jobs)], _environment(jobs)
    command = [*_DVC, "exp", "run", "--run-all", *options]
    with subprocess.Popen(command, stdout=sys.__stderr__, env=environment) as follower:
        while True:
            with suppress(subprocess.TimeoutExpired):
                follower.wait(_WATCH_SECONDS)
                return
            waiting, cut_off = _check_queue()
            if cut_off:
                follower.terminate()
                raise CxrscribeError("DVC's worker was killed, perhaps for want of memory: run this again.")
            if waiting and not _workers(os.getcwd()):
                subprocess.run([*_DVC, "queue", "start", *options], stdout=sys.__stderr__, env=environment)


def _check_queue() -> tuple[set[str], bool]:
    """The names of the tasks that are queued or running, and whether one had lost its worker.

    DVC would wait for such a task for ever, so it is marked as failed. `dvc queue kill` would also signal
    its recorded process id, which may be another program's by now.
    """
    with Repo(".") as repo:
        queue, abandoned = repo.experiments.celery_queue, []
        if started := list(queue._iter_active_tasks()):
            replies = queue.celery.control.inspect(timeout=_REPLY_SECONDS).active() or {}
            running = {task["id"] for tasks in replies.values() for task in tasks}
            if _workers(repo.root_dir) <= replies.keys():  # a busy worker can miss the question
                abandoned = [
                    (task, entry) for task, entry in started if task.id not in running and not task.ready()
                ]
        for task, entry in abandoned:
            note(f"{entry.name} was cut off while it ran.")
            queue.celery.backend.mark_as_failure(task.id, None)
        return {entry.name for entry in (*queue.iter_active(), *queue.iter_queued())}, bool(abandoned)


def _workers(root: str) -> set[str]:
    """The names of this workspace's queue workers that are alive on this machine."""
    return {
        words[words.index("queue-worker") + 1]
        for process in psutil.process_iter(["cmdline", "cwd"])
        if "queue-worker" in (words := process.info["cmdline"] or [])[:-1]
        and Path(process.info["cwd"] or "/").is_relative_to(root)
    }


def read_runs(experiment: Experiment, stage: str, split: str, params: EvaluateParams) -> dict[str, Run]:
    """By row label."""
    try:
        files = DVCFileSystem(".", rev=finished(experiment))
        return {row.label: read_run(files, stage, row.generator, split, params) for row in experiment.rows}
    except (OSError, DvcException) as error:
        name = finished(experiment).rpartition("/")[2]
        raise CxrscribeError(
            f"The scores of {name} are no longer in DVC's cache: "
            f"run `dvc exp remove {name}`, then this command again."
        ) from error


def read_run(files: DVCFileSystem, stage: str, generator: str, split: str, params: EvaluateParams) -> Run:
    """What `evaluate` or `trial` wrote. If the generator did not run, `compare` has scored `blind`."""

    def read(path: Path | str) -> BytesIO:
        return BytesIO(files.read_bytes(Path(path).as_posix()))

    if stage == "compare":
        studies = pd.read_parquet(read(paths.COMPARE / "studies" / split / f"{generator}.parquet"))
        detail = json.load(read(paths.COMPARE / "results.json"))[split][generator]
    else:
        folder = paths.TRIALS / generator if stage == "trial" else paths.STUDIES
        studies = pd.read_parquet(read(paths.split_file(folder, generator, split, ".parquet")))
        detail = json.load(read(paths.split_file(folder, generator, split, ".json")))
    estimates = estimate_scores(studies, params)
    scores = key_scores(estimates)
    clinical = "findings" if "findings_f1" in scores else "chexpert14.uncertain_positive"
    scores |= {name: estimates[f"clinical.{clinical}.micro.{name}"] for name in ("precision", "recall")}
    references = pd.read_csv(read(paths.REFERENCES / f"{split}.csv"), dtype=str, keep_default_na=False)
    curves = {
        Path(file).stem: pd.read_csv(read(file), sep="\t", index_col="step").iloc[:, -1]
        for file in files.glob(f"/{paths.CURVES.as_posix()}/{generator}/*.tsv")
    }
    return Run(
        Result(studies, scores, detail), references.set_index("study_id")["report"], pd.DataFrame(curves)
    )


def _environment(jobs: int = 1) -> dict[str, str]:
    """Stages find this Python even if its environment is not activated, and jobs share the cores."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    threads = {"OMP_NUM_THREADS": str(max(joblib.cpu_count() // jobs, 1))} if jobs > 1 else {}
    return {**threads, **os.environ, "PATH": path}


def finished(experiment: Experiment) -> str:
    """Its git reference, on whichever commit and for whichever table. Empty unless it has finished."""
    pattern = f"refs/exps/*/*/*-{experiment.digest}"
    return output("git", "for-each-ref", "--count=1", "--format=%(refname)", pattern).strip()


def output(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, env=_environment())
    if result.returncode:
        raise CxrscribeError(f"Git or DVC refused: {' '.join(result.stderr.split())}")
    return result.stdout
