"""Running a function in another process, and exchanging messages with it.

This is built on `subprocess`. `multiprocessing` would run the user's script again in each child,
or fork with the locks of other threads held, and its children outlive a parent that is killed.
"""

import contextlib
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, cast

# A terminal sends these to every process, but only the parent knows what must be finished first.
_TERMINAL_SIGNALS = ("SIGINT", "SIGBREAK", "SIGHUP")
# What the pipes raise once the other process has ended, or another thread has closed them.
_PIPE_ERRORS = (OSError, EOFError, ValueError, pickle.UnpicklingError)


class ChildProcess:
    """A new Python process that runs `main(messages, send)`, and ends when this one does.

    `main` is a function at the top level of a module. It iterates over the messages that are sent
    to it, and replies with `send`. A message is any value that can be pickled.

    The child ignores Ctrl-C. Its messages end if this process calls `finish`, exits or is killed,
    and it then has `grace_seconds` to return. What it prints goes to stderr, or nowhere if it is
    `quiet`. It inherits the file descriptors in `pass_fds`, which must be above 2, except
    on Windows.
    """

    def __init__(
        self,
        main: Callable[[Iterator[Any], Callable[[Any], None]], None],
        *,
        grace_seconds: float = 0,
        quiet: bool = False,
        pass_fds: Sequence[int] = (),
    ) -> None:
        python = sys.executable
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        if sys.platform == "win32" and sys.prefix != sys.base_prefix:
            # A virtual environment's python.exe only launches the real one, which has another pid.
            # multiprocessing goes round it in the same way.
            python = sys._base_executable
            environment["__PYVENV_LAUNCHER__"] = sys.executable
        name = f"{main.__module__}:{main.__qualname__}"
        program = f"import {__name__} as x; x._run_child({name!r}, {float(grace_seconds)})"
        self._process = subprocess.Popen(
            [python, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet or sys.__stderr__ is None else None,
            env=environment,
            pass_fds=() if sys.platform == "win32" else pass_fds,
        )
        self._to_child = cast(IO[bytes], self._process.stdin)
        self._from_child = cast(IO[bytes], self._process.stdout)

    @property
    def pid(self) -> int:
        """The system's number for the process."""
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def send(self, message: Any) -> None:
        """Raises `ChildProcessError` if the child has ended."""
        pickled = pickle.dumps(message)
        try:
            _write(self._to_child, pickled)
        except _PIPE_ERRORS:
            raise ChildProcessError(f"process {self.pid} has ended") from None

    def receive(self) -> Any:
        """Wait for the next reply. Raises `ChildProcessError` if the child ends without one."""
        try:
            pickled = _read(self._from_child)
        except _PIPE_ERRORS:
            raise ChildProcessError(f"process {self.pid} has ended") from None
        return pickle.loads(pickled)

    def finish(self) -> None:
        """End the child's messages, which asks it to return. This does not wait."""
        with contextlib.suppress(OSError):
            self._to_child.close()

    def stop(self, timeout: float = 0) -> None:
        """Wait up to `timeout` seconds for the child to end, then kill it. Any thread may call."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
        self._process.kill()
        self._process.wait()
        self.finish()
        self._from_child.close()


def _write(pipe: IO[bytes], pickled: bytes) -> None:
    """Pickled once more, so that the reader finds its end without loading what is in it."""
    pickle.dump(pickled, pipe)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes:
    return pickle.load(pipe)


def _run_child(name: str, grace_seconds: float) -> None:
    for number in signal.valid_signals():
        if getattr(number, "name", "") in _TERMINAL_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    from_parent, to_parent = _take_pipes()
    arrived: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen() -> None:
        """The system closes the pipe however the parent ends, and this sees it at once."""
        try:
            with contextlib.suppress(*_PIPE_ERRORS):
                while True:
                    arrived.put(_read(from_parent))
        finally:
            arrived.put(None)
            time.sleep(grace_seconds)
            os._exit(1)

    def send(message: Any) -> None:
        pickled = pickle.dumps(message)
        with contextlib.suppress(OSError):  # the parent has ended, and `listen` deals with that
            _write(to_parent, pickled)

    threading.Thread(target=listen, daemon=True).start()
    main = pkgutil.resolve_name(name)
    main(map(pickle.loads, iter(arrived.get, None)), send)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes away from stdin and stdout, so that nothing is printed among the messages.

    On Windows, loading a compiled library can also hang while another thread reads stdin.
    """
    from_parent = os.fdopen(os.dup(0), "rb")
    to_parent = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return from_parent, to_parent
