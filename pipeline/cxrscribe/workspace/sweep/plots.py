"""A sweep as one page that needs no network: the score against each parameter, and the training curves."""

from html import escape
from itertools import cycle

from plotly.colors import qualitative
from plotly.subplots import make_subplots

from cxrscribe.workspace.sweep.grid import spelt
from cxrscribe.workspace.sweep.standings import Standings

CURVES = {"val_score": "Validation score", "train_loss": "Training loss"}
_COLUMNS, _ROW_PIXELS = 2, 380


def plot(standings: Standings) -> str:
    grid = standings.grid
    curves = [name for name in CURVES if any(name in run.curves for run in standings.runs)]
    axes = [(key, standings.criterion) for key in grid.varied] + [("Epoch", CURVES[name]) for name in curves]
    places = [{"row": at // _COLUMNS + 1, "col": at % _COLUMNS + 1} for at in range(len(axes))]
    rows = places[-1]["row"] if places else 1
    figure = make_subplots(rows, _COLUMNS)
    for (x, y), place in zip(axes, places, strict=True):
        figure.update_xaxes(title=escape(x), **place).update_yaxes(title=escape(y), **place)
        if x in grid.varied:
            given = list(dict.fromkeys(escape(spelt(trial.changes[x])) for trial in grid.trials))
            figure.update_xaxes(type="category", categoryarray=given, **place)
    for run, colour in zip(standings.ranked, cycle(qualitative.Dark24)):
        label = escape(grid.label(run.trial))
        points = [
            ([escape(spelt(run.trial.changes[key]))], [standings.score(run).value]) for key in grid.varied
        ]
        points += [
            (list(run.curves[n].index), list(run.curves[n])) if n in run.curves else ([], []) for n in curves
        ]
        for at, (xs, ys) in enumerate(points):
            style = {"name": label, "legendgroup": label, "showlegend": not at, "mode": "lines+markers"}
            figure.add_scatter(
                x=xs, y=ys, marker={"color": colour, "size": 6 if xs[1:] else 11}, **style, **places[at]
            )
    title = f"{grid.generator} on validation"
    figure.update_layout(title=title, height=120 + _ROW_PIXELS * rows, template="plotly_white")
    figure.update_layout(legend_title="Best first", hoverlabel_namelength=-1)
    return figure.to_html(include_plotlyjs=True, config={"displaylogo": False})
