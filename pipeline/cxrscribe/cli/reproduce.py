"""`cxrscribe reproduce`."""

from enum import StrEnum
from typing import Annotated

import typer

from cxrscribe.runtime.process import run_code_beside


class _Split(StrEnum):
    TEST = "test"
    VAL = "val"


def reproduce(
    table: Annotated[str, typer.Argument(help="main, kclva-2, teaser-3, teaser-4, teaser-5 or teaser-rare.")],
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each row.")] = 1,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set-param", "-S", metavar="KEY=VALUE", help="A change to params.yaml for all rows."),
    ] = None,
    split: Annotated[_Split, typer.Option(help="Choose settings on val only.")] = _Split.TEST,
    jobs: Annotated[int, typer.Option(min=1, help="Experiments at a time.")] = 1,
) -> None:
    """Run a table as queued DVC experiments, and print it. Finished experiments are not run again."""
    run_code_beside("cxrscribe")  # experiments are named after the code that runs them
    from cxrscribe.workspace.reproduction import table as tables

    print(tables.reproduce(table, seeds, settings or [], split.value, jobs), end="")
