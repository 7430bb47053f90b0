"""Declares the options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

_WORKSPACE_HELP = "The workspace folder. [default: $KGDRIVE_WORKSPACE, else ./kgdrive-data]"
_DEVICE_HELP = "Where to compute; auto trains on a GPU if there is one."
_MODEL_HELP = "The saved model to use. [default: rgcn, else the starter model]"
_HORIZON_HELP = "Predict failure within this many days. [default: 30]"
_DATABASE_HELP = "Where the mapping's tables and queries are read: postgresql://USER@HOST/NAME, or a SQLite file."
_STALE_HELP = "A drive silent for longer is unknown. [default: $KGDRIVE_STALE_DAYS, or 2]"

DatabaseOption = Annotated[str | None, Option(metavar="URL", help=_DATABASE_HELP)]
WorkspaceOption = Annotated[Path | None, Option("--workspace", "-w", help=_WORKSPACE_HELP)]
DeviceOption = Annotated[str, Option(metavar="auto|cpu|cuda", help=_DEVICE_HELP)]
ModelOption = Annotated[str | None, Option(metavar="NAME", help=_MODEL_HELP)]
HorizonOption = Annotated[int | None, Option(metavar="DAYS", help=_HORIZON_HELP)]
StaleDaysOption = Annotated[int | None, Option(min=0, metavar="N", help=_STALE_HELP)]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]


def date_option(help: str) -> Any:
    return Option(metavar="DATE", help=help)


def output_option(help: str, metavar: str | None = None) -> Any:
    return Option("--output", "-o", metavar=metavar, help=help)
