"""The report as one HTML file, with its styles, scripts and data inside."""

from collections.abc import Mapping
from importlib.resources import files

import jinja2
from plotly.offline import get_plotlyjs

from cxrscribe.evaluation.results import Json
from cxrscribe.inspector.payload import encode

_SHARED_SCRIPTS = ("dom", "address", "table", "plots", "pairing", "evidence", "study")


def _asset(name: str) -> str:
    return (files("cxrscribe.inspector") / "assets" / name).read_text(encoding="utf-8")


def render(corpus: Json, pages: Mapping[str, Json]) -> str:
    """`pages` holds the data for each page's script, in the order of the tabs."""
    template = jinja2.Template(_asset("index.html"), autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        corpus=corpus,
        pages={name: encode(content) for name, content in pages.items()},
        style=_asset("style.css") + _asset("marks.css"),
        plotly=get_plotlyjs(),
        script="\n".join(_asset(f"{name}.js") for name in (*_SHARED_SCRIPTS, *pages, "main")),
    )
