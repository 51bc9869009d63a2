"""Write parameters as commented YAML."""

import json
import textwrap
from collections.abc import Iterator

from cxrscribe.config.base import Section

_HEADER = """\
# The pipeline's only configuration. Edit it and run `dvc repro`, or try a value with
# `dvc exp run -S key=value`. `cxrscribe preset default` restores the defaults.
"""


def render(params: Section) -> str:
    return _HEADER + "\n".join(_lines(params, "")) + "\n"


def _lines(section: Section, indent: str) -> Iterator[str]:
    plain = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        nested = isinstance(value, Section) and bool(plain[name])
        if not indent:
            yield ""
        comment = field.description or (type(value).__doc__ if nested and not indent else None) or ""
        yield from textwrap.wrap(
            " ".join(comment.split()), 100, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
        )
        if nested:
            yield f"{indent}{name}:"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{name}: {json.dumps(plain[name], ensure_ascii=False)}"  # JSON is YAML 1.2
