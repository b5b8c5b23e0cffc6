"""Two ways to start: a demonstration for users, and a first package for plugin authors."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_commands() -> dict[str, Any]:
    from textmargin_plugins.starting import demo, new_plugin

    return {"demo": demo.command, "new-plugin": new_plugin.command}
