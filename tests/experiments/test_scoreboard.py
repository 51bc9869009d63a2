import numpy as np
import pandas as pd
import pytest

from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.results import Result
from cxrscribe.evaluation.statistics.bootstrap import Estimate
from cxrscribe.experiments.queue import Run
from cxrscribe.experiments.scoreboard import Scoreboard


def run(bleu, reference="Clear.", patient="p", **more):
    detail = {
        "protocol": "r2gen",
        "studies": 1,
        "patients": 1,
        "clinical": {"chexpert14": {"labeller": "rules"}},
        "image_reliance": {"shuffled": {"chexpert14_f1": 0.125}},
    }
    scores = {name: Estimate(bleu, np.array([bleu - 0.1, bleu + 0.1])) for name in ("bleu4", "chexpert14_f1")}
    studies = pd.DataFrame({"study_id": ["s"], "patient_id": [patient]})
    return Run(Result(studies, scores, detail | more), pd.Series({"s": reference}), pd.DataFrame())


def test_seeds_are_averaged_paired_and_named_with_their_additions():
    ours = {"paper": "Teaser", "additions": ["train.portable"]}
    runs = {
        "blind": [run(0.2)],
        "teaser": [run(0.1, paper="Teaser", additions=[])],
        "full": [run(0.3, **ours), run(0.5, **ours)],
    }
    board = Scoreboard(runs, {"full": {"teaser.train.epochs": 4}})
    table = board.scores(["bleu4", "meteor"])
    assert table.header == ["System", "epochs", "BLEU-4", "F1, shuffled"]
    assert table.rows[1:] == [
        ["Teaser", "", "0.100", "0.125"],
        ["full + 1 addition", "4", "0.400 ± 0.141", "0.125 ± 0.000"],
    ]
    assert table.bold == [(2, 2)]
    step = Scoreboard({"blind": runs["blind"], "+TCL": runs["full"]}).scores(["bleu4"]).rows[1][0]
    assert step == "+TCL (1 addition on)"
    assert board.intervals(["bleu4"], [("full", "blind")]).rows[-1] == [
        "full vs blind",
        "+0.200 [+0.200, +0.200]",
    ]
    assert {"teaser: Teaser with no addition.", "full: Teaser with train.portable."} <= set(board.remarks())


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"reference": "Other."}, "references"),
        ({"patient": "q"}, "studies"),
        ({"protocol": "coco"}, "protocol"),
    ],
)
def test_rows_that_were_scored_otherwise_are_refused(change, named):
    with pytest.raises(CxrscribeError, match=f"new and blind differ in their {named}"):
        Scoreboard({"blind": [run(0.2)], "new": [run(0.3, **change)]})
