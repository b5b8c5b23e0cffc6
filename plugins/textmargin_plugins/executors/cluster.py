"""The `dask` executor: starting or joining a cluster, and checking its workers."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any

import attrs

from textmargin import PluginError, TextmarginError, option, require
from textmargin.protocols import Context, Pool

# A terminal interrupts the workers too, and each would print a traceback; the driver stops them.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


@attrs.frozen
class Dask:
    """A Dask cluster: a local one on loopback, or the one at an address. Needs the 'dask' extra."""

    address: str | None = option(None, "A scheduler to join, such as tcp://HOST:8786.")
    workers: int | None = option(None, "Processes for a local cluster; by default, jobs.", above=0)
    timeout: float = option(5.0, "Seconds to wait for the scheduler, and a first worker.", above=0)

    @classmethod
    def adopt(cls, value: object) -> "Dask | None":
        is_client = type(value).__module__.startswith("distributed") and hasattr(value, "submit")
        return _OnClient(client=value) if is_client else None

    @contextlib.contextmanager
    def start(self, context: Context, plugins: Mapping[str, str]) -> Iterator[Pool]:
        require("distributed", "dask")
        from textmargin_plugins.executors.cluster_pool import ClusterPool

        with self._client(context) as (client, sharing):
            try:
                client.wait_for_workers(1, timeout=self.timeout)
            except TimeoutError:
                address = client.scheduler.address
                raise TextmarginError(
                    f"the Dask cluster has no workers; start some with: dask worker {address}"
                ) from None
            _check_workers(client, {"textmargin": metadata.version("textmargin"), **plugins})
            with contextlib.closing(ClusterPool(client, context.memory // sharing)) as pool:
                yield pool

    @contextlib.contextmanager
    def _client(self, context: Context) -> Iterator[tuple[Any, int]]:
        """A client, and how many workers share this machine's memory budget."""
        from distributed import Client, LocalCluster

        if self.address is None:
            workers = self.workers or context.jobs
            with (
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                    preload=[_IGNORE_CTRL_C],
                    silence_logs=logging.CRITICAL,
                ) as cluster,
                Client(cluster, set_as_default=False) as client,
            ):
                yield client, workers
            return
        try:
            client = Client(self.address, timeout=self.timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise TextmarginError(
                f"cannot reach a Dask scheduler at {self.address} ({error}); check the address, "
                "and that 'dask scheduler' runs there"
            ) from error
        with client:
            yield client, 1


@attrs.frozen
class _OnClient(Dask):
    """On the user's own client, which stays open."""

    client: Any = None

    @contextlib.contextmanager
    def _client(self, context: Context) -> Iterator[tuple[Any, int]]:
        yield self.client, 1


def _check_workers(client: Any, needed: Mapping[str, str]) -> None:
    # Nested, so that it travels by value and runs on a worker that lacks textmargin itself.
    def versions(names):  # type: ignore[no-untyped-def]
        from importlib.metadata import distributions

        return {name: next((d.version for d in distributions(name=name)), None) for name in names}

    faults = [
        f"worker {worker} lacks {name}"
        if version is None
        else f"worker {worker} has {name} {version}"
        for worker, found in client.run(versions, list(needed)).items()
        for name, version in found.items()
        if version != needed[name]
    ]
    if faults:
        wanted = ", ".join(f"{name} {version}" for name, version in needed.items())
        raise PluginError(f"{'; '.join(faults[:10])}. Install on every worker: {wanted}")
