"""`kgdrive demo`: the four real commands on a simulated fleet."""

import shlex
from collections.abc import Callable
from pathlib import Path

from typer import echo, secho

import kgdrive

FOLDER = Path("kgdrive-demo")


def run_demo(run: Callable[[list[str]], object], workspace: Path) -> None:
    if workspace.exists() and any(workspace.glob("[!.]*")):
        held = kgdrive.info(workspace=workspace)
        if held.readings and not held.simulated:
            raise kgdrive.KgdriveError(f"{workspace} holds real drives. Give the demo a new folder with -w.")
    files = FOLDER / "simulated-csvs"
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
        run([*arguments, "--workspace", str(workspace)])
    echo(f"\nTry next: kgdrive query failure-rate -w {shlex.quote(str(workspace))}")
