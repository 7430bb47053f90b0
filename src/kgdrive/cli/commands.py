"""The commands and their options. Imports wait until a command runs, so that `--help` is quick."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option, echo

import kgdrive
from kgdrive.cli.demo import FOLDER, run_demo

app = typer.Typer(
    help="Which hard drives will fail in the next 30 days. Start with `kgdrive demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_WORKSPACE_HELP = "The workspace folder. [default: $KGDRIVE_WORKSPACE, else ./kgdrive-data]"
WorkspaceOption = Annotated[Path | None, Option("--workspace", "-w", help=_WORKSPACE_HELP)]
DeviceOption = Annotated[
    str, Option(metavar="auto|cpu|cuda", help="Where to compute; auto takes a GPU if there is one.")
]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        echo(f"kgdrive {version('kgdrive')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: Context,
    workspace: WorkspaceOption = None,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if workspace and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace}}


@app.command()
def build_kg(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help="CSV, gzip, zip or Parquet files, or folders.")],
    mapping: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="default, paper, full or a YARRRML file. A workspace keeps its own."),
    ] = None,
    no_index: Annotated[bool, Option("--no-index", help="Leave the SPARQL index for the first query.")] = False,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy|ymd", help="How to read dates such as 01/02/2024.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Add drive files to the knowledge graph."""
    from kgdrive.report.summaries import describe_build, describe_workspace

    report = kgdrive.build_kg(*sources, mapping=mapping, index=not no_index, date_order=date_order, workspace=workspace)
    echo(describe_build(report))
    echo(describe_workspace(kgdrive.info(workspace=workspace)))


@app.command()
def info(
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False, workspace: WorkspaceOption = None
) -> None:
    """Say what the workspace holds."""
    from kgdrive.report.summaries import describe_workspace

    found = kgdrive.info(workspace=workspace)
    if as_json:
        echo(json.dumps(asdict(found), indent=2, default=str))
    else:
        echo(describe_workspace(found))
        echo(f"Mapping: {found.mapping or 'none yet'}. Models: {', '.join(found.models) or 'none yet'}.")


@app.command()
def query(
    sparql: Annotated[str, Argument(metavar="TEXT|FILE|NAME", help="SPARQL, a file of it, or a named query.")],
    style: Annotated[Format, Option("--format", help="How to print the result.")] = Format.table,
    values: Annotated[list[str] | None, Option("--set", metavar="NAME=TEXT", help="Give a variable a value.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Run SELECT, ASK, CONSTRUCT or DESCRIBE.

    \b
    The usual prefixes and kg: are declared. Named queries:
      failure-rate     annualised failure rate by model
      drive-history    one drive's readings, with --set serial=SERIAL
      growing-errors   drives whose error counters grew this week
    """
    from kgdrive.report.answers import write_answer

    pairs = [value.partition("=") for value in values or []]
    if not all(equals for _, equals, _ in pairs):
        raise kgdrive.KgdriveError("--set takes NAME=TEXT, such as --set serial=Z305B2QN.")
    write_answer(kgdrive.query(sparql, {name: text for name, _, text in pairs}, workspace=workspace), style, sys.stdout)


@app.command()
def train_rgcn(
    device: DeviceOption = "auto",
    until: Annotated[
        str | None, Option(metavar="DATE", help="Learn from no day after this, and skip the backtest.")
    ] = None,
    horizon: Annotated[int, Option(metavar="DAYS", help="Predict failure within this many days.")] = 30,
    seed: Annotated[int, Option(metavar="N", help="On one CPU, the same seed and data give the same model.")] = 0,
    name: Annotated[str, Option(help="The name to save the model under.")] = "rgcn",
    workspace: WorkspaceOption = None,
) -> None:
    """Backtest, train and save the graph model."""
    from kgdrive.report.summaries import describe_card

    card = kgdrive.train_rgcn(device=device, until=until, horizon=horizon, seed=seed, name=name, workspace=workspace)
    echo(describe_card(card))


@app.command()
def predict(
    model: Annotated[str, Option(metavar="NAME", help="The saved model to use.")] = "rgcn",
    since: Annotated[str | None, Option(metavar="DATE", help="Score every reading from this day on.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write every row to a .csv or .parquet file.")] = None,
    top: Annotated[int, Option(min=0, metavar="N", help="How many rows to print; 0 prints all.")] = 20,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Rank the newest day's drives by their risk of failure."""
    from kgdrive.report.ranking import describe_ranking

    ranked = kgdrive.predict(model=model, since=since, output=output, device=device, workspace=workspace)
    echo(describe_ranking(ranked, top, by_reading=since is not None))
    if output:
        echo(f"Wrote all {len(ranked):,} rows to {output}.", err=True)
    elif 0 < top < len(ranked):
        echo(f"Showing the top {top}. For the rest, add --top N or -o FILE.csv.", err=True)


@app.command("map")
def map_tables(
    mapping: Annotated[Path, Argument(metavar="MAPPING", help="A YARRRML file. Its source paths are relative to it.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A .nq or .nt file. [default: stdout]")] = None,
) -> None:
    """Turn any tables into RDF, with no workspace."""
    triples = kgdrive.map_tables(mapping, output or sys.stdout.buffer)
    echo(f"Wrote {triples:,} triples.", err=True)


@app.command()
def demo(
    workspace: Annotated[Path, Option("--workspace", "-w", help="Where to build it.")] = FOLDER / "workspace",
) -> None:
    """Run the whole job on a simulated fleet of 2,000 drives, in ./kgdrive-demo."""
    run_demo(lambda arguments: app(arguments, prog_name="kgdrive", standalone_mode=False), workspace)
