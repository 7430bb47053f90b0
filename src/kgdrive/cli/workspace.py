"""Defines `kgdrive build-kg` and `remove`, which change the workspace."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import DatabaseOption, WorkspaceOption, date_option

app = Typer()


@app.command()
def build_kg(
    sources: Annotated[
        list[Path] | None, Argument(metavar="SOURCE...", help="Tables, smartctl's output, histories, zips or folders.")
    ] = None,
    mapping: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="default, paper, full or a YARRRML or RML file. A workspace keeps its own."),
    ] = None,
    remap: Annotated[bool, Option("--remap", help="Move the workspace to --mapping, from its stored rows.")] = False,
    context: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="Add or update a side table: climate, rooms, firmware, firmware-history or a YARRRML or RML file.",
        ),
    ] = None,
    database: DatabaseOption = None,
    again: Annotated[
        bool, Option("--again", help="Restore damaged tables, and fill gaps from files that were added before.")
    ] = False,
    index: Annotated[
        bool | None, Option("--index/--no-index", help="Load the SPARQL index now. By default, only if that is quick.")
    ] = None,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy|ymd", help="How to read dates such as 01/02/2024.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Read and map on this Dask cluster, which shares these files.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Add drive files and context to the knowledge graph."""
    from kgdrive.report.summaries import describe_build, describe_workspace
    from kgdrive.workspace.folder import Workspace
    from kgdrive.workspace.info import summarise

    report = kgdrive.build_kg(
        *sources or (),
        mapping=mapping,
        remap=remap,
        context=context or (),
        database=database,
        again=again,
        index=index,
        date_order=date_order,
        scheduler=scheduler,
        workspace=workspace,
    )
    echo(describe_build(report))
    echo(describe_workspace(summarise(Workspace(workspace))))


@app.command()
def remove(
    drive: Annotated[list[str] | None, Option(metavar="SERIAL", help="This drive's readings.")] = None,
    since: Annotated[str | None, date_option("The readings of this day and later.")] = None,
    until: Annotated[str | None, date_option("The readings of this day and earlier.")] = None,
    context: Annotated[list[str] | None, Option(metavar="NAME", help="A side table, as `info` names it.")] = None,
    damaged: Annotated[bool, Option("--damaged", help="What is damaged and cannot be restored.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Take drives, days or context out of the graph.

    --drive, --since and --until narrow one another.
    """
    from kgdrive.report.summaries import describe_removal, describe_workspace
    from kgdrive.workspace.folder import Workspace
    from kgdrive.workspace.info import summarise

    report = kgdrive.remove(
        drive=drive or (), since=since, until=until, context=context or (), damaged=damaged, workspace=workspace
    )
    echo(describe_removal(report))
    echo(describe_workspace(summarise(Workspace(workspace))))
