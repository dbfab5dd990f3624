"""Running the service: the worker's process, the HTTP server, and stopping both in order."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator

import uvicorn
import uvloop

from csarf.errors import InputError
from csarf.forest.warmup import compile_scoring
from csarf_service.api.backend import Backend
from csarf_service.api.connections import Connection
from csarf_service.config.reloading import ConfigSource
from csarf_service.core.warmup import compile_replica
from csarf_service.waiting import WorkerFailed
from csarf_service.worker.commands import Start
from csarf_service.worker.process import WorkerProcess

_STDERR = 2
_TICK_SECONDS = 0.1
_TICKS_A_SECOND = 10  # uvicorn's
_GRACE_SECONDS = 2  # for requests in flight
_SLOW_START_SECONDS = 4
_SLOW_START = "Getting ready. The first start on a machine compiles the model, which takes a while."

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    """Leaves the signals to `Service`, which has more to stop than this."""

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SECOND == 0:
            for connection in list(self.server_state.connections):
                assert isinstance(connection, Connection)
                connection.close_if_stalled(time.monotonic())
        return await super().on_tick(counter)


class Service:
    """Starts on entry, answers during `serve`, and writes a last checkpoint on exit."""

    def __init__(self, start: Start, source: ConfigSource | None = None) -> None:
        check_start(start)
        self._start, self._config = start, start.config
        self._source, self._had_terminal = source, os.isatty(_STDERR)
        self.is_stopping = self._is_reload_due = False

    def __enter__(self) -> "Service":
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop())
        signal.signal(signal.SIGHUP, lambda *_: self._on_hangup())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGHUP})  # `serve` has held it back
        with contextlib.ExitStack() as stack:
            self._socket = stack.enter_context(
                _bind(self._config.http.host, self._config.http.port)
            )
            self.worker = WorkerProcess(self._start)
            stack.callback(self.worker.stop)
            self._get_ready()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def url(self) -> str:
        host, port = self._socket.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # which a browser takes
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def stop(self) -> None:
        self.is_stopping = True

    def serve(self, on_ready: Callable[[], None]) -> None:
        """Answer requests until stopped, or until the worker ends."""
        if self._should_run:
            settings = uvicorn.Config(
                self._app,
                http=Connection,
                ws="none",
                log_config=None,
                access_log=False,
                timeout_keep_alive=self._config.http.keep_alive_seconds,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
            gc.freeze()  # or each full collection would pause requests to walk the libraries
            uvloop.run(self._run(_Server(settings), on_ready))

    @property
    def _should_run(self) -> bool:
        return self.worker.is_running and not self.is_stopping

    def _on_hangup(self) -> None:
        """A terminal that closes sends SIGHUP too, and must not leave the service behind."""
        if self._had_terminal and not os.isatty(_STDERR):
            self.stop()
        else:
            self._is_reload_due = True

    def _get_ready(self) -> None:
        """The port opens only afterwards, so no request pays for compiling."""
        note = threading.Timer(_SLOW_START_SECONDS, log.info, [_SLOW_START])
        note.start()
        try:
            from csarf_service.api.app import build_app  # it loads while the worker does

            self._backend = Backend(self._config, self._start.role, self.worker, self._source)
            self._app = build_app(self._backend)
            compile_scoring()
            if self.worker.replica:
                compile_replica()
            while self._should_run and not self.worker.has_reported:
                time.sleep(0.02)
        finally:
            note.cancel()

    async def _run(self, server: uvicorn.Server, on_ready: Callable[[], None]) -> None:
        self._socket.listen()
        serving = asyncio.create_task(server.serve([self._socket]))
        reloading = asyncio.create_task(self._reload_when_due())
        on_ready()
        while self._should_run and not serving.done():
            await asyncio.sleep(_TICK_SECONDS)
        server.should_exit = True
        reloading.cancel()
        await serving

    async def _reload_when_due(self) -> None:
        """Signals that come during the start, or during a reload, make one more afterwards."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if self._is_reload_due:
                self._is_reload_due = False
                try:
                    await self._backend.reload()
                except (InputError, WorkerFailed):
                    pass  # it has logged why
                except Exception:  # the next signal must still be heard
                    log.exception("The reload failed.")


def check_start(start: Start) -> None:
    http = start.config.http
    if not (http.is_loopback or http.has_keys or http.allow_unauthenticated):
        raise InputError(
            f"http.host is {http.host!r}, so anyone who reaches it could score and operate the "
            "model. Set http.api_keys, or http.allow_unauthenticated = true."
        )
    if start.role == "scorer" and not start.config.scorer:
        raise InputError("--role scorer needs scorer.learner_url, from which it fetches the model.")
    if start.role == "scorer" and start.take_over:
        raise InputError("--take-over is for a learner, and this is a scorer.")


def _bind(host: str, port: int) -> socket.socket:
    """Before anything slow, so that a taken port is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another port with --port."
        ) from None
    return listener
