"""Starts the local server."""

import ipaddress
import socket
import sys
from pathlib import Path

from isogloss.base.errors import InputError, needs_extra
from isogloss.base.files import PathLike
from isogloss.model.model import Model, load

SHORTEST_TOKEN = 16


def require_web() -> None:
    with needs_extra("The page", "web"):
        import fastapi  # noqa: F401
        import python_multipart  # noqa: F401
        import uvicorn  # noqa: F401


def serve(
    model: Model | PathLike, *, port: int = 8000, host: str = "127.0.0.1", token: str | None = None
) -> None:
    """Serve the page and the API until interrupted. Beyond loopback, clients need the token."""
    require_web()
    import uvicorn

    from isogloss.web.app import create_app

    if token is not None and not (len(token) >= SHORTEST_TOKEN and token.isascii()):
        raise InputError(f"The token is too weak. Use {SHORTEST_TOKEN} ASCII characters or more.")
    if token is None and not _is_loopback(host):
        raise InputError(
            f"On {host}, others could reach the server. Set ISOGLOSS_TOKEN to a long secret, "
            "which clients must then send, or drop --host."
        )
    name = "isogloss" if isinstance(model, Model) else Path(model).resolve().name
    model = model if isinstance(model, Model) else load(model)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Try another --port."
        ) from error
    # Replies go out in several writes, which would else wait for the client's delayed ACK.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"[{host}]" if ":" in host else host
    app = create_app(model, name, token, address if _is_loopback(host) else None)
    secret = "" if token is None else "#YOUR_TOKEN"
    print(
        f"Open http://{address}:{listening.getsockname()[1]}/{secret} (Ctrl+C stops)",
        file=sys.stderr,
        flush=True,
    )
    with listening:
        config = uvicorn.Config(
            app, log_level="warning", proxy_headers=False, server_header=False, ws="none"
        )
        uvicorn.Server(config).run([listening])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
