"""Defines `kgdrive collect`, with which operators read their own drives."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import WorkspaceOption, output_option

app = Typer()


def _device_option(purpose: str) -> Any:
    return Option(metavar="[HOST:]PATH[:TYPE]", help=f"{purpose} Can be repeated.")


@app.command()
def collect(
    hosts: Annotated[
        list[str] | None, Argument(metavar="[HOST...]", help="Machines to read over ssh, instead of this one.")
    ] = None,
    output: Annotated[
        Path | None, output_option("Write a .jsonl file for build-kg, and leave the workspace alone.")
    ] = None,
    device: Annotated[
        list[str] | None, _device_option("Also read this device, with a type for smartctl's -d, as /dev/sda:cciss,0-3.")
    ] = None,
    ignore: Annotated[list[str] | None, _device_option("Do not read this device. PATH may have wildcards.")] = None,
    wake: Annotated[list[str] | None, _device_option("Read this device even if that wakes it.")] = None,
    sudo: Annotated[bool, Option("--sudo", help="Run smartctl, and nothing else, through sudo.")] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How long to wait for each device.")] = 60,
    workspace: WorkspaceOption = None,
) -> None:
    """Read your drives with smartctl, without waking those that sleep."""
    result = kgdrive.collect(
        *hosts or [],
        output=output,
        device=device or (),
        ignore=ignore or (),
        wake=wake or (),
        sudo=sudo,
        timeout=timeout,
        workspace=workspace,
    )
    counts = {"read": result.read, "in standby": result.asleep, "not read": result.unread}
    echo(f"Devices: {', '.join(f'{count:,} {state}' for state, count in counts.items() if count)}.")
    echo(f"Wrote {output}. Add it to a workspace with `kgdrive build-kg`." if output else "Next: `kgdrive predict`.")
    if result.hosts_missed:
        raise Exit(1)
