"""Builds the FastAPI application of `kgdrive serve`, and runs it with uvicorn."""

import asyncio
import ipaddress
import logging
import socket
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive.web import api, editor, endpoint, pages, rendering
from kgdrive.web.guard import AccessGuard
from kgdrive.web.live_workspace import LiveWorkspace
from kgdrive.web.pool import QueryLimits, QueryPool
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_MIN_TOKEN_LENGTH = 16
_MIN_MEGABYTES = 300
_MAX_SECONDS = 86_400
_MAKE_A_TOKEN = "Make one with `openssl rand -hex 24`, and give it in $KGDRIVE_TOKEN or with --token-file."


def serve(
    *,
    port: int = 8750,
    host: str = "127.0.0.1",
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    model: str | None = None,
    stale_days: int | None = None,
    query_timeout: float = QueryLimits.seconds,
    query_memory: int = QueryLimits.megabytes,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> None:
    """Serves the web pages, /sparql, /metrics and /api until it is interrupted.

    Args:
        port: The port to listen on. 0 takes a free one.
        host: The address to listen on. Any but a loopback address needs a `token`.
        token: A secret of at least 16 characters. Every request must give it, as a bearer token or a password.
        allow_hosts: Further host names by which this server is reached, such as that of a reverse proxy.
        model: The saved model that ranks the drives. By default "rgcn", or else the starter model.
        stale_days: The days of silence after which a drive is unknown. By default $KGDRIVE_STALE_DAYS, or else 2.
        query_timeout: The seconds after which a SPARQL query is stopped.
        query_memory: The megabytes of memory at which a SPARQL query is stopped.
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace folder. By default $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        None, once the server has shut down.
    """
    if not 0 < query_timeout <= _MAX_SECONDS:
        raise KgdriveError(f"--query-timeout {query_timeout:g} is out of range. Give up to {_MAX_SECONDS} seconds.")
    if query_memory < _MIN_MEGABYTES:
        raise KgdriveError(f"--query-memory {query_memory} is too little. Give {_MIN_MEGABYTES} megabytes or more.")
    with listen(host, port, token) as listener:
        address, port = listener.getsockname()[:2]
        machine_names = [] if ipaddress.ip_address(address).is_loopback else [socket.gethostname()]
        live = LiveWorkspace(Workspace(workspace), model, device, stale_days)
        app = make_app(live, QueryLimits(query_timeout, query_memory), token, [host, *machine_names, *allow_hosts])
        name = f"[{host}]" if ":" in host else host
        if ipaddress.ip_address(address).is_unspecified:
            name = socket.gethostname()
        log.info("Serving %s at http://%s:%d/ until Ctrl+C.", live.workspace.root, name, port)
        with suppress(KeyboardInterrupt):
            WebServer(app).run([listener])


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Opens the listening socket. It refuses an address that other machines can reach unless there is a token."""
    if not 0 <= port < 2**16:
        raise KgdriveError(f"--port {port} is out of range. Give a number up to 65535, or 0 for any free port.")
    if token is not None and len(token) < _MIN_TOKEN_LENGTH:
        raise KgdriveError(f"The token has fewer than {_MIN_TOKEN_LENGTH} characters. {_MAKE_A_TOKEN}")
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if token is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise KgdriveError(f"--host {host} lets other machines in, which needs a token. {_MAKE_A_TOKEN}")
        listener = socket.create_server(address, family=family)
        # Connections inherit this. Without it, each response on a kept-alive connection would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise KgdriveError(f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host.") from None


def make_app(live: LiveWorkspace, limits: QueryLimits, token: str | None = None, names: Iterable[str] = ()) -> FastAPI:
    """Builds the application. `names` are the host names that it answers to, besides localhost."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        follower = threading.Thread(target=live.follow, daemon=True)
        follower.start()
        yield
        live.close()
        await asyncio.to_thread(follower.join)

    app = FastAPI(lifespan=lifespan, openapi_url=None)  # FastAPI's docs pages would load scripts from a CDN.
    app.state.live, app.state.pool = live, QueryPool(live.workspace, limits)
    for module in (pages, editor, endpoint, api, rendering):
        app.include_router(module.router)
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, KgdriveError):
        app.add_exception_handler(kind, rendering.error_response)
    app.add_middleware(AccessGuard, names=frozenset(name.lower() for name in ("localhost", *names)), token=token)
    return app


class WebServer(uvicorn.Server):
    """A uvicorn server that stops the SPARQL workers when it shuts down."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=10))
        self._pool: QueryPool = app.state.pool

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._pool.close()  # Otherwise the shutdown would wait for a long query.
        await super().shutdown(sockets)
