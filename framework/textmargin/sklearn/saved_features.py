"""A fitted vectorizer's features as bytes, so that its pickle names no class that may move.

The bytes are a model file that has only the parts about features, under the same keys.
"""

import io
from collections.abc import Sequence

import attrs

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block
from textmargin.contracts.state import VersionedState
from textmargin.features.extraction import Extractor
from textmargin.features.views import View
from textmargin.model.container import read_archive, write_archive
from textmargin.model.persistence import Restorer, extractor_state, restore_extractor, view_state
from textmargin.runtime.abilities import supports


def write_features(
    extractors: Sequence[Extractor], views: Sequence[View], registry: Registry
) -> bytes:
    """Raises PluginError if a component has no registered name."""
    blocks = [extractor.block for extractor in extractors]
    content = {
        "config": {"features": [attrs.asdict(block, recurse=False) for block in blocks]},
        "state_versions": [
            {"component": block.weighting, "version": block.weighting.state_version}
            for block in blocks
            if supports(block.weighting, VersionedState)
        ],
        "blocks": list(map(extractor_state, extractors)),
        "heads": [{"views": list(map(view_state, views))}],
    }
    write_archive(file := io.BytesIO(), content, registry)
    return file.getvalue()


def read_features(saved: bytes, registry: Registry) -> tuple[list[Extractor], list[View]]:
    content = read_archive(io.BytesIO(saved), "the pickled vectorizer", registry)
    blocks = [Block(**block) for block in content["config"]["features"]]
    views = Restorer(content["state_versions"], registry).views(
        blocks, content["heads"][0]["views"]
    )
    return list(map(restore_extractor, blocks, content["blocks"])), views
