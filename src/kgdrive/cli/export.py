"""Defines `kgdrive export` and `draw`, which write the graph to an RDF file or a picture."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import WorkspaceOption, date_option, output_option

app = Typer()


@app.command()
def export(
    output: Annotated[Path, output_option("A .nt, .ttl, .csv or .graphml file. Add .gz to gzip it.")],
    drive: Annotated[list[str] | None, Option(metavar="SERIAL", help="Only this drive. May be repeated.")] = None,
    since: Annotated[str | None, date_option("Only readings from this day on.")] = None,
    until: Annotated[str | None, date_option("Only readings up to this day.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the graph, or a part of it, to a file."""
    triples = kgdrive.export(output, drives=drive or (), since=since, until=until, workspace=workspace)
    echo(f"Wrote {triples:,} triples to {output}.", err=True)


@app.command()
def draw(
    serial: Annotated[str, Argument(metavar="SERIAL", help="The drive's serial number.")],
    output: Annotated[Path, output_option("A .png, .svg or .pdf file.")],
    date: Annotated[str | None, Option("--date", metavar="DATE", help="The day. [default: the drive's last]")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw the graph around one reading."""
    echo(f"Wrote {kgdrive.draw(serial, output, date=date, workspace=workspace)}.", err=True)
