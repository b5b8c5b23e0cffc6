"""How many cores and how much memory this process may really use."""

import functools
import math
import numbers
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from textmargin.errors import ConfigError, setting

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_QUOTA_SECONDS = 10
_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control groups and their ancestors: a limit on any of them binds."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == "" or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_CGROUP_ROOT / controllers / part for part in (own, *own.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def available_cores() -> int:
    """Cores, within the process's affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _quota(int(time.monotonic() / _QUOTA_SECONDS)))


@functools.lru_cache(1)
def _quota(_period: int) -> int:
    """Read again in each period, since a container can be resized."""
    cores = sys.maxsize
    for folder in _cgroup_folders("cpu"):
        quota, period = _read(folder / "cpu.max").split() or (
            _read(folder / "cpu.cfs_quota_us"),
            _read(folder / "cpu.cfs_period_us"),
        )
        if quota.isdigit() and period.isdigit():
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def available_memory() -> int:
    """Free bytes, within the container's limit."""
    import psutil

    free = psutil.virtual_memory().available
    for folder in _cgroup_folders("memory"):
        limit = _read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")
        if limit.isdigit():
            # Cached files count as used but are given up on demand, so only the rest is taken off.
            used = re.search(r"^(?:anon|total_rss) (\d+)", _read(folder / "memory.stat"), re.M)
            free = min(free, int(limit) - (int(used[1]) if used else 0))
    return max(free, 0)


def default_memory() -> int:
    """Half of what is free: texts, vectors and other programs need the rest."""
    return max(available_memory() // 2, 16_000_000)


def parse_size(size: int | str, what: str = setting("memory")) -> int:
    """Bytes, from a number of them or from text such as `2GB` or `512MiB`."""
    match = _SIZE.fullmatch(str(size).strip())
    if match:
        power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
        amount = int(float(match[1]) * (1024 if match[3] else 1000) ** power)
        if amount > 0:
            return amount
    raise ConfigError(f"{what} must be a size such as 500MB or 2GB, not {size!r}")


def resolve_jobs(jobs: int | None) -> int:
    """A thread count. None and -1 mean every core, -2 all but one."""
    if jobs is None:
        return available_cores()
    if type(jobs) is int and jobs > 0:  # the check below is a twentieth of predicting one text
        return jobs
    if not isinstance(jobs, numbers.Integral) or jobs == 0:
        raise ConfigError(
            f"{setting('jobs')} must be a number of threads, or -1 for every core, not {jobs!r}"
        )
    return int(jobs) if jobs > 0 else max(available_cores() + 1 + int(jobs), 1)
