"""Trying the candidates that plugins offer."""

import logging
import warnings

from textmargin import ConfigError, TextmarginWarning
from textmargin_plugins.auto.recipe import is_on_text
from textmargin_plugins.auto.trials import Trials

# Past an hour, even a candidate that the user asked for is not tried.
_MAX_SECONDS = 3600.0


def try_candidates(trials: Trials, kernels: bool) -> None:
    """Try each plugin's candidate. The user asked for them, so the budget does not limit them."""
    registry = trials.whole.registry
    budget = trials.budget
    trials.budget = _MAX_SECONDS
    trials.allowance = _MAX_SECONDS
    reads_text = trials.whole.has_text and not trials.asked.features
    for entry in registry.entries("candidate"):
        before = trials.best
        tried = trials.n_tried
        for kind in (kind for kind in entry.value if kind != "summary"):
            try:
                component = registry.build(kind, entry.value[kind])
            except ConfigError as error:  # one plugin's slip should not waste the search
                message = f"the candidate '{entry.name}' from {entry.distribution}: {error}"
                warnings.warn(message, TextmarginWarning, stacklevel=2)
                continue
            if kind == "tokenizer":
                trials.attempt(tokenizers=(*before.tokenizers, component))
            elif kind == "weighting":
                trials.attempt(weighting=component)
            elif kind == "kernel" and kernels and (reads_text or not is_on_text((component,))):
                base = before if before.gamma is not None else trials.best.with_kernel()
                trials.attempt(kernel=component, gamma=base.gamma, cost=base.cost)
        verdict = "was kept" if trials.best is not before else "did not help"
        if trials.n_tried == tried:
            verdict = "was not tried: it does not suit this data, or what you named"
            if "kernel" in entry.value and not kernels:
                verdict = "was not tried: a kernel stores documents, so it needs kernels=true"
        logging.getLogger("textmargin").info("auto: the candidate '%s' %s", entry.name, verdict)
    trials.budget = budget
