"""`cxrscribe init`, `preset` and `prefetch`."""

from pathlib import Path
from typing import Annotated

import typer

_PRESETS = "default, teaser-iu, teaser-mimic, kclva-iu or kclva-mimic"


def init(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    data: Annotated[Path | None, typer.Option(help="A data set or manifest. Without it, the demo.")] = None,
    preset: Annotated[str, typer.Option(help=f"{_PRESETS}.")] = "default",
) -> None:
    """Create a git and DVC workspace that is ready for `dvc repro`."""
    from cxrscribe.workspace.scaffold import create_workspace

    create_workspace(folder, data, preset)
    print(f"Created {folder}. Run `dvc repro` in it.")


def preset(name: Annotated[str, typer.Argument(help=f"{_PRESETS}.")]) -> None:
    """Apply a paper's own settings to params.yaml, or go back to the defaults."""
    from cxrscribe.workspace.paths import PARAMS
    from cxrscribe.workspace.presets import apply_preset

    changes = apply_preset(PARAMS, name)
    print("\n".join(changes) if changes else f"{PARAMS} already has these settings.")


def prefetch() -> None:
    """Download the models that params.yaml names, so that the pipeline runs without a network."""
    from cxrscribe.workspace.params import read_params
    from cxrscribe.workspace.paths import PARAMS
    from cxrscribe.workspace.prefetch import prefetch

    for name, path in prefetch(read_params(PARAMS)):
        print(f"{name}: {path}", flush=True)
