import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

import textmargin
from textmargin.protocols import Context, Executor


class InlinePool:
    def map(
        self,
        function: Callable[[Any, Any, Context], Any],
        shared: Any,
        tasks: Sequence[Any],
        context: Context,
    ) -> Iterator[Any]:
        worker_context = attrs.evolve(context, pool=None)
        return (function(shared, task, worker_context) for task in tasks)


@attrs.frozen
class FirstExecutorExecutor:
    """Runs each task in the calling thread, which suits a debugger."""

    @contextlib.contextmanager
    def start(self, context: Context, plugins: Mapping[str, str]) -> Iterator[InlinePool]:
        yield InlinePool()  # start workers before this line, and stop them after it


@textmargin.hookimpl
def textmargin_executors() -> dict[str, type[Executor]]:
    return {"first-executor": FirstExecutorExecutor}
