"""Places to run work."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_executors() -> dict[str, Any]:
    from textmargin_plugins.executors.cluster import Dask
    from textmargin_plugins.executors.threads import Threads

    return {"threads": Threads, "dask": Dask}
