"""How likely each statement of a sentence is."""

import math
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd

from cxrscribe.generators.common.claims import Hierarchy, finding_of, is_detail
from cxrscribe.generators.common.report import Concept
from cxrscribe.knowledge.term import Assertion

Chance = TypeVar("Chance", float, np.ndarray)


def joint(claim: str, probability: Mapping[str, Chance]) -> Chance:
    """A detail's own probability is conditional on its finding."""
    return probability[claim] * (probability[finding_of(claim)] if is_detail(claim) else 1)


def statement_table(
    used: Collection[str],
    conflicts: pd.DataFrame,
    hierarchy: Hierarchy,
    reports: list[set[str]],
    assessed: Collection[str],
) -> pd.DataFrame:
    """For each "concept:assertion": the assessed `claim` that it makes, or those that speak `against` it.

    A statement with neither is a convention: the denial of what is not assessed, or a normal statement
    whose exceptions in the training reports are mostly not assessed.
    """
    excluded = conflicts.groupby("first")["second"].agg(list).to_dict()
    rows = []
    for said in sorted(used):
        concept, _, assertion = said.rpartition(":")
        claim = hierarchy.claim(concept)
        exceptions = {hierarchy.claim(other.rpartition(":")[0]) for other in excluded.get(said, ())}
        against = exceptions & set(assessed)
        if assertion == Assertion.ABSENT:
            judged = claim in assessed
        else:
            seen, all_ = (sum(not own.isdisjoint(some) for own in reports) for some in (against, exceptions))
            judged = 2 * seen > all_
        widest = sorted(c for c in against if judged and hierarchy.with_wider(c) & against == {c})
        made = claim if claim in assessed and not exceptions else ""
        rows.append((said, concept, hierarchy.names[concept], assertion, made, widest))
    return pd.DataFrame(rows, columns=["statement", "concept", "name", "assertion", "claim", "against"])


class Evidence:
    def __init__(self, table: pd.DataFrame) -> None:
        columns = table[["statement", "concept", "name", "assertion", "claim", "against"]]
        self._rows = {said: rest for said, *rest in columns.itertuples(index=False)}

    def concept(self, said: str, probability: Mapping[str, float], apart: Collection[str] = ()) -> Concept:
        """`apart` holds the findings that an "otherwise" sets aside."""
        concept, name, assertion, claim, against = self._rows[said]
        doubts = [joint(other, probability) for other in against if finding_of(other) not in apart]
        holds = joint(claim, probability) if claim else self._none_of(doubts) if doubts else None
        return Concept(concept, name, assertion, holds)

    def _none_of(self, probabilities: list[float]) -> float:
        """As if the findings were independent. They tend to come together, so this errs towards doubt."""
        return math.prod(1 - probability for probability in probabilities)
