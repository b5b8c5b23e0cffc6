"""A fitted vectorizer's features as bytes, so that its pickle names no class that may move.

The bytes are in the model file's container, with only the parts about features.
"""

import io
from collections.abc import Sequence

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block
from textmargin.features.extraction import Extractor
from textmargin.features.views import View
from textmargin.model.container import read_archive, write_archive
from textmargin.model.restoring import Restorer, fields_of, state_versions


def write_features(
    extractors: Sequence[Extractor], views: Sequence[View], registry: Registry
) -> bytes:
    """Raises PluginError if a component has no registered name."""
    blocks = [extractor.block for extractor in extractors]
    content = {
        "config": {"features": list(map(fields_of, blocks))},
        "state_versions": state_versions(block.weighting for block in blocks),
        "blocks": [extractor.state() for extractor in extractors],
        "heads": [{"views": [view.state() for view in views]}],
    }
    write_archive(file := io.BytesIO(), content, registry)
    return file.getvalue()


def read_features(saved: bytes, registry: Registry) -> tuple[list[Extractor], list[View]]:
    content = read_archive(io.BytesIO(saved), "the pickled vectorizer", registry)
    blocks = [Block(**block) for block in content["config"]["features"]]
    views = Restorer(content["state_versions"], registry).views(
        blocks, content["heads"][0]["views"]
    )
    return list(map(Extractor.restore, blocks, content["blocks"])), views
