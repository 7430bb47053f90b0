"""Puts the application together, and listens."""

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
from kgdrive.web import data, editor, endpoint, pages, rendering
from kgdrive.web.guard import Guard
from kgdrive.web.live import Live
from kgdrive.web.pool import QueryLimits, QueryPool
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_SHORTEST_TOKEN = 16
_SMALLEST_MEMORY = 300
_LONGEST_TIMEOUT = 86_400
_MAKE_A_TOKEN = "Make one with `openssl rand -hex 24`, and give it in $KGDRIVE_TOKEN or with --token-file."


def serve(
    *,
    port: int = 8750,
    host: str = "127.0.0.1",
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    model: str | None = None,
    query_timeout: float = QueryLimits.seconds,
    query_memory: int = QueryLimits.megabytes,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> None:
    """Serve the pages, /sparql, /metrics and /api until interrupted. `query_memory` is in megabytes."""
    if not 0 < query_timeout <= _LONGEST_TIMEOUT:
        raise KgdriveError(f"--query-timeout {query_timeout:g} is out of range. Give up to {_LONGEST_TIMEOUT} seconds.")
    if query_memory < _SMALLEST_MEMORY:
        raise KgdriveError(f"--query-memory {query_memory} is too little. Give {_SMALLEST_MEMORY} megabytes or more.")
    with listen(host, port, token) as listener:
        address, port = listener.getsockname()[:2]
        own = [] if ipaddress.ip_address(address).is_loopback else [socket.gethostname()]
        live = Live(Workspace(workspace), model, device)
        app = make_app(live, QueryLimits(query_timeout, query_memory), token, [host, *own, *allow_hosts])
        name = own[0] if ipaddress.ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d/ until Ctrl+C.", live.workspace.root, name, port)
        with suppress(KeyboardInterrupt):
            Server(app).run([listener])


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if not 0 <= port < 2**16:
        raise KgdriveError(f"--port {port} is out of range. Give a number up to 65535, or 0 for any free port.")
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise KgdriveError(f"The token has fewer than {_SHORTEST_TOKEN} characters. {_MAKE_A_TOKEN}")
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if token is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise KgdriveError(f"--host {host} lets other machines in, which needs a token. {_MAKE_A_TOKEN}")
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise KgdriveError(f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host.") from None


def make_app(live: Live, limits: QueryLimits, token: str | None = None, names: Iterable[str] = ()) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        follower = threading.Thread(target=live.follow, daemon=True)
        follower.start()
        yield
        live.close()
        await asyncio.to_thread(follower.join)

    app = FastAPI(lifespan=lifespan, openapi_url=None)  # its own pages would load scripts from elsewhere
    app.state.live, app.state.pool = live, QueryPool(live.workspace, limits)
    for module in (pages, editor, endpoint, data, rendering):
        app.include_router(module.router)
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, KgdriveError):
        app.add_exception_handler(kind, rendering.refuse)
    app.add_middleware(Guard, names=frozenset(name.lower() for name in ("localhost", *names)), token=token)
    return app


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=10))
        self._pool: QueryPool = app.state.pool

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._pool.close()  # first, or a long query would hold it up
        await super().shutdown(sockets)
