"""Defines `kgdrive infer` and `validate`, which run rules and SHACL shapes over the graph."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import JsonOption, WorkspaceOption, date_option

app = Typer()


@app.command()
def infer(
    rules: Annotated[
        list[str] | None,
        Argument(metavar="[RULE]...", help="SPARQL CONSTRUCT files, folders of them, or shipped names."),
    ] = None,
    drop: Annotated[bool, Option("--drop", help="Take these rules, or all, out again with their triples.")] = False,
    drop_risks: Annotated[bool, Option("--drop-risks", help="Take out what `predict --store` stored.")] = False,
    list_only: Annotated[bool, Option("--list", help="Only show the workspace's rules.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add expert rules to the graph, and run them.

    \b
    The workspace keeps them, and runs them on each new day. With no RULE, the first four of:
      five-counters     one of Backblaze's five counters is above zero
      growing-pending   pending sectors grew within a week
      running-hot       a disk is at 45 degrees Celsius or more
      cable-errors      link errors grew within a week
      entailment        store what the ontology entails; adds half or more to the graph
    """
    from kgdrive.report.rules import describe_rules

    result = kgdrive.infer(*rules or [], drop=drop, drop_risks=drop_risks, list_only=list_only, workspace=workspace)
    echo(describe_rules(result))


@app.command()
def validate(
    since: Annotated[str | None, date_option("The first day. [default: 500,000 readings back]")] = None,
    until: Annotated[str | None, date_option("The last day. [default: the newest]")] = None,
    shapes: Annotated[
        list[Path] | None, Option(metavar="FILE.ttl", help="Your own shapes, in place of the shipped ones.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Check the graph against SHACL shapes, and list what is wrong by drive and day.

    The exit status is 1 if a shape is violated. Warnings leave it at 0.
    """
    from kgdrive.report.validation import describe_validation

    result = kgdrive.validate(since=since, until=until, shapes=shapes or (), workspace=workspace)
    if as_json:
        echo(json.dumps({"conforms": result.conforms} | asdict(result), indent=2, default=str))
    else:
        echo(describe_validation(result))
    if not result.conforms:
        raise Exit(1)
