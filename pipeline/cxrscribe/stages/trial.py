"""For a sweep: write and score one generator's reports on the validation split alone."""

from cxrscribe.config.evaluate import EvaluateParams
from cxrscribe.evaluation.results import evaluate
from cxrscribe.runtime import ranks
from cxrscribe.stages.generate import write_reports
from cxrscribe.stages.shared.compute import on_ranks
from cxrscribe.stages.shared.scoring import load_entry, load_scorer, write_result
from cxrscribe.workspace import paths


def run(name: str) -> None:
    on_ranks(lambda: _try(name), "trial", name)


def _try(name: str) -> None:
    folder = paths.TRIALS / name
    write_reports(name, ["val"], folder, folder / "evidence")
    if ranks.is_first():
        scorer = load_scorer(paths.section("evaluate", EvaluateParams), ["val"])
        [result] = evaluate([load_entry(folder, name, "val")], scorer)
        write_result(result, folder, name, "val", paths.TRIALS / f"{name}.json")
