"""Defines `kgdrive demo`, which runs the four main commands on a simulated fleet."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer, echo, secho

import kgdrive

app = Typer()

_FOLDER = Path("kgdrive-demo")


@app.command()
def demo(
    context: Context,
    workspace: Annotated[Path, Option("--workspace", "-w", help="Where to build it.")] = _FOLDER / "workspace",
) -> None:
    """Run the whole job on a simulated fleet of 2,000 drives, in ./kgdrive-demo."""
    if workspace.exists() and any(workspace.glob("[!.]*")):
        existing = kgdrive.info(workspace=workspace)
        if existing.readings and not existing.simulated:
            raise kgdrive.KgdriveError(f"{workspace} holds real drives. Give the demo a new folder with -w.")
    files = _FOLDER / "simulated-csvs"
    echo(f"A simulated fleet, in {files}. Its figures show how kgdrive works, not how well it does on real drives.")
    if not files.exists():
        kgdrive.simulate(files)
    echo(f"\n$ export KGDRIVE_WORKSPACE={shlex.quote(str(workspace))}")
    for arguments in (
        ["build-kg", str(files)],
        ["query", "SELECT (COUNT(*) AS ?n) { ?r kg:status kg:Failed }"],
        ["train-rgcn", "--device", "auto"],
        ["predict", "--top", "10"],
    ):
        secho(f"\n$ kgdrive {shlex.join(arguments)}", bold=True)
        context.find_root().command.main([*arguments, "--workspace", str(workspace)], "kgdrive", standalone_mode=False)
    echo(f"\nTry next: kgdrive query failure-rate -w {shlex.quote(str(workspace))}")
