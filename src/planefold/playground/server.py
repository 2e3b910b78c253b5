"""The playground in a browser: a server for this machine alone."""

import asyncio
import errno
import gc
import os
import re
import secrets
import socket
import threading
import time
import webbrowser
from collections import Counter
from contextlib import suppress
from typing import Any, final

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect
from threadpoolctl import threadpool_limits

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.learning.trainer import Diverged
from planefold.options import whole
from planefold.playground import assets
from planefold.playground.screen import MOST_JSON, Screen, is_tick
from planefold.playground.session import Session
from planefold.progress import remark

HOST, USUAL_PORT = "127.0.0.1", 8642
# A name that merely resolves to this machine could belong to any web site.
LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
MOST_SESSIONS = 32
# The seconds between pictures, among all the tabs but the one that was last used.
TURN = 0.125
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}' 'unsafe-eval'; style-src 'nonce-{nonce}'; "
    "img-src data:; connect-src ws://{host}; frame-ancestors 'none'"
)
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Planefold playground</title>
<style nonce="{nonce}">body {{ margin: 0; }} {style}</style>
</head>
<body class="planefold">
<main class="pg-site"></main>
<noscript>The playground needs JavaScript.</noscript>
<script type="module" nonce="{nonce}">{script}</script>
</body>
</html>
"""
REFUSAL = (
    "This playground needs its token. Open the address that `planefold play` printed. "
    "After that, links to settings work in this browser."
)
# The code on which a page stops trying to connect, and its reason, which may have 123 bytes.
GONE = 4000
LOST = (
    "This tab's work is gone: the playground was restarted, or had too many tabs. "
    "Open the address that it printed."
)


@final
class Site:
    """The page, and a session for each tab. A closed tab's is kept until room is needed."""

    def __init__(self, source: object, options: dict[str, Any], port: int) -> None:
        self.source, self.options = source, options
        self.token, self._pass = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        # Browsers share cookies among a host's ports, so each server names its own.
        self._cookie = f"planefold-{port}"
        self.screens: dict[str, tuple[Screen, asyncio.Lock]] = {}
        self._open: Counter[str] = Counter()
        self._turn = 0.0
        self._in_use: WebSocket | None = None
        self.app = Starlette(routes=[Route("/", self.page), WebSocketRoute("/live", self.live)])

    def _admits(self, connection: HTTPConnection) -> bool:
        return _same(connection.cookies.get(self._cookie, ""), self._pass)

    async def page(self, request: Request) -> Response:
        token = request.query_params.get("token")
        admitted = self._admits(request) if token is None else _same(token, self.token)
        if not (admitted and _is_local(request)):
            return PlainTextResponse(REFUSAL, 403, HEADERS)
        if token:
            response = RedirectResponse("/", 303, HEADERS)
            response.set_cookie(self._cookie, self._pass, httponly=True, samesite="lax")
            return response
        nonce = secrets.token_urlsafe(16)
        policy = POLICY.format(nonce=nonce, host=request.headers["host"])
        text = PAGE.format(nonce=nonce, style=assets.style(), script=assets.script("site.js"))
        return HTMLResponse(text, headers=HEADERS | {"Content-Security-Policy": policy})

    async def live(self, link: WebSocket) -> None:
        tab = link.query_params.get("tab", "")[:64]
        is_ours = _is_local(link) and "origin" in link.headers and tab
        # A page from before a restart has no valid cookie, but it must learn that its work is gone.
        is_lost = "again" in link.query_params and tab not in self.screens
        if not (is_ours and (is_lost or self._admits(link))):
            return await link.close(1008)
        await link.accept()
        if is_lost:
            return await link.close(GONE, LOST)
        if tab not in self.screens and not self._make_room():
            return await link.close(1013, f"{MOST_SESSIONS} tabs are open. Close one.")
        # The last to be opened is the last to be dropped.
        kept = self.screens.pop(tab, None)
        self.screens[tab] = kept or (Screen(Session(self.source, self.options)), asyncio.Lock())
        self._open[tab] += 1
        try:
            with suppress(WebSocketDisconnect):
                await self._converse(link, *self.screens[tab])
        finally:
            self._open -= Counter([tab])
        return None

    async def _converse(self, link: WebSocket, screen: Screen, lock: asyncio.Lock) -> None:
        """Answer each request. An empty message only says that the reader is waiting."""
        coming = asyncio.ensure_future(link.receive())
        while (message := await coming)["type"] == "websocket.receive":
            coming = asyncio.ensure_future(link.receive())
            if (request := message.get("bytes")) == b"":
                continue
            if not is_tick(request or b""):
                self._in_use = link
            elif link is not self._in_use:
                # The other tabs draw in turn, which leaves time for the one being used.
                self._turn = max(self._turn, time.monotonic()) + TURN
                await asyncio.wait([coming], timeout=self._turn - TURN - time.monotonic())
            async with lock:
                frame = await run_in_threadpool(screen.answer, request or b"")
            await link.send_bytes(frame)

    def _make_room(self) -> bool:
        closed = [tab for tab in self.screens if tab not in self._open]
        if len(self.screens) >= MOST_SESSIONS and closed:
            del self.screens[closed[0]]
        return len(self.screens) < MOST_SESSIONS


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _is_local(connection: HTTPConnection) -> bool:
    host = connection.headers.get("host", "")
    own = f"http://{host}"
    return bool(LOCAL.fullmatch(host)) and connection.headers.get("origin", own) == own


def listen(port: int | None) -> socket.socket:
    """Without a port: the usual one, so that links to settings carry over, or else any."""
    try:
        wanted = USUAL_PORT if port is None else whole("The port", port, 0, 65535)
        return socket.create_server((HOST, wanted))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise PlanefoldError(
            f"Cannot listen on port {port}: {cause}. Choose another, or leave the port out."
        ) from error


def _warm_up(session: Session) -> None:
    with suppress(Diverged):
        session.experiment.advance(session.experiment.epoch + 1, seconds=0)
    Screen(session).answer(b"")


def serve(
    source: object = "fruit",
    options: dict[str, Any] | None = None,
    port: int | None = None,
    open_browser: bool = True,
) -> None:
    """Run the playground until Ctrl-C. `source` is a Dataset, a Run or a built-in name."""
    with suppress(KeyboardInterrupt), listen(port) as listener:
        # Mistakes in the options, and compiling, both belong in the terminal.
        _warm_up(Session(source, options))
        gc.freeze()  # Searching all that is loaded for garbage would drop several frames.
        gc.set_threshold(50_000)  # A frame makes thousands of objects, and few of them are cycles.
        port = listener.getsockname()[1]
        site = Site(source, options or {}, port)
        config = uvicorn.Config(
            site.app,
            log_level="warning",
            lifespan="off",
            proxy_headers=False,
            ws_max_size=limits.UPLOAD_BYTES + MOST_JSON + 4,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        url = f"http://{HOST}:{port}/?token={site.token}"
        print(url, flush=True)
        remark("The playground is at that address. Press Ctrl-C to stop it.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        # The matrices are small, and threads cost them more than they save.
        with threadpool_limits(1):
            uvicorn.Server(config).run([listener])
