"""The core's own commands."""

# Each is the function `command` in the module of its name.
COMMANDS = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "calibrate",
    "suggest",
    "explain",
    "info",
    "inspect",
    "audit",
    "convert",
    "compare",
    "compress",
    "components",
    "new-plugin",
)
