"""Defines `kgdrive info` and `query`, which ask what the workspace holds."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import JsonOption, WorkspaceOption

app = Typer()


class AnswerFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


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
