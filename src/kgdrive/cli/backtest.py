"""Defines `kgdrive backtest`, which replays the history to see which failures would have been caught."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

import kgdrive
from kgdrive.cli.options import DeviceOption, JsonOption, WorkspaceOption, date_option, output_option
from kgdrive.cli.reports import write_report
from kgdrive.cli.train import FailureRateOption
from kgdrive.report.saving import check_destination

app = Typer()


@app.command()
def backtest(
    model: Annotated[str, Option(metavar="KIND", help="rgcn, lightgbm, automl, counters or rule.")] = "rgcn",
    every: Annotated[int, Option(metavar="DAYS", help="Train anew after this many days.")] = 30,
    top: Annotated[int, Option(metavar="K", help="How many drives are replaced each week.")] = 10,
    since: Annotated[str | None, date_option("The first day to replay. [default: as early as training allows]")] = None,
    horizon: Annotated[int, Option(metavar="DAYS", help="Predict failure within this many days.")] = 30,
    seed: Annotated[int, Option(metavar="N", help="The seed of each training.")] = 0,
    time_limit: Annotated[int | None, Option(metavar="SECONDS", help="For each training of automl.")] = None,
    failure_rate: FailureRateOption = None,
    output: Annotated[Path | None, output_option("Also write an .html report.")] = None,
    as_json: JsonOption = False,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Replay the history with retraining, to see what would have been caught."""
    from kgdrive.report.backtest import describe_backtest

    check_destination(output)
    result = kgdrive.backtest(
        model=model,
        every=every,
        top=top,
        since=since,
        horizon=horizon,
        seed=seed,
        device=device,
        time_limit=time_limit,
        failure_rate=failure_rate,
        workspace=workspace,
    )
    echo(result.model_dump_json(indent=2) if as_json else describe_backtest(result))
    write_report(result, output)
