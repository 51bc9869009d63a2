"""Run the trials that a sweep still lacks, read them all back, and apply one."""

import hashlib
import io
import sys
from collections.abc import Sequence
from functools import reduce

import pandas as pd
from ruamel.yaml import YAML

from cxrscribe.config.base import read_yaml
from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.comparison import TITLES, Comparison, check_score
from cxrscribe.evaluation.metrics.base import metric_classes
from cxrscribe.evaluation.results import Result
from cxrscribe.evaluation.statistics.measures import estimate_scores, key_scores
from cxrscribe.io.artifacts import write_text
from cxrscribe.workspace import paths
from cxrscribe.workspace.digests import code_digests
from cxrscribe.workspace.reproduction.designs import Row
from cxrscribe.workspace.reproduction.plan import Experiment
from cxrscribe.workspace.reproduction.queue import outputs, read_scored, run_missing
from cxrscribe.workspace.sources import describe_labelled, describe_source, watched_files
from cxrscribe.workspace.sweep.grid import Trial, build_grid
from cxrscribe.workspace.sweep.plots import CURVES
from cxrscribe.workspace.sweep.standings import Run, Standings

_NULL = "tag:yaml.org,2002:null"


def sweep(arguments: Sequence[str], generator: str | None, by: str | None, jobs: int) -> Standings:
    grid = build_grid(arguments, generator, read_yaml(paths.PARAMS))
    if "trial" not in read_yaml(paths.STAGES).get("stages", {}):
        raise CxrscribeError(f"{paths.STAGES} has no stage trial: run `cxrscribe upgrade`.")
    shared = grid.trials[0].params
    if by:
        check_score(by, [*TITLES, *(kind.name for kind in metric_classes(shared.evaluate.metrics))])
    source = describe_source(shared), describe_labelled(shared)
    experiments = [_experiment(trial, grid.generator, source) for trial in grid.trials]
    run_missing(list({e.name: e for e in experiments}.values()), [], jobs, stage="trial")
    runs = [_read(trial, e, grid.generator) for trial, e in zip(grid.trials, experiments, strict=True)]
    return Standings(grid, runs, by)


def apply(trial: Trial) -> None:
    """Write its values into `params.yaml`, which keeps its comments and its other lines."""
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, sys.maxsize
    yaml.representer.add_representer(type(None), lambda own, _: own.represent_scalar(_NULL, "null"))
    values = yaml.load(paths.PARAMS.read_text(encoding="utf-8-sig"))
    for key, value in trial.changes.items():
        *sections, last = key.split(".")
        reduce(lambda section, name: section.setdefault(name, {}), sections, values)[last] = value
    yaml.dump(values, text)
    write_text(paths.PARAMS, text.getvalue())


def _experiment(trial: Trial, generator: str, source: object) -> Experiment:
    """Named after all that can change its result, so that another sweep finds it again."""
    params = trial.params
    idle = {"compute", "compare", *params.known_generators()} - set(params.generators)
    code = {
        stage: digest for stage, digest in code_digests(params).items() if stage not in ("compare", "inspect")
    }
    identity = params.model_dump_json(exclude=idle) + str([code, source, watched_files(params)])
    name = f"sweep-{generator}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    return Experiment(name, trial.settings, [Row(name, name) for name in params.generators])


def _read(trial: Trial, experiment: Experiment, generator: str) -> Run:
    results, curves = {}, {}
    with outputs(experiment) as files:
        for name in trial.params.generators:
            scored = read_scored(files, paths.TRIALS / name, name, "val")
            scores = key_scores(estimate_scores(scored.studies, trial.params.evaluate))
            results[name] = Result(scored.studies, scores, scored.detail)
        for name in CURVES:
            if files.exists(path := f"/{(paths.CURVES / generator / name).as_posix()}.tsv"):
                curves[name] = pd.read_csv(io.BytesIO(files.read_bytes(path)), sep="\t", index_col="step")[
                    name
                ]
    return Run(trial, Comparison(results), curves)
