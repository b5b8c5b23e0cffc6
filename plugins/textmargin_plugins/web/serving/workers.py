"""Running the server: in this process, or in several that share the socket.

uvicorn's own supervisor leaves its workers on the port if it is killed, and stops them all if one
replacement cannot load the model.
"""

import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from prometheus_client import multiprocess

from textmargin import TextmarginError
from textmargin_plugins.web import hosting
from textmargin_plugins.web.serving import logs
from textmargin_plugins.web.serving.app import create_app
from textmargin_plugins.web.serving.connections import JoiningProtocol
from textmargin_plugins.web.serving.metrics import FOLDER_VARIABLE
from textmargin_plugins.web.serving.models import load_warm
from textmargin_plugins.web.serving.settings import Settings

_RESTART_SECONDS = 1.0
_WAKE_SECONDS = 1.0  # on Windows, Ctrl-Break does not end a wait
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
        self._workers: list[BaseProcess] = []
        # The workers stop when this closes. On Windows, `terminate` would drop their requests.
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def run(self, ready: Callable[[], None]) -> None:
        try:
            with hosting.on_stop_signals(self._interrupt), contextlib.suppress(KeyboardInterrupt):
                pipes = [self._start() for _ in range(self._settings.workers)]
                faults = [self._fault(pipe) for pipe in pipes]
                for fault in faults:
                    if fault:
                        raise TextmarginError(fault)
                ready()
                while True:
                    self._replace_dead()
        finally:
            with hosting.on_stop_signals(lambda *_: None):  # each worker limits its own draining
                self._listener.close()
                self._held_end.close()
                self._lifeline.close()
                for worker in self._workers:
                    worker.join()

    @staticmethod
    def _interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    def _start(self) -> Connection:
        # Forking would copy the locks of libraries that have started threads.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        arguments = (self._settings, self._listener, theirs, self._lifeline)
        worker = context.Process(target=_work, args=arguments)
        with theirs:
            worker.start()
        self._workers.append(worker)
        return ours

    @staticmethod
    def _fault(pipe: Connection) -> str | None:
        """Wait until a worker is warm, or has said why it cannot start."""
        with pipe:
            try:
                return pipe.recv()
            except EOFError:
                return "a worker ended as it started; if memory is short, use fewer --workers"

    def _replace_dead(self) -> None:
        ended = wait([worker.sentinel for worker in self._workers], _WAKE_SECONDS)
        for dead in [worker for worker in self._workers if worker.sentinel in ended]:
            dead.join()
            self._workers.remove(dead)
            multiprocess.mark_process_dead(dead.pid)
            _log.warning("worker %s ended with code %s; starting another", dead.pid, dead.exitcode)
            time.sleep(_RESTART_SECONDS)
            if fault := self._fault(self._start()):
                _log.warning("%s", fault)


def _work(
    settings: Settings, listener: socket.socket, pipe: Connection, lifeline: Connection
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the supervisor's to pass on
    gc.set_threshold(50_000)  # as the command does; at 700 it would search every batch's requests
    threading.Thread(target=_stop_with_parent, args=[lifeline], daemon=True).start()
    _log.addHandler(logging.StreamHandler())
    _log.setLevel(logging.INFO)
    try:
        _serve(settings, listener, lambda: pipe.send(None))
    except (TextmarginError, OSError) as error:
        pipe.send(str(error))
        sys.exit(2)


def _stop_with_parent(lifeline: Connection) -> None:
    """The pipe also closes if the supervisor is killed, so no worker is left holding the port."""
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv()
    signal.raise_signal(signal.SIGTERM)  # on Windows, os.kill would run no handler
