"""Defines `kgdrive plan`, which says how many spares to order and which drives to replace."""

from typing import Annotated

from typer import Option, Typer, echo

import kgdrive
from kgdrive.cli.options import DeviceOption, JsonOption, ModelOption, StaleDaysOption, WorkspaceOption

app = Typer()

_BUDGET_HELP = "How many drives to replace this week. [default: all whose verdict is replace]"


@app.command()
def plan(
    days: Annotated[int, Option(metavar="N", help="How many days to plan for.")] = 90,
    budget: Annotated[int | None, Option(metavar="N", help=_BUDGET_HELP)] = None,
    day: Annotated[
        str | None, Option("--date", metavar="DATE", help="As the fleet stood on this day. [default: today]")
    ] = None,
    model: ModelOption = None,
    stale_days: StaleDaysOption = None,
    as_json: JsonOption = False,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Forecast each drive model's failures and spares, and pick the drives to replace."""
    from kgdrive.report.plan import describe_plan

    result = kgdrive.plan(
        days=days, budget=budget, date=day, model=model, stale_days=stale_days, device=device, workspace=workspace
    )
    echo(result.model_dump_json(indent=2) if as_json else describe_plan(result))
