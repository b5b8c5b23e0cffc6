"""Real labelled text that needs no download: what the installed SciPy says of its functions."""

import inspect
import re
import warnings
from importlib import import_module

from textmargin import Corpus, DataError

_SUBPACKAGES = (
    "fft",
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "sparse",
    "spatial",
    "spatial.distance",
    "special",
    "stats",
)
_FIRST_SECTION = re.compile(r"^.+\n-{3,}$", re.MULTILINE)
# They would give the label away.
_MODULE_NAMES = re.compile(
    rf"\bscipy(\.({'|'.join(_SUBPACKAGES)}))?\b\.?|\b({'|'.join(_SUBPACKAGES)})\.(?=\w)", re.I
)
_MARKUP = re.compile(r":\w+:|\.\. [\w-]+::|\[\w+\]_|[`~]")
# A ufunc's docstring starts with its signature.
_SIGNATURES = re.compile(r"\A(\w+\(.*\)\s*)+")
_SAID_OF_EVERY_DISTRIBUTION = "As an instance of the"
_MIN_WORDS = 4


def _description(docstring: str) -> str:
    opening = _FIRST_SECTION.split(docstring)[0].partition(_SAID_OF_EVERY_DISTRIBUTION)[0]
    return " ".join(_MODULE_NAMES.sub("", _MARKUP.sub("", _SIGNATURES.sub("", opening))).split())


def scipy_descriptions() -> Corpus:
    """Each public name's description, labelled by its subpackage."""
    found: dict[str, tuple[str, str]] = {}
    with warnings.catch_warnings(action="ignore"):  # some names are deprecated
        for subpackage in _SUBPACKAGES:
            module = import_module(f"scipy.{subpackage}")
            for name in sorted(module.__all__):
                member = getattr(module, name)
                text = _description(inspect.getdoc(member) or "") if callable(member) else ""
                if len(text.split()) >= _MIN_WORDS:
                    # An alias would put one text on both sides of a split.
                    found.setdefault(text, (subpackage.partition(".")[0], f"{subpackage}.{name}"))
    if len({label for label, _ in found.values()}) < len(_SUBPACKAGES) - 1:
        raise DataError("the demo needs SciPy's docstrings; run Python without -OO")
    labels, ids = zip(*found.values(), strict=True)
    return Corpus(list(found), labels, ids)
