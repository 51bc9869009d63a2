"""Which experiments a table needs. Rows that can share an experiment do."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, YAMLError

from cxrscribe.errors import CxrscribeError
from cxrscribe.workspace.params import Params, parse_params
from cxrscribe.workspace.reproduction.designs import Design, Row


@dataclass(frozen=True)
class Experiment:
    name: str
    """Ends in a digest of its parameters, code and data, so a finished one is never stale."""
    settings: list[str]
    """For `dvc exp run -S`."""
    rows: list[Row]

    @property
    def digest(self) -> str:
        """Equal for the same rows in another table, whose experiment then serves both."""
        return self.name.rpartition("-")[2]


def with_settings(values: Mapping[str, Any], settings: Iterable[str]) -> dict[str, Any]:
    """The parameters as `dvc exp run -S key=value` would leave them."""
    changed = deepcopy(dict(values))
    for setting in settings:
        key, equals, text = setting.partition("=")
        *sections, last = key.lstrip("+").split(".")
        try:
            value = YAML(typ="safe").load(text)
        except YAMLError:
            equals = ""
        section: Any = changed
        for name in sections:
            section = section.setdefault(name, {}) if isinstance(section, dict) else None
        if not equals or not isinstance(section, dict):
            raise CxrscribeError(f"-S {setting} is not a parameter and its value, such as data.split=random.")
        section[last] = value
    return changed


def plan(table: str, design: Design, values: Mapping[str, Any], seeds: int, state: str) -> list[Experiment]:
    """Seeds count up from each generator's own. `state` identifies the code and the data."""
    base = parse_params(values, "params.yaml")
    experiments = []
    for offset in range(seeds):
        groups: list[list[Row]] = []
        for row in design.rows:
            if offset and not hasattr(getattr(base, row.generator).train, "seed"):
                continue
            if not groups or row.generator in [other.generator for other in groups[-1]]:
                groups.append([])
            groups[-1].append(row)
        for rows in groups:
            settings = _settings(rows, base, offset)
            params = parse_params(with_settings(values, settings), "params.yaml")
            identity = params.model_dump_json(exclude={"compute"}) + state
            variant = re.sub(r"\W", "", rows[-1].label.replace("-", "no")) if len(groups) > 1 else "all"
            digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
            experiments.append(Experiment(f"{table}-{variant}-{offset}-{digest}".lower(), settings, rows))
    return experiments


def _settings(rows: Sequence[Row], base: Params, offset: int) -> list[str]:
    changes: dict[str, object] = {"generators": [row.generator for row in rows]}
    for row in rows:
        changes |= {f"{row.generator}.{key}": value for key, value in row.changes.items()}
        if (seed := getattr(getattr(base, row.generator).train, "seed", None)) is not None:
            changes[f"{row.generator}.train.seed"] = seed + offset
    return [f"{key}={json.dumps(value)}" for key, value in changes.items()]
