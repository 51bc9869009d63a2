"""A validation as one HTML file, with its plots as SVG and no scripts."""

from pathlib import Path

import jinja2

from cxrscribe.prediction.card import NOTICE
from cxrscribe.validation.result import Validation
from cxrscribe.validation.text import breakdown, score, summary


def render(validation: Validation) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    content = validation.content
    return template.render(
        content=content,
        notice=NOTICE,
        summary=summary(content),
        breakdown=breakdown(content),
        curves={concept: ranking.roc() for concept, ranking in validation.rankings.items()},
        score=score,
    )
