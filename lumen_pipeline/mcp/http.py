"""Serve on the loopback address, to clients that hold the home's token."""

import os
import secrets
import socket
from hmac import compare_digest

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

HOST = "127.0.0.1"
VARIABLE = "LUMEN_MCP_TOKEN"
SHORTEST_TOKEN = 16


def serve(server: MCPServer, home: Home, port: int) -> None:
    token, where = read_token(home)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise LumenError(f"port {port} cannot be used ({os.strerror(error.errno or 0)}): choose another") from None
    with listener:
        note(f"Serving http://{HOST}:{listener.getsockname()[1]}/mcp. The bearer token is in {where}")
        http_server(server, token).run([listener])


def http_server(server: MCPServer, token: str) -> uvicorn.Server:
    """The SDK's app refuses a Host or Origin that is not loopback, so a web page cannot reach it either."""
    app = server.streamable_http_app(host=HOST)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp = app
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not compare_digest(given.encode(), token.encode()):
                answer = PlainTextResponse("Lumen's bearer token is needed", 401, {"WWW-Authenticate": "Bearer"})
        await answer(scope, receive, send)

    return uvicorn.Server(uvicorn.Config(guarded, log_level="warning", ws="none", timeout_graceful_shutdown=2))


def read_token(home: Home) -> tuple[str, str]:
    """The token and where it is kept. The first call makes one, readable by its owner only."""
    token, where = os.environ.get(VARIABLE), VARIABLE
    if token is None:
        path = home.create().root / "mcp-token"
        with home.lock("mcp-token"):
            if not path.exists():
                path.touch(mode=0o600)
                path.write_text(secrets.token_urlsafe(32), encoding="ascii")
            token, where = path.read_text(encoding="utf-8", errors="replace").strip(), str(path)
    if len(token) < SHORTEST_TOKEN or not token.isascii():
        raise LumenError(f"{where}: a token needs {SHORTEST_TOKEN} or more ASCII characters")
    return token, where
