"""Builds the Typer application from the modules that define the commands.

Each command imports what it needs only when it runs, so that `--help` stays quick.
"""

from typing import Annotated

import typer
from typer import Context, Option, echo

from kgdrive.cli import (
    backtest,
    collect,
    compare,
    demo,
    events,
    export,
    files,
    notify,
    plan,
    predict,
    query,
    rules,
    serve,
    train,
)
from kgdrive.cli import workspace as workspace_commands
from kgdrive.cli.options import WorkspaceOption

app = typer.Typer(
    help="Which hard drives will fail in the next 30 days. Start with `kgdrive demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# --help lists the commands in this order.
_DRIVE_COMMANDS = (demo, collect, workspace_commands, query, predict, notify, plan, events, serve)
for module in (*_DRIVE_COMMANDS, train, backtest, compare, rules, export, files):
    app.add_typer(module.app)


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
    # `kgdrive -w FOLDER info` means the same as `kgdrive info -w FOLDER`.
    if workspace and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace}}
