"""Which sentences of the pool cannot share a report, and which organs each speaks of."""

from itertools import product

import pandas as pd

from cxrscribe.generators.common.claims import Hierarchy
from cxrscribe.generators.scribe.pool import Role
from cxrscribe.knowledge.organs import Organ, organs_of
from cxrscribe.knowledge.term import Assertion

# Lungs can be clear at any size.
_ALLOWS = {"clear_lungs": ("hyperinflation", "low_lung_volumes", "bronchovascular_crowding")}


def with_clashes(pool: pd.DataFrame, conflicts: pd.DataFrame, hierarchy: Hierarchy) -> pd.DataFrame:
    """Adds `organs`, as numbers, and `clashes`: the rows that contradict or repeat this one, and itself."""
    excluded = {
        said: {other.rpartition(":")[0] for other in others}
        for said, others in conflicts.groupby("first")["second"]
    }

    def parts(said: str) -> tuple[str, bool, frozenset[Organ], set[str]]:
        concept, _, assertion = said.rpartition(":")
        organs = organs_of(hierarchy.lineage(concept))
        return concept, assertion == Assertion.ABSENT, organs, excluded.get(said, set())

    statements = [list(map(parts, own)) for own in pool["statements"]]
    roles, claims = pool["role"].tolist(), pool["claims"].tolist()

    def rules_out(row: int, finding: int) -> bool:
        """A normal organ has no finding. Nor is airspace disease denied beside an opacity of unknown kind."""
        seen, _, place, _ = statements[finding][0]
        kinds = hierarchy.chain if seen == claims[finding][0] else hierarchy.lineage
        return roles[row] != Role.OTHERWISE and any(
            seen in others
            or (seen in kinds(concept) if denies else organs & place and seen not in _ALLOWS.get(concept, ()))
            for concept, denies, organs, others in statements[row]
        )

    def repeats(first: int, second: int) -> bool:
        """Radiologists do follow clear lungs with what the lungs are clear of."""
        return any(
            (a == b or not a_excludes.isdisjoint(b_excludes))
            and not (a_denies != b_denies and a_organs == b_organs == {Organ.LUNGS})
            for (a, a_denies, a_organs, a_excludes), (b, b_denies, b_organs, b_excludes) in product(
                statements[first], statements[second]
            )
        )

    def clash(first: int, second: int) -> bool:
        if claims[first] and claims[second]:
            return claims[first][0] == claims[second][0]
        if claims[first] or claims[second]:
            return rules_out(second, first) if claims[first] else rules_out(first, second)
        return repeats(first, second)

    rows = range(len(pool))
    return pool.assign(
        organs=[sorted({organ.value for *_, organs, _ in own for organ in organs}) for own in statements],
        clashes=[[other for other in rows if clash(row, other)] for row in rows],
    )
