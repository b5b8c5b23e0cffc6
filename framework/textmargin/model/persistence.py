"""What of a model goes into its file, and rebuilding a model from that."""

import os
import zipfile
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.config import Block, Config
from textmargin.components.registry import Registry
from textmargin.errors import ModelFileError, PluginError
from textmargin.features.extraction import Extractor, View, block_scales
from textmargin.model.calibration import Calibration, LabelCounts
from textmargin.model.container import read_archive, write_archive
from textmargin.model.model import Head, Model, TrainingFacts
from textmargin.runtime.files import PathLike


def save_model(model: Model, path: PathLike, registry: Registry) -> None:
    config, facts = model.config, model._facts
    content = {
        "categories": model.categories,
        "config": attrs.asdict(config, recurse=False)
        | {"features": [attrs.asdict(block, recurse=False) for block in config.features]},
        "training": attrs.asdict(facts, recurse=False)
        | {"label_counts": attrs.asdict(facts.label_counts)},
        "blocks": [
            {
                "width": extractor.width,
                "terms": extractor.terms,
                "stems": list(extractor.spellings),
                "spellings": list(extractor.spellings.values()),
            }
            for extractor in model._extractors
        ],
        "heads": [
            {
                "categories": head.categories,
                "views": [
                    {
                        "columns": view.columns,
                        "weigher": None if view.weigher is None else view.weigher.state(),
                    }
                    for view in head.views
                ],
                "scorer": head.scorer.state(),
            }
            for head in model._heads
        ],
        "rule": model._rule.state(),
        "calibration": model._calibration and attrs.asdict(model._calibration),
    }
    write_archive(path, content, registry)


def load_model(path: PathLike, registry: Registry) -> Model:
    if not os.path.isfile(path):
        cause = "it is not a file" if os.path.exists(path) else "no such file"
        raise ModelFileError(f"cannot open the model {path}: {cause}")
    try:
        model = _rebuild(read_archive(path, registry), registry)
        _check_parts_fit(model)
    except (ModelFileError, MemoryError):
        raise
    except PluginError as error:
        raise PluginError(f"{path}: {error}") from error
    except PermissionError as error:
        raise ModelFileError(f"cannot open the model {path}: {error.strerror}") from error
    except zipfile.BadZipFile as error:
        raise ModelFileError(
            f"{path} is damaged, cut short or not a model file ({error}); copy or train it again"
        ) from error
    except Exception as error:  # damage can surface as any exception, in a plugin's restore too
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ModelFileError(f"{path} is damaged: {cause}; copy or train it again") from error
    return model


def _rebuild(content: Mapping[str, Any], registry: Registry) -> Model:
    saved = content["config"]
    blocks = tuple(Block(**block) for block in saved["features"])
    config = Config(**saved | {"features": blocks, "kernels": tuple(saved["kernels"])})
    extractors = []
    for block, state in zip(blocks, content["blocks"], strict=True):
        spellings = dict(zip(state["stems"], state["spellings"], strict=True))
        extractors.append(Extractor(block, state["width"], state["terms"], spellings))
    heads = []
    for head in content["heads"]:
        views = [
            View(
                view["columns"],
                None if block.weighting is None else block.weighting.restore(view["weigher"]),
                scale,
            )
            for block, view, scale in zip(blocks, head["views"], block_scales(blocks), strict=True)
        ]
        heads.append(Head(head["categories"], views, config.learner.restore(head["scorer"])))
    training = content["training"]
    facts = TrainingFacts(**training | {"label_counts": LabelCounts(**training["label_counts"])})
    rule = saved["decision"].restore(content["rule"])
    calibration = content["calibration"] and Calibration(**content["calibration"])
    return Model(
        config, content["categories"], extractors, heads, rule, calibration, facts, registry
    )


def _check_parts_fit(model: Model) -> None:
    def require(holds: object, what: str) -> None:
        if not holds:
            raise ValueError(f"its {what} do not fit the rest")

    def are_places(places: np.ndarray, limit: int) -> bool:
        in_range = places.ndim == 1 and ((places >= 0) & (places < limit)).all()
        return places.dtype.kind in "iu" and bool(in_range)

    names, examples = model.categories, model._facts.examples
    require(set(map(type, names)) == {str} and len(set(names)) == len(names), "categories")
    require(model._facts.support.shape == (len(names),), "category sizes")
    for extractor in model._extractors:
        counted = extractor.block.tokenizer is not None
        require(len(extractor.terms) == (extractor.width if counted else 0), "terms")
        require(set(map(type, extractor.terms)) <= {str}, "terms")
    for head in model._heads:
        require(are_places(head.categories, len(names)), "scorers")
        for view, extractor in zip(head.views, model._extractors, strict=True):
            require(view.columns is None or are_places(view.columns, extractor.width), "selections")
    if examples is not None:
        size = len(examples["rows"])
        require(len(examples["ids"]) == len(examples["excerpts"]) == size, "examples")
        require(examples["labels"].shape == (size, len(names)), "examples")
    # Scoring an empty document makes each fitted part check its shape against its neighbours'.
    empty = [sparse.csr_array((1, each.width), dtype=np.float32) for each in model._extractors]
    try:
        model._score(empty, jobs=1)
    except PluginError as error:
        raise ValueError(error) from error
