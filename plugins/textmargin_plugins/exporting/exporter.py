"""The `onnx` exporter, and what it refuses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import attrs

from textmargin import ConfigError, Registry, require

if TYPE_CHECKING:
    from textmargin.protocols import State

_REPRODUCED = {
    "tokenizer": ("words", "chars"),
    "embedder": (),
    "weighting": ("tfidf", "tf", "binary", "bm25"),
    "learner": ("linear-svm",),
    "decision": ("threshold", "tuned", "balanced"),
}


@attrs.frozen
class Onnx:
    """A linear model of unstemmed words and characters, in standard ONNX operators."""

    def export(self, targets: Sequence[State], registry: Registry) -> bytes:
        found = (part for target in targets for part in _obstacles(target["method"], registry))
        if parts := list(dict.fromkeys(found)):
            cure = (
                "train it again, with your other options but without that: "
                "textmargin train DATA -o MODEL --preset portable"
            )
            if any(part.startswith("stemmer") for part in parts):
                cure += ". If you name a tokenizer of words, give it the option stem=none"
            raise ConfigError(
                f"ONNX cannot reproduce this model's {' or its '.join(parts)}", cure=cure
            )
        require("onnx", "export")
        from textmargin_plugins.exporting.assembling import assemble

        return assemble(targets, registry)


def _obstacles(method: State, registry: Registry) -> Iterator[str]:
    components = [(kind, method[kind]) for kind in ("learner", "decision")]
    for block in method["features"]:
        components += [(kind, block[kind]) for kind in ("tokenizer", "embedder", "weighting")]
        if block["column"] is not None:
            yield f"features of the column {block['column']!r}"
        elif block["tokenizer"] is None and block["embedder"] is None:
            yield "vectors, which are not text"
    for kind, component in components:
        if component is None:
            continue
        name = registry.spec(component).partition(":")[0]
        if name not in _REPRODUCED[kind]:
            yield f"{kind} '{name}'"
        elif kind == "tokenizer" and component.rules is None:
            yield f"stemmer '{component.stem}'"
