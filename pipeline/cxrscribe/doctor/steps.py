"""The stages of `dvc.yaml`, run in this process, which spares each its imports."""

import contextlib
import importlib
import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from ruamel.yaml import YAML

from cxrscribe.config.base import Section
from cxrscribe.config.generator import Schedule
from cxrscribe.io.artifacts import write_text
from cxrscribe.runtime.targets import CodeFolder
from cxrscribe.workspace import paths
from cxrscribe.workspace.params import parse_params
from cxrscribe.workspace.render import render
from cxrscribe.workspace.scaffold import skeleton


@dataclass(frozen=True)
class Step:
    name: str
    """Such as `ingest` or `train teaser`."""
    params: list[str]
    outs: list[str]

    @property
    def stage(self) -> str:
        return self.name.split()[0]

    @property
    def uses_device(self) -> bool:
        return hasattr(importlib.import_module(f"cxrscribe.stages.{self.stage}"), "on_ranks")


def steps(generators: Sequence[str]) -> Iterator[Step]:
    """In the order of `dvc.yaml`, which is one in which they can run."""
    for stage, entry in YAML(typ="safe").load(skeleton("dvc.yaml"))["stages"].items():
        for item in {None: [""], "${generators}": generators}.get(entry.get("foreach"), []):
            params, outs = (
                [
                    own.replace("${item}", item)
                    for own in entry.get("do", entry).get(key, [])
                    if isinstance(own, str)
                ]
                for key in ("params", "outs")
            )
            yield Step(f"{stage} {item}".strip(), params, outs)


def run(folder: Path, *names: str) -> None:
    with contextlib.chdir(folder), CodeFolder(Path(), ["plugins"]).active():
        for name in names:
            stage, *arguments = name.split()
            importlib.import_module(f"cxrscribe.stages.{stage}").run(*arguments)


def run_on(device: torch.device, folder: Path, name: str) -> None:
    """Without a word. `params.yaml` names the kind of device, and this chooses among several GPUs."""
    with (
        torch.cuda.device(device if device.type == "cuda" else -1),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        run(folder, name)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, whose stages do not take the caller's workspace for their home."""
    with tempfile.TemporaryDirectory(prefix="cxrscribe-") as name, mock.patch.dict(os.environ):
        os.environ.pop("DVC_ROOT", None)
        yield Path(name).resolve()


def write_params(folder: Path, values: dict[str, Any]) -> None:
    write_text(folder / paths.PARAMS, render(parse_params(values, str(paths.PARAMS))))


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: merged(base[key], value) if isinstance(value, dict) and key in base else value
        for key, value in changes.items()
    }


def in_schedules(section: Section, **values: object) -> dict[str, Any]:
    """The changes that set these keys in every section that trains and has them."""
    if isinstance(section, Schedule):
        return {key: value for key, value in values.items() if hasattr(section, key)}
    inner = {name: in_schedules(own, **values) for name, own in section if isinstance(own, Section)}
    return {name: changes for name, changes in inner.items() if changes}
