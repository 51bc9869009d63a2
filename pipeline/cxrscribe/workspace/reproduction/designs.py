"""Each table's rows, as changes to the workspace's own parameters, and the differences that it tests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.comparison import BLIND
from cxrscribe.workspace.params import Params


@dataclass(frozen=True)
class Row:
    label: str
    generator: str
    changes: dict[str, object] = field(default_factory=dict)
    """By dotted key below the generator's section."""


@dataclass(frozen=True)
class Design:
    title: str
    rows: list[Row]
    contrasts: list[tuple[str, str]]
    """Pairs of labels: the first less the second."""
    concerns: tuple[str, ...] = ()
    """The scores by concept that its idea should move."""
    curves: dict[str, str] = field(default_factory=dict)
    """Validation curves to show at the kept epoch, with their titles."""


_BLIND = Row(BLIND, BLIND)
_TAIL = ("tail_recall", "tail_f1")
_ALIGNMENT = {
    "val_recall": "Own report in the 10 nearest",
    "val_precision": "Others there with its finding",
    "val_chance": "By chance",
}


def _main(params: Params) -> Design:
    seeing = [name for name in params.generators if name != BLIND]
    contrasts = [(name, BLIND) for name in seeing] + [(seeing[-1], name) for name in seeing[:-1]]
    return Design("The generators", [_BLIND, *(Row(name, name) for name in seeing)], contrasts)


def _kclva_2(_: Params) -> Design:
    rows = [
        Row(
            f"{title}{sign}VA", "kclva", {"train.contrastive.loss": loss, "train.view_attention": sign == "+"}
        )
        for title, loss in (("InfoNCE", "infonce"), ("WCL", "wcl"))
        for sign in "-+"
    ]
    pairs = [(1, 0), (3, 2), (2, 0), (3, 1), (3, 0)]
    contrasts = [(rows[a].label, rows[b].label) for a, b in pairs]
    return Design("KCLVA, Table 2", [_BLIND, *rows], contrasts, ("concept_f1", "one_view_f1"), _ALIGNMENT)


def _teaser_3(params: Params) -> Design:
    if not (weight := params.teaser.train.contrastive_weight):
        raise CxrscribeError("Table III switches TCL on: teaser.train.contrastive_weight must be above 0.")
    parts = {
        "+TSE": ("train.separable", False, True),
        "+TCL": ("train.contrastive_weight", 0.0, weight),
        "+ABS": ("train.abstractor", False, True),
        "+SORT": ("generate.sort", False, True),
    }
    rows = [Row("BASE", "teaser", {key: off for key, off, _ in parts.values()})]
    for label, (key, _, on) in parts.items():
        rows.append(Row(label, "teaser", rows[-1].changes | {key: on}))
    steps = [(later.label, earlier.label) for earlier, later in pairwise(rows)]
    return Design(
        "Teaser, Table III: each row adds a part", [_BLIND, *rows], [*steps, ("+SORT", "BASE")], _TAIL
    )


def _teaser_rare(params: Params) -> Design:
    if not (params.teaser.train.separable and params.teaser.train.rare_queries):
        raise CxrscribeError(
            "This table needs rare queries: set teaser.train.separable, and rare_queries above 0."
        )
    # In this order, J = 0 and the full model are the very experiments of Table V.
    lesser = [
        Row("J = 0", "teaser", {"train.rare_queries": 0}),
        Row("TSE off", "teaser", {"train.separable": False}),
    ]
    rows = [_BLIND, *lesser, Row("Full", "teaser")]
    return Design("Teaser: what the rare queries add", rows, [("Full", row.label) for row in lesser], _TAIL)


def _sweep(title: str, symbol: str, key: str, factors: tuple[float, ...]) -> Callable[[Params], Design]:
    """Multiples of the workspace's value, which under the paper's preset are the paper's values."""

    def design(params: Params) -> Design:
        if not (own := getattr(params.teaser.train, key)):
            raise CxrscribeError(f"This table varies teaser.train.{key}, which must be above 0.")
        values = sorted({round(own * factor) for factor in factors})
        rows = [Row(f"{symbol} = {value}", "teaser", {f"train.{key}": value}) for value in values]
        return Design(title, [_BLIND, *rows], [(row.label, rows[0].label) for row in rows[1:]], _TAIL)

    return design


_DESIGNS = {
    "main": _main,
    "kclva-2": _kclva_2,
    "teaser-3": _teaser_3,
    "teaser-4": _sweep("Teaser, Table IV: visual queries", "K", "visual_queries", (0, 0.5, 1, 2)),
    "teaser-5": _sweep("Teaser, Table V: rare queries", "J", "rare_queries", (0, 0.5, 1, 1.5)),
    "teaser-rare": _teaser_rare,
}


def design(name: str, params: Params) -> Design:
    if name not in _DESIGNS:
        raise CxrscribeError(f"There is no table {name!r}: choose from {', '.join(_DESIGNS)}.")
    return _DESIGNS[name](params)
