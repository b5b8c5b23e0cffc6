"""The classifiers' parameters, which follow from the declared settings."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from textmargin.components.settings import SETTINGS

_BY_POSITION = ("learner", "kernel")
_AS_IN_SCIKIT_LEARN = {"jobs": "n_jobs", "seed": "random_state"}


def constructor(for_text: bool) -> Callable[..., None]:
    """An `__init__` that only stores its arguments. scikit-learn reads them from its signature."""
    kinds = ("all", "text") if for_text else ("all",)
    names = [name for name, declared in SETTINGS.items() if declared.estimators in kinds]
    names += ["config", "registry"] if for_text else ["registry"]
    keywords = [_AS_IN_SCIKIT_LEARN.get(name, name) for name in names if name not in _BY_POSITION]
    signature = Signature(
        [
            Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
            *(Parameter(x, Parameter.POSITIONAL_OR_KEYWORD, default=None) for x in _BY_POSITION),
            *(Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in keywords),
        ]
    )

    def __init__(self: Any, *arguments: Any, **named: Any) -> None:
        given = signature.bind(self, *arguments, **named).arguments
        for name in (*_BY_POSITION, *keywords):
            setattr(self, name, given.get(name))

    vars(__init__)["__signature__"] = signature
    return __init__
