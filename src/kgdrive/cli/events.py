"""Defines the commands with which an operator says what became of a drive."""

from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import WorkspaceOption

app = Typer()


@app.command()
def record_failure(
    serial: Annotated[str, Argument(metavar="SERIAL", help="The drive, as predict names it.")],
    date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="The day of failure. [default: the day of its last reading]")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Record that a drive failed. It leaves the list, and models can learn from it."""
    day = kgdrive.record_failure(serial, date=date, workspace=workspace)
    echo(f"Recorded that {serial} failed on {day}.")
