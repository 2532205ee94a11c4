"""The live page's server, on the loopback address, and the watcher that feeds its `Session`.

It can read and change private notes, so `_Guard` admits a request only if its path starts with the
secret, its Host is this server (against DNS rebinding), and any Origin is too. The secret is in the
path and not in a cookie, which a browser would also send to other ports. No route names a file.
"""

import asyncio
import errno
import json
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, get_type_hints

import uvicorn
import watchfiles
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.output.live.session import Session

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CALLS = ("search", "draft", "accept", "dismiss", "undo", "rename")  # methods of `Session`
_LONGEST_WAIT = 60  # seconds that a page's question is held open, so that closed tabs leave nothing
# A burst of changes ends with this much quiet, or after the longest time. The model is saved once
# the folder has been at rest, so a half-written file or a checkout is seldom saved midway.
_QUIET_MS, _LONGEST_BURST_MS, _REST_MS = 50, 10_000, 1_500


def serve(session: Session, port: int, browser: bool, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` is given the address. With port 0, any free one is taken."""
    with _listening(port) as listener:
        routes = _Routes(session)
        guard = _Guard(routes.app, listener.getsockname()[1])
        stop = threading.Event()
        watcher = threading.Thread(target=copy_context().run, args=(_watch, session, stop))
        # No access log, which would hold the secret.
        config = uvicorn.Config(guard, lifespan="off", ws="none", log_level="warning")

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                loop = asyncio.get_running_loop()
                session.on_change = lambda: loop.call_soon_threadsafe(routes.wake)
                watcher.start()
                await super().startup(sockets)
                ready(guard.address)
                if browser:  # A browser that runs in the terminal would not return.
                    threading.Thread(
                        target=webbrowser.open, args=[guard.invite()], daemon=True
                    ).start()

            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                stop.set()
                routes.wake(closing=True)
                await super().shutdown(sockets)
                await run_in_threadpool(watcher.join)

        try:
            with suppress(KeyboardInterrupt):
                Server(config).run([listener])
        finally:
            stop.set()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "may not be used"
        raise LinkTopicsError(
            f"port {port} {cause}. Give another with --port, or leave that out for a free one."
        ) from error


class _Guard:
    """Passes on only the requests of someone who has the address, less the secret in their path."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._secret = app, secrets.token_urlsafe(24)
        self._invitation: str | None = None
        self._hosts = {f"{_LOOPBACK}:{port}", f"localhost:{port}"}
        self._origin = f"http://{_LOOPBACK}:{port}"
        self.address = f"{self._origin}/{self._secret}/"

    def invite(self) -> str:
        """An address that works once, since other users can read a browser's command line."""
        self._invitation = secrets.token_urlsafe(24)
        return f"{self._origin}/{self._invitation}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        is_own = host in self._hosts and headers.get("origin") in (None, f"http://{host}")
        given, slash, path = scope["path"].removeprefix("/").partition("/")
        app: ASGIApp = PlainTextResponse("Open the address that was printed.", 403, _HEADERS)
        if is_own and slash and _is_same(given, self._secret):
            app, scope = self._app, {**scope, "path": f"/{path}"}
        elif is_own and _is_same(given, self._secret):
            app = RedirectResponse(self.address, headers=_HEADERS)
        elif is_own and self._invitation and _is_same(given, self._invitation):
            app, self._invitation = RedirectResponse(self.address, headers=_HEADERS), None
        await app(scope, receive, send)


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())


class _Routes:
    """The page, the pane's state by long polling, and a POST for each of `_CALLS`."""

    def __init__(self, session: Session) -> None:
        self._session, self._changed, self._closing = session, asyncio.Event(), False
        self.app = Starlette(
            routes=[
                Route("/", self._page),
                Route("/state", self._state),
                *(Route(f"/{name}", self._call, methods=["POST"]) for name in _CALLS),
            ],
            exception_handlers={LinkTopicsError: _refusal, OSError: _refusal},
        )
        self.app.router.redirect_slashes = False  # It would drop the secret.

    def wake(self, closing: bool = False) -> None:
        """Answer the pages that wait for a change."""
        self._closing |= closing
        self._changed.set()
        self._changed = asyncio.Event()

    def _page(self, _: Request) -> Response:
        return HTMLResponse(self._session.page().encode("utf-8", "replace"), headers=_HEADERS)

    async def _state(self, request: Request) -> Response:
        """With `?after=VERSION`, the answer waits for another version."""
        if request.query_params.get("after") == str(self._session.version) and not self._closing:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _LONGEST_WAIT)
        return _json(await run_in_threadpool(self._session.state))

    async def _call(self, request: Request) -> Response:
        """The body is a JSON object of the method's arguments, each of its annotated type."""
        method = getattr(self._session, request.scope["path"].strip("/\n"))
        wanted = {name: type_ for name, type_ in get_type_hints(method).items() if name != "return"}
        given = None
        with suppress(ValueError, RecursionError):
            given = await request.json()
        if not isinstance(given, dict) or {k: type(v) for k, v in given.items()} != wanted:
            return _json({"error": f"send a JSON object with: {', '.join(wanted)}."}, 400)
        return _json(await run_in_threadpool(lambda: method(**given)))


def _refusal(_: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 409)


def _json(value: Any, status: int = 200) -> Response:
    # In ASCII, since a file's name may hold a lone surrogate.
    return Response(json.dumps(value), status, _HEADERS, "application/json")


def _watch(session: Session, stop: threading.Event) -> None:
    """Keep the model and its file up to date until `stop`, and then save it."""
    while not stop.is_set():
        if (root := session.root) and root.is_dir():
            try:
                _watch_folder(session, root, stop)
            except (OSError, RuntimeError) as error:
                warn(f"{root} cannot be watched at present: {error}")
                stop.wait(_REST_MS / 1000)
        else:
            stop.wait(_REST_MS / 1000)
        _save(session)


def _watch_folder(session: Session, root: Path, stop: threading.Event) -> None:
    """Sync after each burst of changes, and save at rest.

    It returns if the folder itself is removed, as a checkout may do, since that ends its watch.
    """
    model, usual = session.path.resolve(), watchfiles.DefaultFilter()

    def matters(change: watchfiles.Change, path: str) -> bool:
        file = Path(path)
        is_ours = file == model or file.suffix in (".lock", ".partial")
        is_layout = file.parent.name == ".obsidian" and file.name.startswith("workspace")
        inside = path.removeprefix(str(root))  # The folder itself may lie in one such as `.venv`.
        return usual(change, inside) and not (is_ours or is_layout)

    bursts = watchfiles.watch(
        root,
        watch_filter=matters,
        step=_QUIET_MS,
        debounce=_LONGEST_BURST_MS,
        rust_timeout=_REST_MS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    for number, changes in enumerate(bursts):
        if number == 0:  # Notes may have been written before the watch began.
            session.follow()
        elif changes:
            session.follow({Path(path) for _, path in changes})
        else:
            _save(session)
        if session.root != root or (watchfiles.Change.deleted, str(root)) in changes:
            return


def _save(session: Session) -> None:
    """A failure is reported, and the next rest tries again."""
    try:
        session.save()
    except (LinkTopicsError, OSError) as error:
        warn(str(error))
