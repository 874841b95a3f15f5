"""Lets only the operator's own page reach the console.

The token travels in the address and never in a cookie, which a browser would also hand to any other server on this
computer: as `/?token=…` for the page, and as the first part of the path for all that the page then asks for.
"""

import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from perimeter.device.address import LOOPBACK

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, *, port: int, token: str, redeem_ticket: Callable[[str], bool]) -> None:
        self._app, self._token, self._redeem_ticket = app, token, redeem_ticket
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app if scope["type"] == "lifespan" else self._answerer(HTTPConnection(scope))
        await app(scope, receive, send_with_headers)

    def _answerer(self, connection: HTTPConnection) -> ASGIApp:
        is_http, query = connection.scope["type"] == "http", connection.query_params
        host = connection.headers.get("host")
        given = connection.scope["path"].removeprefix("/").partition("/")[0] or query.get("token", "")
        if host not in self._hosts:
            reason = "The console answers only at the address that Perimeter printed when it started."
        elif connection.headers.get("origin") not in (None, f"http://{host}"):
            reason = "The console answers only its own page."
        elif secrets.compare_digest(given.encode(), self._token.encode()):
            return self._app
        elif is_http and "ticket" in query and self._redeem_ticket(query["ticket"]):
            return RedirectResponse(f"/?token={self._token}")
        else:
            reason = "This address is incomplete or out of date. Start Perimeter again to open the console."
        return PlainTextResponse(reason, 403) if is_http else WebSocketClose()
