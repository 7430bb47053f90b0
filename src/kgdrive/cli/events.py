"""Defines the commands with which an operator says what became of a drive."""

from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import ModelOption, WorkspaceOption, date_option

app = Typer()

_Serial = Annotated[str, Argument(metavar="SERIAL", help="The drive, as predict names it.")]
_Undo = Annotated[bool, Option("--undo", help="Take it back.")]


@app.command()
def acknowledge(
    serial: _Serial,
    note: Annotated[str, Option(metavar="TEXT", help="Text to show beside the drive.")] = "",
    undo: _Undo = False,
    model: ModelOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Keep a drive quiet until one of its warning signs grows or a new one appears."""
    day = kgdrive.acknowledge(serial, note=note, undo=undo, model=model, workspace=workspace)
    if undo:
        echo(f"Took back that {serial} was acknowledged on {day}.")
    else:
        echo(f"Acknowledged {serial}. It stays quiet until one of its signs grows or a new one appears.")


@app.command()
def retire(
    serial: _Serial,
    date: Annotated[str | None, date_option("Its last day in service. [default: its last reading]")] = None,
    undo: _Undo = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Record that a drive was taken out without failing. It leaves the list, and keeps its history."""
    day = kgdrive.retire(serial, date=date, undo=undo, workspace=workspace)
    echo(f"{'Took back' if undo else 'Recorded'} that {serial} was retired on {day}.")


@app.command()
def record_failure(
    serial: _Serial,
    date: Annotated[str | None, date_option("The day of failure. [default: its last reading]")] = None,
    undo: _Undo = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Record that a drive failed. It leaves the list, and models can learn from it."""
    day = kgdrive.record_failure(serial, date=date, undo=undo, workspace=workspace)
    echo(f"{'Took back' if undo else 'Recorded'} that {serial} failed on {day}.")
