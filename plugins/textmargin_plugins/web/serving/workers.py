"""Running the server: in this process, or in several that share the socket.

uvicorn's own supervisor leaves its workers on the port if it is killed, and stops them all if one
replacement cannot load the model.
"""

import contextlib
import gc
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client import multiprocess

from textmargin import ChildProcess, TextmarginError
from textmargin_plugins.web import hosting
from textmargin_plugins.web.serving import logs
from textmargin_plugins.web.serving.app import create_app
from textmargin_plugins.web.serving.connections import JoiningProtocol
from textmargin_plugins.web.serving.metrics import FOLDER_VARIABLE
from textmargin_plugins.web.serving.models import load_warm
from textmargin_plugins.web.serving.settings import Settings

# The pause before a replacement starts, so that one that always fails does not take a whole core.
_RESTART_SECONDS = 1.0
# How often the supervisor looks for a worker that has ended.
_CHECK_SECONDS = 0.25
# A worker limits its own draining to less than this, so only one that hangs is killed.
_GRACE_SECONDS = 60
_log = logging.getLogger("textmargin")


def run(settings: Settings, listener: socket.socket, ready: Callable[[], None]) -> None:
    """Serve until asked to stop. `ready` is called once every worker's model is warm."""
    if settings.workers == 1:
        _serve(settings, listener, ready)
        return
    with tempfile.TemporaryDirectory(prefix="textmargin-metrics-") as folder:
        os.environ[FOLDER_VARIABLE] = folder  # each worker keeps its counters there
        try:
            _Supervisor(settings, listener).run(ready)
        finally:
            del os.environ[FOLDER_VARIABLE]


def _serve(settings: Settings, listener: socket.socket, ready: Callable[[], None]) -> None:
    with logs.holding_warnings():
        # The model gets no name here, so that its memory is freed when another replaces it.
        app = create_app(settings, load_warm(settings), ready)
        hosting.run(app, listener, settings.workers, JoiningProtocol)


class _Supervisor:
    """Starts the workers, replaces any that dies, and passes on a request to stop."""

    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings = settings
        self._listener = listener
        self._workers: list[ChildProcess] = []

    def run(self, ready: Callable[[], None]) -> None:
        try:
            with hosting.on_stop_signals(self._interrupt), contextlib.suppress(KeyboardInterrupt):
                for _ in range(self._settings.workers):
                    self._start()
                for worker in self._workers:
                    if fault := self._fault(worker):
                        raise TextmarginError(fault)
                ready()
                while True:
                    time.sleep(_CHECK_SECONDS)
                    self._replace_dead()
        finally:
            with hosting.on_stop_signals(lambda *_: None):  # each worker limits its own draining
                self._listener.close()
                # Not by a signal: on Windows, that would drop their requests.
                for worker in self._workers:
                    worker.finish()
                for worker in self._workers:
                    worker.stop(timeout=_GRACE_SECONDS)

    @staticmethod
    def _interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    def _start(self) -> ChildProcess:
        if sys.platform == "win32":
            worker = ChildProcess(_work, grace_seconds=_GRACE_SECONDS)
            shared_socket = self._listener.share(worker.pid)
        else:
            import fcntl

            # A copy above 2: if stdin was closed, the socket has a number that the worker needs.
            shared_socket = fcntl.fcntl(self._listener, fcntl.F_DUPFD_CLOEXEC, 3)
            worker = ChildProcess(_work, grace_seconds=_GRACE_SECONDS, pass_fds=[shared_socket])
            os.close(shared_socket)
        self._workers.append(worker)
        with contextlib.suppress(ChildProcessError):  # `_fault` reports it
            worker.send((self._settings, shared_socket))
        return worker

    @staticmethod
    def _fault(worker: ChildProcess) -> str | None:
        """Wait until a worker is warm, or has said why it cannot start."""
        try:
            return worker.receive()
        except ChildProcessError:
            return "a worker ended as it started; if memory is short, use fewer --workers"

    def _replace_dead(self) -> None:
        for dead in [worker for worker in self._workers if worker.exit_code is not None]:
            dead.stop()
            self._workers.remove(dead)
            multiprocess.mark_process_dead(dead.pid)
            _log.warning("worker %s ended with code %s; starting another", dead.pid, dead.exit_code)
            time.sleep(_RESTART_SECONDS)
            if fault := self._fault(self._start()):
                _log.warning("%s", fault)


def _work(messages: Iterator[Any], send: Callable[[str | None], None]) -> None:
    """A worker. It sends None once it is warm, or else why it cannot start."""
    gc.set_threshold(50_000)  # as the command does; at 700 it would search every batch's requests
    _log.addHandler(logging.StreamHandler())
    _log.setLevel(logging.INFO)
    first = next(messages, None)
    if first is None:  # the supervisor has already ended
        return
    settings, shared_socket = first
    if sys.platform == "win32":
        listener = socket.fromshare(shared_socket)
    else:
        listener = socket.socket(fileno=shared_socket)
    threading.Thread(target=_drain_after, args=[messages], daemon=True).start()
    is_warm = False

    def ready() -> None:
        nonlocal is_warm
        is_warm = True
        send(None)

    try:
        _serve(settings, listener, ready)
    except (TextmarginError, OSError) as error:
        if is_warm:  # the supervisor no longer listens
            raise
        send(str(error))
        sys.exit(2)


def _drain_after(messages: Iterator[Any]) -> None:
    """They also end if the supervisor is killed, so no worker is left holding the port."""
    next(messages, None)
    signal.raise_signal(signal.SIGTERM)  # on Windows, os.kill would run no handler
