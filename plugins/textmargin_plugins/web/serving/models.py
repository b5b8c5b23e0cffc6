"""The model in service: loading it, warming it, and watching its file."""

import asyncio
import datetime
import gc
import logging
import os
from collections.abc import Callable
from pathlib import Path

import attrs

import textmargin as tm
from textmargin_plugins.web.serving import logs
from textmargin_plugins.web.serving.settings import Settings
from textmargin_plugins.web.serving.teaching import fallback_for

POLL_SECONDS = 0.5
# Large inputs take compiled paths and build tables that small ones do not.
_WARMING_WORDS = 5000
# A linear model starts its compiled pass after so much text. Blanks cost other models little.
_WARMING_BLANKS = 200_000
_WARMING_TEXTS = 45
_log = logging.getLogger("textmargin")

Stamp = tuple[int, ...] | None


@attrs.frozen(eq=False)
class Loaded:
    model: tm.Model
    info: tm.ModelInfo
    version: str
    """The start of the file's SHA-256."""
    time: str
    stamp: Stamp
    fallback: tm.Fallback | None = None


def stamp_of(path: Path) -> Stamp:
    """What changes when a file is rewritten or replaced, or a link to it is turned elsewhere."""
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def load_warm(settings: Settings) -> Loaded:
    """A model that has already answered every kind of request."""
    path = settings.model
    stamp = stamp_of(settings.model)
    model = tm.load(path)
    if stamp_of(path) != stamp:
        raise tm.ModelFileError(f"{path} changed while it was being read")
    try:
        _warm(model, settings.jobs)
    except tm.DataError as error:
        raise tm.DataError(f"cannot serve {path}, since requests hold text: {error}") from error
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return Loaded(model, model.info(), model.version, now, stamp, fallback_for(settings, model))


def _warm(model: tm.Model, jobs: int | None) -> None:
    short = f"a first text about {' '.join(model.categories[:5])}"
    long = " ".join(f"word{number}" for number in range(_WARMING_WORDS))
    with logs.collecting():
        tm.answers(model, [short], top=1, jobs=jobs)
        tm.answers(model, [long, *[short] * 40], jobs=jobs)
        if not model.config.kernels:
            tm.answers(model, [" " * _WARMING_BLANKS] * _WARMING_TEXTS, jobs=jobs)
        model.corpus([{"text": short}])
        tm.explain(model, short)


class Reloader:
    """Holds the newest model that could be loaded from one path."""

    def __init__(self, settings: Settings, first: Loaded, tried: Callable[[bool], None]) -> None:
        """`tried` is told whether each new file was loaded."""
        self.current = first
        self.fault: str | None = None
        """Why the file that is there now is not the one in service."""
        self._settings = settings
        self._tried = tried

    async def watch(self) -> None:
        handled = seen = self.current.stamp
        while True:
            await asyncio.sleep(POLL_SECONDS)
            # In a thread, since a network disk can stall.
            before = seen
            seen = await asyncio.to_thread(stamp_of, self._settings.model)
            if seen == before and seen != handled:  # one that is still changing is being copied
                handled = seen
                await self._reload()

    async def _reload(self) -> None:
        path = self._settings.model
        try:
            self.current = await asyncio.to_thread(load_warm, self._settings)
            self.fault = None
        except Exception as error:  # whatever is wrong with the new file, the old model serves
            self.fault = str(error) or type(error).__name__
            _log.warning("warning: keeping version %s: %s", self.current.version, self.fault)
        else:
            _log.info("now serving version %s of %s", self.current.version, path)
            gc.collect()  # the command seldom collects, and the old model may be large
        self._tried(self.fault is None)
