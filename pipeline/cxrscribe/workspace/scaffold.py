"""A new workspace. It gets its own copy of the code, so that its results stay tied to that code."""

import shutil
import subprocess
from pathlib import Path

from cxrscribe.config.base import validate
from cxrscribe.errors import CxrscribeError
from cxrscribe.io.artifacts import write_text
from cxrscribe.workspace.params import Params
from cxrscribe.workspace.presets import preset_values
from cxrscribe.workspace.render import render

_PACKAGE = Path(__file__).parents[1]
# A wheel carries these inside the package (see pyproject.toml). In a checkout they lie at its root.
_SKELETON = (
    "dvc.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
    "pipeline/run.py",
    "data/README.md",
    "models/README.md",
    "metrics/README.md",
)


def create_workspace(folder: Path, data: Path | None, preset: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CxrscribeError(f"{folder} is not an empty folder: choose another.")
    if shutil.which("git") is None:
        raise CxrscribeError("git is not installed, and DVC's experiments need it.")
    values = preset_values(preset)
    if data is not None:
        if not data.exists():
            raise CxrscribeError(f"--data {data} does not exist.")
        values.setdefault("data", {})["root"] = str(data.resolve())
    params = validate(Params, values, f"preset {preset}")

    packed = _PACKAGE / "workspace" / "skeleton"
    for name in _SKELETON:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile((packed if packed.is_dir() else _PACKAGE.parents[1]) / name, folder / name)
    shutil.copytree(
        _PACKAGE, folder / "pipeline" / "cxrscribe", ignore=shutil.ignore_patterns("__pycache__", "skeleton")
    )
    write_text(folder / "params.yaml", render(params))
    write_text(folder / "dvc.lock", "schema: '2.0'\nstages: {}\n")

    _git(folder, "init", "--quiet")
    for key, value in (("user.name", "cxrscribe"), ("user.email", "cxrscribe@localhost")):
        if subprocess.run(["git", "config", key], cwd=folder, capture_output=True).returncode:
            _git(folder, "config", key, value)
    _git(folder, "add", "--all")
    _git(folder, "commit", "--quiet", "--message", "Create a cxrscribe workspace")


def _git(folder: Path, *arguments: str) -> None:
    result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise CxrscribeError(f"`git {arguments[0]}` failed in {folder}: {' '.join(result.stderr.split())}")
