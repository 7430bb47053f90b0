"""Defines `kgdrive notify` and `systemd-units`, with which kgdrive runs unattended."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import DeviceOption, ModelOption, WorkspaceOption

app = Typer()


@app.command()
def notify(
    urls: Annotated[
        list[str] | None, Argument(metavar="[URL...]", help="Apprise URLs, such as ntfy://TOPIC or mailtos://...")
    ] = None,
    url_file: Annotated[
        str | None, Option(metavar="FILE", help="Read URLs from it, one on each line. Other users can see arguments.")
    ] = None,
    test: Annotated[bool, Option("--test", help="Send a test message, and nothing else.")] = False,
    model: ModelOption = None,
    stale_days: Annotated[int | None, Option(min=0, metavar="N", help="As for predict.")] = None,
    day: Annotated[
        str | None, Option("--date", metavar="DATE", help="Send the changes up to this day. [default: today]")
    ] = None,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Send each change in the drives once, by mail, ntfy, Slack or webhook."""
    from kgdrive.report.changes import describe_delivery

    deliveries = kgdrive.notify(
        *urls or [],
        url_file=url_file,
        test=test,
        model=model,
        today=day,
        stale_days=stale_days,
        device=device,
        workspace=workspace,
    )
    for delivery in deliveries:
        echo(describe_delivery(delivery, test), err=bool(delivery.problem))
    if any(delivery.problem for delivery in deliveries):
        raise Exit(1)


@app.command()
def systemd_units(
    folder: Annotated[Path, Argument(help="Where to write them, such as /etc/systemd/system.")],
    force: Annotated[bool, Option("--force", help="Replace units of the same names that differ.")] = False,
) -> None:
    """Write systemd units for serve, the daily collection and notify."""
    names = ", ".join(path.name for path in kgdrive.systemd_units(folder, force=force))
    echo(f"Wrote {names} to {folder}.")
    echo("They run as the user kgdrive. Next: `useradd --system kgdrive`, `systemctl daemon-reload`, and")
    echo("`systemctl enable --now kgdrive-daily.timer kgdrive-serve.service`.")
