"""Defines `kgdrive compare` and `regress`, which train several models and score them side by side."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

import kgdrive
from kgdrive._common.errors import KgdriveError
from kgdrive.cli.options import DeviceOption, HorizonOption, JsonOption, WorkspaceOption, date_option, output_option
from kgdrive.cli.reports import write_report
from kgdrive.cli.train import FailureRateOption
from kgdrive.report.saving import check_destination

app = Typer()

ReportOption = Annotated[Path | None, output_option("Write a report.", "REPORT.html")]
_FIGURES_HELP = "Also save each of the report's figures beside it."
FiguresOption = Annotated[str | None, Option(metavar="png|svg", help=_FIGURES_HELP)]
_MODELS_HELP = "From rule, counters, lightgbm, automl and rgcn. [default: all that the protocol has]"
_SCORES_HELP = "Also score the risks in this file: date, serial_number, risk. May be repeated."
_TIME_HELP = "For H2O AutoML. [default: 600, and the paper's 3600 under its protocol]"


@app.command()
def compare(
    protocol: Annotated[
        str, Option(metavar="forward|paper", help="Score later days, or the RGCN paper's task on a random split.")
    ] = "forward",
    models: Annotated[str | None, Option(metavar="A,B", help=_MODELS_HELP)] = None,
    scores: Annotated[list[str] | None, Option(metavar="NAME=FILE", help=_SCORES_HELP)] = None,
    until: Annotated[str | None, date_option("Learn from no day after this. [default: two thirds of the way]")] = None,
    since: Annotated[str | None, date_option("Score from this day on. [default: the day after --until]")] = None,
    horizon: HorizonOption = None,
    seeds: Annotated[int, Option(metavar="N", help="Train each predictor this many times.")] = 1,
    time_limit: Annotated[int | None, Option(metavar="SECONDS", help=_TIME_HELP)] = None,
    failure_rate: FailureRateOption = None,
    as_json: JsonOption = False,
    output: ReportOption = None,
    figures: FiguresOption = None,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Train every predictor on one split, and score them in one table."""
    from kgdrive.report.comparison import describe_comparison

    check_destination(output, figures)
    result = kgdrive.compare(
        protocol=protocol,
        models=models,
        scores=_named_files(scores or []),
        until=until,
        since=since,
        horizon=horizon,
        seeds=seeds,
        time_limit=time_limit,
        failure_rate=failure_rate,
        device=device,
        workspace=workspace,
    )
    echo(result.model_dump_json(indent=2) if as_json else describe_comparison(result))
    write_report(result, output, figures)


def _named_files(pairs: list[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for pair in pairs:
        name, _, file = pair.partition("=")
        if not file:
            raise KgdriveError(f"--scores {pair!r} lacks a name or a file. Write it as --scores mine=risks.csv.")
        if name in files:
            raise KgdriveError(f"--scores has the name {name!r} twice. Give each file its own.")
        files[name] = Path(file).expanduser()  # A shell may leave a ~ after = as it is.
    return files


@app.command()
def regress(
    seed: Annotated[int, Option(metavar="N", help="For the folds and the models.")] = 0,
    as_json: JsonOption = False,
    output: ReportOption = None,
    figures: FiguresOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Predict the failed drives' days to failure, with rows split at random and with drives held out."""
    from kgdrive.report.regression import describe_regression

    check_destination(output, figures)
    result = kgdrive.regress(seed=seed, workspace=workspace)
    echo(json.dumps(result.as_dict(), indent=2) if as_json else describe_regression(result))
    write_report(result, output, figures)
