"""Ways to pick the documents to label next."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_samplers() -> dict[str, Any]:
    from textmargin_plugins.samplers.diverse import Diverse
    from textmargin_plugins.samplers.margin import Margin
    from textmargin_plugins.samplers.uniform import Uniform

    return {"margin": Margin, "diverse": Diverse, "random": Uniform}
