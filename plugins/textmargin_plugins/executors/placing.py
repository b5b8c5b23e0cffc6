"""Sharing out tasks among workers, so that data moves rarely and no worker holds too much."""

import collections
import math
from collections.abc import Collection, Mapping, Sequence

import attrs

# Dask needs all of a group's data in memory at once, and can spill only the rest.
_GROUP_SHARE = 0.35


@attrs.frozen
class Room:
    """What a worker offers."""

    threads: int
    memory: int | None


def place(
    sizes: Sequence[int], holders: Sequence[Collection[str]], workers: Mapping[str, Room]
) -> list[str]:
    """A worker for each task: one that holds its bytes, unless that has its share already."""
    per_thread = sum(sizes) / sum(room.threads for room in workers.values())
    loads = dict.fromkeys(workers, 0.0)
    homes = {}

    def settle(task: int, choices: Collection[str]) -> None:
        worker = min(choices, key=loads.__getitem__)
        homes[task] = worker
        loads[worker] += sizes[task] / workers[worker].threads

    largest_first = sorted(range(len(sizes)), key=lambda task: -sizes[task])
    for task in largest_first:
        near = [each for each in holders[task] if loads.get(each, math.inf) < per_thread]
        if near:
            settle(task, near)
    for task in largest_first:
        if task not in homes:
            settle(task, workers)
    return [homes[task] for task in range(len(sizes))]


def grouped(
    sizes: Sequence[int], homes: Sequence[str], workers: Mapping[str, Room]
) -> list[tuple[str, list[int]]]:
    """Each worker's tasks in a group for each thread, or in more if they would not fit."""
    tasks_of = collections.defaultdict(list)
    for task, worker in enumerate(homes):
        tasks_of[worker].append(task)
    groups = []
    for worker, tasks in sorted(tasks_of.items()):
        room = workers[worker]
        load = sum(sizes[task] for task in tasks)
        turns = math.ceil(load / (_GROUP_SHARE * room.memory)) if room.memory else 1
        count = min(room.threads * max(turns, 1), len(tasks))
        groups += [(worker, tasks[first::count]) for first in range(count)]
    return groups
