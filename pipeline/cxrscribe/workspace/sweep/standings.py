"""A sweep's trials in order of merit, and their table."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cxrscribe.evaluation.comparison import BLIND, Comparison, check_score
from cxrscribe.evaluation.results import Result
from cxrscribe.evaluation.statistics.bootstrap import Difference, Estimate
from cxrscribe.evaluation.tables.document import Block, Remarks, Table
from cxrscribe.evaluation.tables.presentation import few_patients
from cxrscribe.workspace.sweep.grid import Grid, Trial, spelt


@dataclass(frozen=True)
class Run:
    trial: Trial
    comparison: Comparison
    """Of the generator and `blind`, on validation."""
    curves: dict[str, pd.Series]
    """Values by epoch. Empty for a generator that has no epochs."""


@dataclass(frozen=True)
class Standings:
    grid: Grid
    runs: Sequence[Run]
    by: str | None

    @property
    def criteria(self) -> list[str]:
        """The scores whose sum decides. By default, the two on which the verdict rests."""
        return [self.by] if self.by else ["bleu4", self.runs[0].comparison.clinical]

    @property
    def criterion(self) -> str:
        return " + ".join(self.runs[0].comparison.titles[name] for name in self.criteria)

    def result(self, run: Run) -> Result:
        return run.comparison.results[self.grid.generator]

    def score(self, run: Run) -> Estimate:
        scores = self.result(run).scores
        for name in self.criteria:
            check_score(name, scores)
        first, *rest = (scores[name] for name in self.criteria)
        return Estimate(
            sum((s.value for s in rest), first.value), sum((s.resampled for s in rest), first.resampled)
        )

    @property
    def ranked(self) -> list[Run]:
        """Best first. Of equal ones, the first given."""
        sign = 1 if self.by in self.runs[0].comparison.lowest_wins else -1
        return sorted(self.runs, key=lambda run: sign * self.score(run).value)

    def blocks(self) -> list[Block]:
        grid, (best, *others) = self.grid, self.ranked
        comparison = best.comparison
        names = list(dict.fromkeys(["bleu4", comparison.clinical, *self.criteria]))

        def cells(result: Result) -> list[str]:
            shuffled = result.detail["image_reliance"]["shuffled"][comparison.clinical]
            return [f"{value:.3f}" for value in (*(result.scores[name].value for name in names), shuffled)]

        gaps = [Difference.between(self.score(run), self.score(best)) for run in others]
        rows = [
            [
                str(rank),
                *(spelt(run.trial.changes[key]) for key in grid.varied),
                *cells(self.result(run)),
                str(gap),
            ]
            for rank, (run, gap) in enumerate(zip([best, *others], ["", *gaps], strict=True), 1)
        ]
        if set(names) <= set((blind := comparison.results[BLIND]).scores):
            rows.append([BLIND, *[""] * len(grid.varied), *cells(blind), ""])
        header = ["Rank", *map(grid.heading, grid.varied), *map(comparison.titles.get, names)]
        said = [
            f"{grid.generator} on {comparison.any_detail['studies']:,} validation samples, ranked by "
            f"{self.criterion}. The gap to the best has a paired 95% interval. Shuffled is "
            f"{comparison.titles[comparison.clinical]} when each study gets another's images.",
            f"The best is {grid.label(best.trial)}. Its verdict: {comparison.verdict(grid.generator)}.",
        ]
        if close := sum(gap.low <= 0 <= gap.high for gap in gaps):
            said.append(f"Its lead over {close} of the {len(gaps)} others is within chance.")
        return [
            Table([*map(str, header), "Shuffled", "Gap to the best"], rows),
            Remarks(said + few_patients(comparison)),
        ]
