"""Turns away strangers and overload, before any upload is read."""

import secrets
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from isogloss.base.threads import CORES

MOST_BYTES = 200_000_000
QUEUE = CORES + 30  # requests that are being read, are waiting or are being answered
STALL_S = 20
OPEN_PATHS = ("/", "/health")  # they say nothing of the model
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
PROXY = "Behind a proxy, start it with a token."
TOO_LARGE = (
    f"The upload is larger than {MOST_BYTES / 1e6:g} MB. Send a shorter or a compressed file."
)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, loopback: str | None) -> None:
        """With a `loopback` address, no other name may lead here: a page could rebind it.

        Such a page would still lack the token, so with one, a proxy's name may.
        """
        self._app, self._token, self._busy = app, token, 0
        self._hosts = None if loopback is None or token else {*LOOPBACK, loopback.strip("[]")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if refusal := self._refusal(scope):
            status, detail = refusal
            headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
            return await JSONResponse({"detail": detail}, status, headers)(
                scope, receive, send_guarded
            )
        works = scope["method"] == "POST"
        self._busy += works
        try:
            return await self._app(scope, _limited(receive), send_guarded)
        finally:
            self._busy -= works

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if self._hosts and _name(host) not in self._hosts:
            return 403, f"This server answers only as localhost or 127.0.0.1. {PROXY}"
        # A proxy may change the host, so with a token the browser's own word counts too.
        is_own = self._token and headers.get("sec-fetch-site") == "same-origin"
        if (
            origin is not None
            and origin not in (f"http://{host}", f"https://{host}")
            and not is_own
        ):
            return 403, f"Pages from other sites may not use this server. {PROXY}"
        if self._token and scope["path"] not in OPEN_PATHS:
            given = headers.get("authorization", "").encode("latin-1")
            if not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
                return (
                    401,
                    "Send the token as `Authorization: Bearer TOKEN`, or end the page's address "
                    "in #TOKEN.",
                )
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, TOO_LARGE
        if scope["method"] == "POST" and self._busy >= QUEUE:
            return 503, "The server is busy. Try again in a moment."
        return None


def _name(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _limited(receive: Receive) -> Receive:
    """An upload need not announce its size, and may never end."""
    size = 0

    async def limited() -> Message:
        nonlocal size
        with anyio.move_on_after(STALL_S):
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MOST_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message
        raise HTTPException(408, "The upload stalled. Send it again.")

    return limited
