"""The groups of studies that a column of the label table makes."""

from collections.abc import Collection, Sequence

import pandas as pd

from cxrscribe.errors import CxrscribeError

MAX_GROUPS = 20
_EMPTY = "(empty)"


def group_names(column: str, cells: Sequence[Collection[str]]) -> pd.Categorical:
    """Each study's group, from the values in its rows. A column of many numbers is cut at its quartiles."""
    names = pd.Series(["+".join(sorted(own)) or None for own in cells], dtype=object)
    numbers = pd.to_numeric(names.str.replace(",", "."), errors="coerce")
    if names.nunique() <= MAX_GROUPS:
        order = pd.DataFrame({"number": numbers, "name": names}).sort_values(["number", "name"])["name"]
    elif numbers.count() == names.count():
        quarters = numbers.groupby(numbers.rank(method="min").sub(1) * 4 // numbers.count())
        low, high = quarters.transform("min"), quarters.transform("max")
        names = pd.Series([f"{a:.10g} to {b:.10g}" for a, b in zip(low, high, strict=True)]).where(
            low.notna()
        )
        order = names[low.sort_values().index]
    else:
        raise CxrscribeError(
            f"The column {column} has {names.nunique():,} different values: break down by one with at most "
            f"{MAX_GROUPS}, or with numbers only."
        )
    return pd.Categorical(names.fillna(_EMPTY), order.fillna(_EMPTY).unique())
