"""Training on a real Dask cluster whose workers are each too small for all the vectors."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil
from harness import COMMAND, OUTPUT, Row, corpus, peak_bytes, run_measured

import textmargin as tm

DASK = str(Path(sys.executable).with_name("dask"))
DOCUMENTS = 400_000
LIMIT = 1_000_000_000
# Character n-grams make vectors that are far larger than their texts.
METHOD = ["--tokenizer", "chars:min_n=2,ngrams=4", "--learner", "linear-svm:C=0.1"]
PORT = 18786
NETWORK = "10.213.0"
SPACES = "textmargin-bench"


def data() -> Path:
    """One file. Each document joins one of banking77's first 16 categories to any other text."""
    path = OUTPUT / f"pairs-{DOCUMENTS}.jsonl"
    source = corpus("banking77", "train")
    if not path.exists():
        rng = np.random.default_rng(0)
        labels = np.ravel(source.labels)
        rows_of = {name: np.flatnonzero(labels == name) for name in source.categories[:16]}
        with open(partial := path.with_suffix(".partial"), "w") as file:
            for name in rng.choice(list(rows_of), DOCUMENTS).tolist():
                rows = rng.choice(rows_of[name]), rng.integers(len(source))
                text = " ".join(source.texts[row] for row in rows)
                print(json.dumps({"text": text, "label": name}), file=file)
        partial.rename(path)
    return path.resolve()


@contextlib.contextmanager
def namespaces(count: int) -> Iterator[list[list[str]]]:
    """Hosts on a private bridge, as a prefix for each one's commands. It needs root."""
    names = [f"{SPACES}-{number}" for number in range(count)]

    def ip(line: str) -> None:
        subprocess.run(["ip", *line.split()], check=True)

    with contextlib.ExitStack() as undo:
        for name in names:
            ip(f"netns add {name}")
            undo.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
        ip(f"-n {names[0]} link add hub type bridge")
        ip(f"-n {names[0]} address add {NETWORK}.1/24 dev hub")
        ip(f"-n {names[0]} link set hub up")
        for number, name in enumerate(names[1:], 2):
            ip(f"-n {names[0]} link add port{number} type veth peer name eth0 netns {name}")
            ip(f"-n {names[0]} link set port{number} master hub up")
            ip(f"-n {name} address add {NETWORK}.{number}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")
        yield [["ip", "netns", "exec", name] for name in names]


def on_cluster(
    workers: int, limit: int, kill: bool = False, hosts: Sequence[list[str]] = (), options: str = ""
) -> Row:
    """The first of `hosts` has the scheduler, the second the driver, and each other a worker."""
    addresses = [f"{NETWORK}.{n + 1}" if hosts else "127.0.0.1" for n in range(workers + 2)]
    hosts = hosts or [[]] * (workers + 2)
    url = f"tcp://{addresses[0]}:{PORT}"
    model = OUTPUT / "spread.tm"
    peaks = {}
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=OUTPUT))

        def start(number: int, *arguments: object) -> psutil.Popen:
            own = f"{addresses[number]}:0"
            flags = ["--host", addresses[number], "--no-dashboard", "--dashboard-address", own]
            command = [*hosts[number], DASK, *map(str, arguments), *flags]
            process = stack.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process

        start(0, "scheduler", "--port", PORT)
        flags = "--nthreads", 1, "--memory-limit", limit, "--local-directory", folder
        nannies = [start(2 + number, "worker", url, *flags) for number in range(workers)]
        time.sleep(4 + 2 * workers)  # for all of them to join

        def processes() -> list[psutil.Process]:
            return [max(each.children(), key=peak_bytes) for each in nannies]

        command = [*hosts[1], *COMMAND, "train", data(), "-o", model, *METHOD]
        command[-1] += options
        command = [*map(str, command), "--executor", f"dask:address={url}"]
        started = time.perf_counter()
        killed = []
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as driver:
            done = threading.Event()
            said = []
            threading.Thread(target=lambda: (said.extend(driver.stderr), done.set())).start()
            while not done.wait(0.5):
                with contextlib.suppress(psutil.Error, ValueError):  # one is starting again
                    peaks |= {each.pid: peak_bytes(each) for each in processes()}
                is_solving = any(b"stay in their partitions" in line for line in said)
                if kill and is_solving and not killed:
                    time.sleep(5)
                    killed.append(processes()[0].kill())
        if driver.returncode or not is_solving or bool(killed) != kill:
            raise RuntimeError(f"it did not train as meant: {b''.join(said).decode()}")
        seconds = time.perf_counter() - started
    return {
        "workers": workers,
        "limit_gb": limit / 1e9,
        "seconds": seconds,
        "peak_gb": max(peaks.values()) / 1e9,
        "restarts": len(peaks) - workers,
    } | ({} if options else {"score_difference": difference(model)})


def difference(model: Path) -> float:
    scores = [tm.load(x).scores(corpus("banking77", "test")) for x in (model, OUTPUT / "whole.tm")]
    return float(np.abs(scores[0] - scores[1]).max())


def spread() -> Iterator[Row]:
    seconds, peak = run_measured([*COMMAND, "train", data(), "-o", OUTPUT / "whole.tm", *METHOD])
    sample = tm.read(data()).texts[:10_000]
    entries = tm.load(OUTPUT / "whole.tm").vectors(sample).nnz * DOCUMENTS / len(sample)
    yield {"run": "local", "seconds": seconds, "peak_gb": peak, "vectors_gb": 8 * entries / 1e9}
    yield {"run": "cluster", **on_cluster(2, 2 * LIMIT)}
    yield {"run": "cluster", **on_cluster(4, LIMIT)}
    yield {"run": "a worker is killed", **on_cluster(4, LIMIT, kill=True)}
    if shutil.which("ip") and os.geteuid() == 0:
        with namespaces(8) as hosts:
            yield {"run": "a network namespace each", **on_cluster(6, LIMIT, hosts=hosts)}


def worker_peaks() -> Iterator[Row]:
    """Under one limit. A few passes are enough, since memory peaks before the first."""
    for workers in (2, 4, 6):
        row = on_cluster(workers, 2 * LIMIT, options=",max_iter=3")
        yield {"workers": workers, "peak_gb": row["peak_gb"]}
