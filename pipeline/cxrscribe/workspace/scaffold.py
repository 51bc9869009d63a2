"""A new workspace: configuration, and folders for data and plug-ins."""

import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from cxrscribe.errors import CxrscribeError
from cxrscribe.io.artifacts import write_text
from cxrscribe.workspace.params import parse_params
from cxrscribe.workspace.presets import preset_values
from cxrscribe.workspace.render import render

_PACKAGE = Path(__file__).parents[1]
# A wheel carries these inside the package (see pyproject.toml). In a checkout they lie at its root.
SKELETON = (
    "dvc.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
    "plugins/__init__.py",
    "data/README.md",
    "models/README.md",
    "metrics/README.md",
)
_REQUIREMENTS = "# Install cxrscribe first, from its checkout or wheel. Add what your plug-ins import."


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
    params = parse_params(values, f"preset {preset}")

    furnish(folder)
    write_text(folder / "params.yaml", render(params))
    write_text(folder / "dvc.lock", "schema: '2.0'\nstages: {}\n")

    git(folder, "init", "--quiet")
    for key, value in (("user.name", "cxrscribe"), ("user.email", "cxrscribe@localhost")):
        if subprocess.run(["git", "config", key], cwd=folder, capture_output=True).returncode:
            git(folder, "config", key, value)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Create a cxrscribe workspace")


def skeleton(name: str) -> str:
    packed = _PACKAGE / "workspace" / "skeleton"
    return ((packed if packed.is_dir() else _PACKAGE.parents[1]) / name).read_text(encoding="utf-8")


def furnish(folder: Path) -> list[str]:
    """Write the files that the folder lacks, name this release in its requirements, and list both."""
    missing = [name for name in SKELETON if not (folder / name).exists()]
    for name in missing:
        write_text(folder / name, skeleton(name))
    file, pin = folder / "requirements.txt", f"cxrscribe=={metadata.version('cxrscribe')}"
    text = file.read_text(encoding="utf-8") if file.exists() else _REQUIREMENTS
    text, pinned = re.subn(r"(?m)^cxrscribe==\S*", pin, text)
    write_text(file, text if pinned else f"{text.rstrip()}\n{pin}\n")
    return [*missing, file.name]


def git(folder: Path, *arguments: str) -> None:
    result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise CxrscribeError(f"`git {arguments[0]}` failed in {folder}: {' '.join(result.stderr.split())}")
