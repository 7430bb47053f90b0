"""Defines `kgdrive build-kg`, `remove`, `info` and `query`, which change the workspace and ask what it holds."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import JsonOption, WorkspaceOption, date_option

app = Typer()


class AnswerFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.command()
def build_kg(
    sources: Annotated[
        list[Path] | None, Argument(metavar="SOURCE...", help="Tables, smartctl JSON, zips or folders.")
    ] = None,
    mapping: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="default, paper, full or a YARRRML file. A workspace keeps its own."),
    ] = None,
    context: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="Add or update a side table: climate, rooms, firmware, firmware-history or a YARRRML file.",
        ),
    ] = None,
    again: Annotated[bool, Option("--again", help="Read files even if they were added before.")] = False,
    no_index: Annotated[bool, Option("--no-index", help="Leave the SPARQL index for the first query.")] = False,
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

    report = kgdrive.build_kg(
        *sources or (),
        mapping=mapping,
        context=context or (),
        again=again,
        index=not no_index,
        date_order=date_order,
        scheduler=scheduler,
        workspace=workspace,
    )
    echo(describe_build(report))
    echo(describe_workspace(kgdrive.info(workspace=workspace)))


@app.command()
def remove(
    drive: Annotated[list[str] | None, Option(metavar="SERIAL", help="This drive's readings.")] = None,
    since: Annotated[str | None, date_option("The readings of this day and later.")] = None,
    until: Annotated[str | None, date_option("The readings of this day and earlier.")] = None,
    context: Annotated[list[str] | None, Option(metavar="NAME", help="A side table, as `info` names it.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Take drives, days or context out of the graph.

    --drive, --since and --until narrow one another.
    """
    from kgdrive.report.summaries import describe_removal, describe_workspace

    report = kgdrive.remove(drive=drive or (), since=since, until=until, context=context or (), workspace=workspace)
    echo(describe_removal(report))
    echo(describe_workspace(kgdrive.info(workspace=workspace)))


@app.command()
def info(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Say what the workspace holds."""
    from kgdrive.report.summaries import describe_contents, describe_workspace

    contents = kgdrive.info(workspace=workspace)
    if as_json:
        echo(json.dumps(asdict(contents), indent=2, default=str))
    else:
        echo(describe_workspace(contents))
        echo(describe_contents(contents))


@app.command()
def query(
    sparql: Annotated[str, Argument(metavar="TEXT|FILE|NAME", help="SPARQL, a file of it, or a named query.")],
    style: Annotated[AnswerFormat, Option("--format", help="How to print the result.")] = AnswerFormat.table,
    values: Annotated[list[str] | None, Option("--set", metavar="NAME=TEXT", help="Give a variable a value.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Run SELECT, ASK, CONSTRUCT or DESCRIBE.

    \b
    The usual prefixes and kg: are declared. Named queries:
      failure-rate     annualised failure rate by model
      drive-history    one drive's readings, with --set serial=SERIAL
      growing-errors   drives whose error counters grew this week
      risky-pods       pods with the most expected failures, after predict --store
    """
    from kgdrive.report.answers import write_answer

    pairs = [value.partition("=") for value in values or []]
    if not all(equals for _, equals, _ in pairs):
        raise kgdrive.KgdriveError("--set takes NAME=TEXT, such as --set serial=Z305B2QN.")
    write_answer(kgdrive.query(sparql, {name: text for name, _, text in pairs}, workspace=workspace), style, sys.stdout)
