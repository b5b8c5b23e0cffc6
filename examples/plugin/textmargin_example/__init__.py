"""A third-party plugin. Install it with: pip install ./examples/plugin"""

import textmargin
from textmargin import protocols
from textmargin_example.features import OddsRatio, WordShapes
from textmargin_example.kernels import Intersection, Laplacian
from textmargin_example.ridge import Ridge


@textmargin.hookimpl
def textmargin_kernels() -> dict[str, type[protocols.Kernel]]:
    return {"laplacian": Laplacian, "intersection": Intersection}


@textmargin.hookimpl
def textmargin_tokenizers() -> dict[str, type[protocols.Tokenizer]]:
    return {"shapes": WordShapes}


@textmargin.hookimpl
def textmargin_selectors() -> dict[str, type[protocols.Selector]]:
    return {"odds-ratio": OddsRatio}


@textmargin.hookimpl
def textmargin_learners() -> dict[str, type[protocols.Learner]]:
    return {"ridge": Ridge}


@textmargin.hookimpl
def textmargin_candidates() -> dict[str, dict[str, str]]:
    """`--learner auto:candidates=true` tries these, and keeps each one that helps."""
    return {
        "laplacian": {"summary": "The Laplacian kernel.", "kernel": "laplacian:gamma=0.5"},
        "shapes": {"summary": "A block of word shapes.", "tokenizer": "shapes"},
    }
