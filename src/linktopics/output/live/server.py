"""The live page's server, on the loopback address, and the watcher that feeds its `Session`.

It can read and change private notes, so `_Guard` admits a request only if its path starts with the
secret, its Host is this server (against DNS rebinding), and any Origin is too. The secret is in the
path and not in a cookie, which a browser would also send to other ports. No route names a file.
"""

import asyncio
import errno
import gc
import inspect
import json
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any

import uvicorn
import watchfiles
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from linktopics.base import progress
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
# Methods of `Session`.
_CALLS = ("note", "search", "draft", "rebuild", "accept", "dismiss", "undo", "rename")
_LONGEST_WAIT = 60  # seconds that a page's question is held open, so that closed tabs leave nothing
# A burst of changes ends with this much quiet, or after the longest time. The model is saved once
# the folder has been at rest, so a half-written file or a checkout is seldom saved midway.
_QUIET_MS, _LONGEST_BURST_MS, _REST_MS = 50, 10_000, 1_500
# An answer gives up the GIL at each system call. By default a sync would then keep it for 5 ms.
_SWITCH_SECONDS = 5e-5


def serve(session: Session, port: int, browser: bool, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` is given the address. With port 0, any free one is taken."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A full collection stops every thread, so the session makes its own, once after each long job.
    gc.set_threshold(gc.get_threshold()[0], 10, 2**31 - 1)
    gc.freeze()  # Those need not scan what the imports made.
    with _listening(port) as listener, progress.reporting(progress.silent):
        routes = _Routes(session)
        guard = _Guard(routes.app, listener.getsockname()[1])
        stop = threading.Event()
        threads = [
            threading.Thread(target=copy_context().run, args=(job, session, stop))
            for job in (_watch, _keep_up)
        ]
        # No access log, which would hold the secret.
        config = uvicorn.Config(guard, lifespan="off", ws="none", log_level="warning")

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                loop = asyncio.get_running_loop()
                session.on_change = lambda: loop.call_soon_threadsafe(routes.wake)
                for thread in threads:
                    thread.start()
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
                for thread in threads:
                    await run_in_threadpool(thread.join)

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
        wanted, given = inspect.signature(method).parameters, None
        with suppress(ValueError, RecursionError):
            given = await request.json()
        if not (isinstance(given, dict) and _suits(given, wanted)):
            return _json({"error": f"send a JSON object with: {', '.join(wanted)}."}, 400)
        return _json(await run_in_threadpool(lambda: method(**given)))


def _suits(given: dict[str, Any], wanted: Mapping[str, inspect.Parameter]) -> bool:
    """Only a list of conditions is optional."""

    def is_sound(name: str) -> bool:
        if wanted[name].default is not None:
            return type(given.get(name)) is wanted[name].annotation
        texts = given.get(name, [])
        return isinstance(texts, list) and all(isinstance(text, str) for text in texts)

    return given.keys() <= wanted.keys() and all(map(is_sound, wanted))


def _refusal(_: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 409)


def _json(value: Any, status: int = 200) -> Response:
    # In ASCII, since a file's name may hold a lone surrogate.
    return Response(json.dumps(value), status, _HEADERS, "application/json")


def _keep_up(session: Session, stop: threading.Event) -> None:
    """Sync whenever that is due, and save at rest and at the end. A failed save is tried again."""
    is_last = False
    while not is_last:
        is_last = stop.is_set()
        if is_due := session.is_behind.wait(0 if is_last else _REST_MS / 1000):
            session.sync()
        if is_last or not is_due:
            try:
                session.save()
            except (LinkTopicsError, OSError) as error:
                warn(str(error))


def _watch(session: Session, stop: threading.Event) -> None:
    """Watch the model's folder of notes, whenever it has one."""
    while not stop.is_set():
        try:
            if (root := session.root) and root.is_dir():
                _watch_folder(session, root, stop)
                continue
        except (OSError, RuntimeError) as error:
            warn(f"{root} cannot be watched at present: {error}")
        stop.wait(_REST_MS / 1000)


def _watch_folder(session: Session, root: Path, stop: threading.Event) -> None:
    """Pass on each burst of changes.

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
        # Any note may have been written before the watch began.
        if files := {Path(path) for _, path in changes} | (set() if number else {root}):
            session.notice(files)
        if session.root != root or (watchfiles.Change.deleted, str(root)) in changes:
            return
