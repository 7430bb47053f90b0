"""The program and its commands. Each command's imports wait until it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Context, Option, echo

from kgdrive.cli import backtest, collect, compare, export, predict, rules, serve, tables, train
from kgdrive.cli import workspace as workspace_commands
from kgdrive.cli.demo import FOLDER, run_demo
from kgdrive.cli.options import WorkspaceOption

app = typer.Typer(
    help="Which hard drives will fail in the next 30 days. Start with `kgdrive demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (collect, workspace_commands, predict, serve, train, backtest, compare, rules, export, tables):
    app.add_typer(group.app)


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
def demo(
    workspace: Annotated[Path, Option("--workspace", "-w", help="Where to build it.")] = FOLDER / "workspace",
) -> None:
    """Run the whole job on a simulated fleet of 2,000 drives, in ./kgdrive-demo."""
    run_demo(lambda arguments: app(arguments, prog_name="kgdrive", standalone_mode=False), workspace)
