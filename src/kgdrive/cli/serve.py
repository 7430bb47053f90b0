"""Defines `kgdrive serve`, which starts the web server."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import kgdrive
from kgdrive._common.files import read_text
from kgdrive.cli.options import DeviceOption, ModelOption, WorkspaceOption

app = Typer()


@app.command()
def serve(
    port: Annotated[int, Option(metavar="N", help="The port to listen on; 0 takes a free one.")] = 8750,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The address to listen on. Beyond loopback, a token is needed.")
    ] = "127.0.0.1",
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Ask every request for the token in it. [default: $KGDRIVE_TOKEN]")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further name that this server is reached by.")
    ] = None,
    model: ModelOption = None,
    stale_days: Annotated[int | None, Option(min=0, metavar="N", help="As for predict.")] = None,
    query_timeout: Annotated[float, Option(metavar="SECONDS", help="Stop a SPARQL query after this long.")] = 30,
    query_memory: Annotated[int, Option(metavar="MB", help="Stop a SPARQL query at this much memory.")] = 2000,
    device: DeviceOption = "auto",
    workspace: WorkspaceOption = None,
) -> None:
    """Serve the web pages, a SPARQL endpoint, Prometheus metrics and a JSON API."""
    kgdrive.serve(
        port=port,
        host=host,
        token=read_text(token_file).strip() if token_file else os.environ.get("KGDRIVE_TOKEN") or None,
        allow_hosts=allow_host or [],
        model=model,
        stale_days=stale_days,
        query_timeout=query_timeout,
        query_memory=query_memory,
        device=device,
        workspace=workspace,
    )
