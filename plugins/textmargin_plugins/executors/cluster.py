"""The `dask` executor: starting or joining a cluster, and checking its workers."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any

import attrs

from textmargin import ConfigError, PluginError, TextmarginError, TextmarginWarning, option, require
from textmargin.protocols import Context, Pool

# A terminal interrupts the workers too, and each would print a traceback; the driver stops them.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_SCHEDULER_SECONDS = 5.0
_WORKER_SECONDS = 30.0


@attrs.frozen
class Dask:
    """A Dask cluster: a local one on loopback, or the one at an address. Needs the 'dask' extra."""

    address: str | None = option(None, "A scheduler to join, such as tcp://HOST:8786.")
    workers: int | None = option(None, "Processes for a local cluster; by default, jobs.", above=0)
    timeout: float | None = option(
        None, "Seconds to wait for the scheduler (by default 5) and a first worker (30).", above=0
    )

    @classmethod
    def adopt(cls, value: object) -> "Dask | None":
        is_client = type(value).__module__.startswith("distributed") and hasattr(value, "submit")
        return _OnClient(client=value) if is_client else None

    @contextlib.contextmanager
    def start(self, context: Context, plugins: Mapping[str, str]) -> Iterator[Pool]:
        require("distributed", "dask")
        from textmargin_plugins.executors.cluster_pool import ClusterPool
        from textmargin_plugins.executors.cluster_waiting import wait_for_a_worker

        with self._client(context) as (client, sharing):
            wait_for_a_worker(client, self.timeout or _WORKER_SECONDS)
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
        if self.workers is not None:
            warnings.warn(
                "option 'workers' has no effect with an address: that cluster has its own workers",
                TextmarginWarning,
                stacklevel=2,
            )
        if self.address.startswith(("tls://", "wss://")):
            _check_tls_settings(self.address)
        timeout = self.timeout or _SCHEDULER_SECONDS
        try:
            client = Client(self.address, timeout=timeout, set_as_default=False)
        except (OSError, RuntimeError, ValueError) as error:
            raise TextmarginError(
                f"cannot reach a Dask scheduler at {self.address} ({error}); check the address, "
                "and that 'dask scheduler' runs there"
            ) from error
        with client:
            yield client, 1


@attrs.frozen
class _OnClient(Dask):
    """The executor on a user's own Dask client, which it leaves open."""

    client: Any = None

    @contextlib.contextmanager
    def _client(self, context: Context) -> Iterator[tuple[Any, int]]:
        yield self.client, 1


def _check_tls_settings(address: str) -> None:
    from distributed import Security

    cure = (
        "set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY to their files, or in Python pass a Client as "
        "the executor"
    )
    try:
        tls = Security().get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise ConfigError(f"cannot read the TLS certificates ({error}); {cure}") from error
    if tls is None:
        raise ConfigError(f"{address} needs TLS certificates; {cure}")


def _check_workers(client: Any, needed: Mapping[str, str]) -> None:
    # Nested, so that it travels by value and runs on a worker that lacks textmargin itself.
    def versions(names):  # type: ignore[no-untyped-def]
        from importlib.metadata import distributions

        return {name: next((d.version for d in distributions(name=name)), None) for name in names}

    faults = []
    for worker, found in client.run(versions, list(needed)).items():
        for name, version in found.items():
            if version == needed[name]:
                continue
            if version is None:
                faults.append(f"worker {worker} lacks {name}")
            else:
                faults.append(f"worker {worker} has {name} {version}")
    if faults:
        wanted = ", ".join(f"{name} {version}" for name, version in needed.items())
        raise PluginError(f"{'; '.join(faults[:10])}. Install on every worker: {wanted}")
