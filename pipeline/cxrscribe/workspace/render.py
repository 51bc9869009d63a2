"""Write parameters as commented YAML."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML

from cxrscribe.config.base import Section

_HEADER = """\
# The pipeline's only configuration. Edit it and run `dvc repro`, or try a value with
# `dvc exp run -S key=value`. `cxrscribe preset default` restores the defaults.
"""


def render(params: Section) -> str:
    return _HEADER + "".join(line for name in params.model_dump() for line in entry(params, name, 0))


def entry(section: Section, name: str, indent: int) -> Iterator[str]:
    """The lines of one key, with its comment."""
    value, plain, margin = getattr(section, name), section.model_dump(mode="json")[name], " " * indent
    nested = isinstance(value, Section) and bool(plain)
    comment = type(section).model_fields[name].description or (nested and not indent and value.__doc__) or ""
    yield "" if indent else "\n"
    yield from (f"{margin}# {line}\n" for line in textwrap.wrap(" ".join(comment.split()), 98 - indent))
    # JSON is YAML 1.2.
    yield f"{margin}{name}:{'' if nested else ' ' + json.dumps(plain, ensure_ascii=False)}\n"
    for inner in plain if nested else ():
        yield from entry(value, inner, indent + 2)


def with_missing(text: str, params: Section) -> tuple[str, list[str]]:
    """The user's YAML, comments and all, with the keys of `params` that it lacks, and those keys."""
    lines, insertions = (text.rstrip("\n") + "\n").splitlines(keepends=True), []

    def visit(section: Section, given: Any, prefix: str) -> None:
        line, column = given.lc.line, given.lc.col
        flow = lines[line][column] == "{"
        while line and not flow and lines[line - 1].lstrip().startswith("#"):
            line -= 1
        start = len("".join(lines[:line] if prefix or flow else lines))
        for name, value in section.model_dump(mode="json").items():
            if name not in given and flow:
                insertions.append((start + column + 1, prefix + name, f"{name}: {json.dumps(value)}, "))
            elif name not in given:
                insertions.append((start, prefix + name, "".join(entry(section, name, column))))
            elif isinstance(inner := getattr(section, name), Section):
                visit(inner, given[name], f"{prefix}{name}.")

    visit(params, YAML().load(text), "")
    text = "".join(lines)
    for start, _, addition in sorted(insertions, key=lambda insertion: insertion[0])[::-1]:
        text = text[:start] + addition + text[start:]
    return text, [key for _, key, _ in insertions]
