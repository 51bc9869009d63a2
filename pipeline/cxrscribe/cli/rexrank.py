"""`cxrscribe rexrank`."""

from pathlib import Path
from typing import Annotated

import typer


def rexrank(
    bundle: Annotated[Path, typer.Argument(help="A trained model's folder, such as models/scribe.")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    trust: Annotated[
        bool, typer.Option("--trust", help="Let the script run the plug-in code that the bundle carries.")
    ] = False,
) -> None:
    """Write a folder to submit to the ReXrank leaderboard."""
    from cxrscribe.workspace.submission import write_submission

    write_submission(bundle, folder, trust)
    typer.echo(
        f"Wrote {folder}. Its model can give away sentences of the training reports: send it only if their "
        "licence allows that."
    )
