"""Paired tests between systems, and what they amount to in words."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations

from scipy.stats import false_discovery_control

from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.results import Json, Result
from cxrscribe.evaluation.statistics.bootstrap import Difference
from cxrscribe.evaluation.statistics.measures import BY_CONCEPT

BLIND = "blind"
TITLES = {
    **{f"bleu{order}": f"BLEU-{order}" for order in range(1, 5)},
    "meteor": "METEOR",
    "meteor_nltk": "METEOR (NLTK)",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "chexpert14_f1": "CheXpert-14 F1",
    "chexpert5_f1": "CheXpert-5 F1",
    "findings_f1": "Findings F1",
    "concept_f1": "Concept F1",
    "tail_recall": "Tail recall",
    "tail_f1": "Tail F1",
    "one_view_f1": "One-view F1",
}
_NEARLY_CONSTANT = 0.5
SIGNIFICANT = 0.05
GIVEN_CONTEXT = (
    "was given each study's indication, also with shuffled images: only its drop under shuffling is owed to "
    "the image, and its scores do not compare with those from images alone"
)


def check_score(name: str, known: Iterable[str], use: str = "to rank by") -> None:
    if name not in (choices := dict.fromkeys(known)):
        raise CxrscribeError(f"There is no score {name!r} {use}: choose among {', '.join(choices)}.")


@dataclass(frozen=True)
class Comparison:
    """Systems scored on the same references. One of them is named `blind`."""

    results: Mapping[str, Result]

    @property
    def any_detail(self) -> Json:
        """For the facts that all systems share."""
        return self.results[BLIND].detail

    @property
    def metrics(self) -> Json:
        """The title and direction of each of `evaluate.metrics`. Format 1 had none."""
        return self.any_detail.get("metrics", {})

    @property
    def titles(self) -> dict[str, str]:
        return TITLES | {name: metric["title"] for name, metric in self.metrics.items()}

    @property
    def lowest_wins(self) -> list[str]:
        return [name for name, metric in self.metrics.items() if not metric["higher_is_better"]]

    @property
    def clinical(self) -> str:
        """The clinical score that decides: against human codes where there are any."""
        return "findings_f1" if "findings_f1" in self.results[BLIND].scores else "chexpert14_f1"

    @property
    def brief(self) -> list[str]:
        """The scores of the tables that have no room for all."""
        names = "bleu4", "rouge_l", "cider", self.clinical, *self.metrics
        return [name for name in names if any(name in result.scores for result in self.results.values())]

    def differences(self, first: str, second: str) -> dict[str, Difference]:
        ours, theirs = self.results[first].scores, self.results[second].scores
        return {name: Difference.between(ours[name], theirs[name]) for name in ours if name in theirs}

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Every pair once, with `blind` as the one subtracted."""
        return combinations(sorted(self.results, key=lambda name: name == BLIND), 2)

    def paired_tests(self) -> list[Json]:
        return [
            {"first": first, "second": second, "score": name, **asdict(difference)}
            | {"p_adjusted": self.adjusted[name][first, second]}
            for first, second in self.pairs()
            for name, difference in self.differences(first, second).items()
        ]

    @cached_property
    def adjusted(self) -> dict[str, dict[tuple[str, str], float]]:
        """By score and pair: p after Benjamini and Hochberg's correction for all the pairs of that score.

        A bootstrap's p is never under 2 / resamples, so by Holm's none of eight systems could ever differ.
        """
        raw: dict[str, dict[tuple[str, str], float]] = {}
        for pair in self.pairs():
            for name, difference in self.differences(*pair).items():
                raw.setdefault(name, {})[pair] = difference.p
        return {
            name: dict(zip(tests, false_discovery_control(list(tests.values())).tolist(), strict=True))
            for name, tests in raw.items()
        }

    def merit(self, system: str, score: str) -> float:
        """Higher is better. A system without that score comes last."""
        if (estimate := self.results[system].scores.get(score)) is None:
            return -math.inf
        return round(-estimate.value if score in self.lowest_wins else estimate.value, 12)

    def ranks(self, score: str) -> dict[str, int]:
        """Best first. Equal scores share a rank."""
        merits = {system: self.merit(system, score) for system in self.results}
        ranks = {system: 1 + sum(other > own for other in merits.values()) for system, own in merits.items()}
        return dict(sorted(ranks.items(), key=lambda item: item[1]))

    def beats(self, system: str, score: str) -> list[str]:
        """The systems over which its lead is significant after the correction."""
        tests = self.adjusted.get(score, {})
        return [
            other
            for other in self.ranks(score)
            if self.merit(system, score) > self.merit(other, score)
            and tests.get((system, other), tests.get((other, system), 1)) < SIGNIFICANT
        ]

    def title(self, system: str) -> str:
        """A row bears a paper's plain name only if none of our additions was on."""
        detail = self.results[system].detail
        if count := len(detail.get("additions", ())):
            additions = f"{count} addition{'s' * (count > 1)}"
            return f"{system} ({additions} on)" if "+" in system else f"{system} + {additions}"
        return detail["paper"] if detail.get("paper", "").lower() == system else system

    def additions(self, system: str) -> list[str]:
        """A remark that names them, if there are any."""
        detail = self.results[system].detail
        on = ", ".join(detail.get("additions", ()))
        return [f"{system} is not {detail['paper']} as printed: it adds {on}."] if on else []

    def uses_context(self, system: str) -> bool:
        return self.results[system].detail.get("uses_context", False)

    def verdict(self, system: str) -> str:
        """Better means a paired 95% interval above zero. Two fixed scores decide, never the kindest."""
        if system == BLIND:
            return "the bar"
        reliance = self.results[system].detail["image_reliance"]
        if reliance["constant"]:
            return "constant, so no better than blind"
        gaps = self.differences(system, BLIND)
        # Findings named at random already beat a report that names none, so shuffling must cost something.
        clinically = gaps[self.clinical].low > 0 and reliance["drop"][self.clinical]["low"] > 0
        verdict = {
            (True, True): "better than blind",
            (True, False): "clinically no better than blind",
            (False, True): "better than blind clinically only",
            (False, False): "no better than blind",
        }[gaps["bleu4"].low > 0, clinically]
        return f"{verdict} (given the indication)" if self.uses_context(system) else verdict

    def remarks(self, system: str) -> list[str]:
        """What a reader of this system's row should be told."""
        reliance = self.results[system].detail["image_reliance"]
        said = [GIVEN_CONTEXT] if self.uses_context(system) else []
        if reliance["constant"]:
            said.append("is constant: every study gets the same report, so it does not read the image")
        elif reliance["commonest_share"] > _NEARLY_CONSTANT and reliance["distinct_reports"] > 1:
            said.append(f"gives {reliance['commonest_share']:.0%} of the studies one and the same report")
        if not reliance["constant"] and all(
            reliance["drop"][name]["low"] <= 0 for name in ("bleu4", self.clinical)
        ):
            said.append("shows no sign of reading the image: shuffling does not clearly lower its scores")
        if system != BLIND:
            gaps = {
                name: gap for name, gap in self.differences(system, BLIND).items() if name not in BY_CONCEPT
            }
            leads = {name: -gap.high if name in self.lowest_wins else gap.low for name, gap in gaps.items()}
            if unproven := [self.titles[name] for name, lead in leads.items() if lead <= 0]:
                scores = "any score" if len(unproven) == len(gaps) else ", ".join(unproven)
                said.append(f"is no better than blind on {scores}")
            clear = [
                name for name in ("bleu4", self.clinical) if gaps[name].p < SIGNIFICANT and leads[name] > 0
            ]
            if weak := [self.titles[name] for name in clear if BLIND not in self.beats(system, name)]:
                said.append(
                    f"leads blind on {' and '.join(weak)}, but not after correcting for the many pairs"
                )
        over = self.results[system].detail.get("over_reported", {})
        shares = [f"{name} in {s['written']:.1%} of studies, for {s['true']:.1%}" for name, s in over.items()]
        if shares:
            said.append(f"over-reports: it writes {'; '.join(shares)} that have it")
        return [*(f"{system} {statement}." for statement in said), *self.additions(system)]

    def summary(self, system: str) -> Json:
        detail = self.results[system].detail
        return {"verdict": self.verdict(system), "remarks": self.remarks(system), **detail}
