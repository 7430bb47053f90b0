"""Defines `kgdrive predict`, `explain` and `alert-rules`, which say which drives will fail, and why."""

import logging
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Exit, Option, Typer, echo
from typer.core import TyperCommand

import kgdrive
from kgdrive.cli.options import (
    DeviceOption,
    JsonOption,
    ModelOption,
    StaleDaysOption,
    WorkspaceOption,
    date_option,
    output_option,
)
from kgdrive.cli.reports import write_report
from kgdrive.report.saving import check_destination

app = Typer()

_EXCLUDED = {
    "--check": ("--changes", "--groups", "--search"),
    "--changes": ("--groups", "--since", "--store", "--search"),
    "--groups": ("--since", "--store"),
}


class _PredictCommand(TyperCommand):
    """Reports a usage error as UNKNOWN under --check. A monitor would take the usual status 2 for CRITICAL."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        checking = "--check" in args  # Parsing empties `args`.
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if checking and hasattr(error, "format_message"):
                _exit_unknown(error.format_message())
            raise


def _exit_unknown(problem: str) -> NoReturn:
    from kgdrive.report.monitoring_plugin import check_error

    _exit_with(*check_error(problem))


def _exit_with(status: int, text: str) -> NoReturn:
    echo(text)
    raise Exit(status)


def _clash(given: Mapping[str, object]) -> str | None:
    """Says which two of the `given` options cannot be combined, if any."""
    for mode, others in _EXCLUDED.items():
        if given[mode] and (other := next((name for name in others if given[name]), None)):
            return f"{mode} and {other} cannot be combined. Leave out one."
    return None


def _check(options: dict[str, Any], top: int) -> tuple[int, str]:
    """Returns the check's exit status and output. The output holds the notices, so they are not logged as well."""
    from kgdrive.fleet.clock import current_day
    from kgdrive.report.monitoring_plugin import check_error, check_result

    log = logging.getLogger("kgdrive.fleet.predict")
    log.disabled = True
    try:
        # Silence counts from today's date even for old readings. Otherwise a dead collector would one day be ok.
        return check_result(kgdrive.predict(today=current_day(), **options), top)
    except Exception as error:
        return check_error(str(error) if isinstance(error, kgdrive.KgdriveError | OSError) else repr(error))
    finally:
        log.disabled = False


@app.command(cls=_PredictCommand)
def predict(
    model: ModelOption = None,
    since: Annotated[str | None, date_option("Score every reading from this day on.")] = None,
    output: Annotated[Path | None, output_option("Write every row to a .csv, .parquet or .prom file.")] = None,
    top: Annotated[int, Option(min=0, metavar="N", help="How many rows to print; 0 prints all.")] = 20,
    check: Annotated[
        bool, Option("--check", help="Be a monitoring plugin: exit 0 for ok, 1 watch, 2 replace, 3 unknown.")
    ] = False,
    changes: Annotated[bool, Option("--changes", help="List only what is new since the day before.")] = False,
    groups: Annotated[bool, Option("--groups", help="List the pools and arrays, with what is at stake.")] = False,
    search: Annotated[
        str | None, Option(metavar="WORDS", help="Only drives with these words in their serial, place, context...")
    ] = None,
    stale_days: StaleDaysOption = None,
    day: Annotated[
        str | None, Option("--date", metavar="DATE", help="As the fleet stood on this day. [default: today]")
    ] = None,
    store: Annotated[bool, Option("--store", help="Add the risks to the graph.")] = False,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Rank the drives by their risk of failure, each with a verdict and its reason."""
    options: dict[str, Any] = {"model": model, "output": output, "stale_days": stale_days}
    options |= {"device": device, "workspace": workspace}
    given = {
        "--check": check,
        "--changes": changes,
        "--groups": groups,
        "--since": since,
        "--store": store,
        "--search": search,
    }
    if check:
        if since or day:
            _exit_unknown(f"--check is about the present. Leave out {'--since' if since else '--date'}.")
        if problem := _clash(given):
            _exit_unknown(problem)
        _exit_with(*_check(options | {"store": store}, top))
    if problem := _clash(given):
        raise kgdrive.KgdriveError(problem)
    from kgdrive.report.ranking import describe_groups, describe_ranking

    if changes:
        from kgdrive.report.changes import describe_changes

        ranked = kgdrive.changes(today=day, **options)
        echo(describe_changes(ranked, top))
    elif groups:
        ranked = kgdrive.group_risks(today=day, search=search, **options)
        echo(describe_groups(ranked.attrs, top))
    else:
        ranked = kgdrive.predict(since=since, today=day, store=store, search=search, **options)
        echo(describe_ranking(ranked, top, by_reading=since is not None))
    if output:
        echo(f"Wrote all {len(ranked):,} rows to {output}.", err=True)
    elif 0 < top < len(ranked):
        echo(f"Showing the top {top}. For the rest, add --top N or -o FILE.csv.", err=True)


@app.command()
def explain(
    serial: Annotated[str, Argument(help="The drive's serial number.")],
    day: Annotated[
        str | None, Option("--date", metavar="DATE", help="As it stood on this day. [default: today]")
    ] = None,
    model: ModelOption = None,
    stale_days: StaleDaysOption = None,
    as_json: JsonOption = False,
    output: Annotated[Path | None, output_option("Also write a .html page, with pictures.")] = None,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Say which facts raise a drive's risk, and what became of drives like it."""
    from kgdrive.report.explanation import describe_explanation

    check_destination(output)
    explanation = kgdrive.explain(
        serial, date=day, model=model, stale_days=stale_days, device=device, workspace=workspace
    )
    echo(explanation.model_dump_json(indent=2) if as_json else describe_explanation(explanation))
    write_report(explanation, output)


@app.command()
def alert_rules() -> None:
    """Print Prometheus alert rules for the metrics of `predict -o FILE.prom` and `serve`."""
    echo(files("kgdrive.report").joinpath("alerts.yml").read_text(encoding="utf-8"), nl=False)
