"""Defines `kgdrive info` and `query`, which ask what the workspace holds."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.interrupts import exit_if_ctrl_c_is_ignored
from kgdrive.cli.options import JsonOption, WorkspaceOption

app = Typer()


class AnswerFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


class Engine(StrEnum):
    auto = "auto"
    oxigraph = "oxigraph"
    columns = "columns"


@app.command()
def info(
    terms: Annotated[bool, Option("--terms", help="List the graph's classes and predicates, for SPARQL.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say what the workspace holds."""
    from kgdrive.report.summaries import describe_contents, describe_workspace

    if terms:
        from kgdrive.report.answers import terms_table

        found = kgdrive.terms(workspace=workspace)
        echo(json.dumps(list(map(asdict, found)), indent=2) if as_json else terms_table(found))
        return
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
    engine: Annotated[Engine, Option(help="columns is quick; oxigraph runs any query; auto chooses.")] = Engine.auto,
    workspace: WorkspaceOption = None,
) -> None:
    """Run SELECT, ASK, CONSTRUCT or DESCRIBE.

    \b
    The usual prefixes and kg: are declared. `info --terms` lists the terms.
    Named queries:
      failure-rate     annualised failure rate by model
      drive-history    one drive's readings, with --set serial=SERIAL
      growing-errors   drives whose error counters grew this week
      risky-pods       pods with the most expected failures, after predict --store
    """
    from kgdrive.report.answers import write_answer
    from kgdrive.report.text import printable
    from kgdrive.sparql.empty import why_empty
    from kgdrive.sparql.prepare import prepare
    from kgdrive.sparql.query import run_query
    from kgdrive.workspace.folder import Workspace

    pairs = [value.partition("=") for value in values or []]
    if not all(equals for _, equals, _ in pairs):
        raise kgdrive.KgdriveError("--set takes NAME=TEXT, such as --set serial=Z305B2QN.")
    prepared, folder = prepare(sparql, {name: text for name, _, text in pairs}), Workspace(workspace)
    with exit_if_ctrl_c_is_ignored():
        is_empty = write_answer(run_query(prepared, folder, engine), style, sys.stdout)
    sys.stdout.flush()
    for cause in why_empty(prepared, folder) if is_empty else []:
        echo(printable(cause), err=True)
