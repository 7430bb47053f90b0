"""Checks each request's Host header, origin and token, and adds security headers to each response."""

import base64
import ipaddress
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; img-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; "  # matplotlib colours its SVG that way
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class AccessGuard:
    """ASGI middleware that refuses a request before it reaches any route."""

    app: ASGIApp
    names: frozenset[str]  # the host names that this server answers to, in lower case
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        if not self._is_allowed_host(headers.get("host", "")):
            return PlainTextResponse("This server does not go by that name. Start it with --allow-host NAME.\n", 400)
        is_other_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_other_site and headers.get("sec-fetch-dest") != "document":
            return PlainTextResponse("Other sites may link to this server, and no more.\n", 403)
        if self.token and not secrets.compare_digest(_token_in(headers), self.token.encode()):
            login = {"WWW-Authenticate": 'Basic realm="kgdrive", charset="UTF-8"'}
            return PlainTextResponse("Give the token as a bearer token, or as the password of any user.\n", 401, login)
        return None

    def _is_allowed_host(self, host: str) -> bool:
        """Guards against DNS rebinding, where another site points its own name at this machine to read the answers."""
        name = re.sub(r":\d*$", "", host).strip("[]").removesuffix(".").lower()
        with suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or bool(self.token) or name in self.names
        return name in self.names


def _token_in(headers: Headers) -> bytes:
    """Returns the bearer token, or the password of HTTP Basic authentication, or nothing."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
