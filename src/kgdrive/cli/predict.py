"""The commands that say which drives will fail, and why."""

from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Exit, Option, Typer, echo
from typer.core import TyperCommand

import kgdrive
from kgdrive.cli.options import DeviceOption, JsonOption, WorkspaceOption

app = Typer()

ModelOption = Annotated[
    str | None, Option(metavar="NAME", help="The saved model to use. [default: rgcn, else the starter model]")
]


class _Plugin(TyperCommand):
    """With --check, whatever goes wrong is UNKNOWN. The usual 1 and 2 would read as a drive's WARNING and CRITICAL."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        checking = "--check" in args
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if checking and hasattr(error, "format_message"):
                _unknown(error.format_message())
            raise


def _unknown(problem: str) -> NoReturn:
    from kgdrive.report.plugin import failure

    _finish(*failure(problem))


def _finish(status: int, text: str) -> NoReturn:
    echo(text)
    raise Exit(status)


@app.command(cls=_Plugin)
def predict(
    model: ModelOption = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Score every reading from this day on.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write every row to a .csv, .parquet or .prom file.")
    ] = None,
    top: Annotated[int, Option(min=0, metavar="N", help="How many rows to print; 0 prints all.")] = 20,
    check: Annotated[
        bool, Option("--check", help="Be a monitoring plugin: exit 0 for ok, 1 watch, 2 replace, 3 unknown.")
    ] = False,
    stale_days: Annotated[int, Option(min=0, metavar="N", help="A drive silent for longer is unknown.")] = 2,
    store: Annotated[bool, Option("--store", help="Add the risks to the graph.")] = False,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Rank the drives by their risk of failure, each with a verdict and its reason."""
    options: dict[str, Any] = {"model": model, "output": output, "store": store, "stale_days": stale_days}
    options |= {"device": device, "workspace": workspace}
    if check:
        if since:
            _unknown("--check is about the present. Leave out --since.")
        try:
            from kgdrive.report import plugin

            # By the clock, or a collector that died would leave every drive ok for ever.
            result = plugin.result(kgdrive.predict(today=date.today(), **options), top)
        except Exception as error:
            _unknown(str(error) if isinstance(error, kgdrive.KgdriveError | OSError) else repr(error))
        _finish(*result)
    from kgdrive.report.ranking import describe_ranking

    ranked = kgdrive.predict(since=since, **options)
    echo(describe_ranking(ranked, top, by_reading=since is not None))
    if output:
        echo(f"Wrote all {len(ranked):,} rows to {output}.", err=True)
    elif 0 < top < len(ranked):
        echo(f"Showing the top {top}. For the rest, add --top N or -o FILE.csv.", err=True)


@app.command()
def explain(
    serial: Annotated[str, Argument(help="The drive's serial number.")],
    day: Annotated[
        str | None, Option("--date", metavar="DATE", help="As it stood on this day. [default: the newest]")
    ] = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Also write a .html page, with pictures.")] = None,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Say which facts raise a drive's risk, and what became of drives like it."""
    from kgdrive._common.files import output_path
    from kgdrive.report.explanation import describe_explanation

    if output:
        output_path(output, (".html", ".htm"))
    explanation = kgdrive.explain(serial, date=day, model=model, device=device, workspace=workspace)
    echo(explanation.model_dump_json(indent=2) if as_json else describe_explanation(explanation))
    if output:
        kgdrive.save_report(explanation, output)
        echo(f"Wrote {output}.", err=True)


@app.command()
def alert_rules() -> None:
    """Print Prometheus alert rules for the metrics of `predict -o FILE.prom` and `serve`."""
    echo(files("kgdrive.report").joinpath("alerts.yml").read_text(encoding="utf-8"), nl=False)
