"""What of a model goes into its file, and rebuilding a model from that."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from typing import IO, Any

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block, Config
from textmargin.contracts.features import StemmingTokenizer
from textmargin.contracts.state import State, VersionedState
from textmargin.data.labels import Schema
from textmargin.data.layout import Layout
from textmargin.errors import ModelFileError, PluginError, listed, warn
from textmargin.features.extraction import Extractor
from textmargin.features.views import View, block_scales
from textmargin.model.calibration import Calibration
from textmargin.model.consistency import check_parts_fit
from textmargin.model.container import read_archive, write_archive
from textmargin.model.pipeline import Head, Pipeline, Supervision, TrainingFacts
from textmargin.model.policy import Policy
from textmargin.model.scope import Exemplars, Scope
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike, note_input


def write_pipeline(pipeline: Pipeline, file: IO[bytes], registry: Registry) -> None:
    config, facts = pipeline.config, pipeline.facts
    assert pipeline.rule is not None
    content = {
        "categories": pipeline.categories,
        "config": attrs.asdict(config, recurse=False)
        | {"features": [attrs.asdict(block, recurse=False) for block in config.features]},
        "training": attrs.asdict(facts, recurse=False)
        | {
            "label_counts": {
                "single": facts.label_counts.single,
                "may_be_empty": facts.label_counts.may_be_empty,
            },
            "layout": facts.layout and attrs.asdict(facts.layout),
            "supervision": _fields(facts.supervision),
        },
        "state_versions": [
            {"component": component, "version": component.state_version}
            for component in config.components()
            if supports(component, VersionedState)
        ],
        "blocks": list(map(extractor_state, pipeline.extractors)),
        "heads": [
            {
                "categories": head.categories,
                "views": list(map(view_state, head.views)),
                "scorer": head.scorer.state(),
            }
            for head in pipeline.heads
        ],
        "rule": pipeline.rule.state(),
        "calibration": pipeline.calibration and attrs.asdict(pipeline.calibration),
        "scope": attrs.asdict(pipeline.scope, recurse=False)
        | {"exemplars": _fields(pipeline.scope.exemplars)},
        "policy": _fields(pipeline.policy),
    }
    write_archive(file, content, registry)


def _fields(part: Any) -> State | None:
    return None if part is None else attrs.asdict(part, recurse=False)


def _from_fields(kind: Any, state: State | None) -> Any:
    return None if state is None else kind(**state)


def extractor_state(extractor: Extractor) -> State:
    return {
        "width": extractor.width,
        "terms": extractor.terms,
        "stems": list(extractor.spellings),
        "spellings": list(extractor.spellings.values()),
        "used_columns": extractor.used_columns,
        "given_width": extractor.given_width,
        "knots": extractor.knots.tolist(),
    }


def view_state(view: View) -> State:
    weigher = None if view.weigher is None else view.weigher.state()
    return {"columns": view.columns, "weigher": weigher}


def load_pipeline(path: PathLike, registry: Registry) -> Pipeline:
    if not os.path.isfile(path):
        cause = "it is not a file" if os.path.exists(path) else "no such file"
        raise ModelFileError(f"cannot open the model {path}: {cause}")
    note_input(path)
    try:
        with open(path, "rb") as file:
            return read_pipeline(file, os.fspath(path), registry)
    except OSError as error:
        raise ModelFileError(f"cannot open the model {path}: {error.strerror}") from error


def read_pipeline(file: IO[bytes], name: str, registry: Registry) -> Pipeline:
    try:
        pipeline = _rebuild(read_archive(file, name, registry), registry)
        check_parts_fit(pipeline)
        changed = _changed_stems(pipeline.extractors)
    except (ModelFileError, MemoryError):
        raise
    except PluginError as error:
        raise PluginError(f"{name}: {error}") from error
    except zipfile.BadZipFile as error:
        raise ModelFileError(
            f"{name} is damaged, cut short or not a model file ({error}); copy or train it again"
        ) from error
    except Exception as error:  # damage can surface as any exception, in a plugin's restore too
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ModelFileError(f"{name} is damaged: {cause}; copy or train it again") from error
    if changed:
        warn(
            f"{name} was trained with another version of the stemmer, so it no longer recognises "
            f"words such as {listed(changed, 3)}. Train it again to get its quality back"
        )
    return pipeline


def _changed_stems(extractors: Sequence[Extractor]) -> list[str]:
    words: dict[str, None] = {}
    for extractor in extractors:
        tokenizer, spellings = extractor.block.tokenizer, extractor.spellings
        if supports(tokenizer, StemmingTokenizer):
            words |= dict.fromkeys(repr(spellings[x]) for x in tokenizer.changed_stems(spellings))
    return list(words)


@attrs.frozen
class Restorer:
    """Gives components their saved state, migrated to the version that they now write."""

    _versions: Sequence[Mapping[str, Any]]
    _registry: Registry

    def restore(self, component: Any, state: State) -> Any:
        same_class = (x for x in self._versions if type(x["component"]) is type(component))
        saved = next((record["version"] for record in same_class), 1)
        current = component.state_version if supports(component, VersionedState) else 1
        if saved > current:
            entry = self._registry.entry_for(component)
            raise PluginError(
                f"the {entry.kind} '{entry.name}' saved version {saved} of its state, but the "
                f"installed one reads only up to {current}; upgrade {entry.distribution}"
            )
        for version in range(max(saved, 1), current):
            state = component.migrate(state, version)
        return component.restore(state)

    def views(self, blocks: Sequence[Block], states: Sequence[State]) -> list[View]:
        return [
            View(
                state["columns"],
                None
                if block.weighting is None
                else self.restore(block.weighting, state["weigher"]),
                scale,
            )
            for block, state, scale in zip(blocks, states, block_scales(blocks), strict=True)
        ]


def restore_extractor(block: Block, state: State) -> Extractor:
    spellings = dict(zip(state["stems"], state["spellings"], strict=True))
    columns = state["used_columns"], state["given_width"], np.array(state["knots"], np.float64)
    return Extractor(block, state["width"], state["terms"], spellings, *columns)


def _rebuild(content: Mapping[str, Any], registry: Registry) -> Pipeline:
    saved, restorer = content["config"], Restorer(content["state_versions"], registry)
    blocks = tuple(Block(**block) for block in saved["features"])
    tuples = {"kernels": tuple(saved["kernels"]), "recall": tuple(map(tuple, saved["recall"]))}
    config = Config(**saved | {"features": blocks} | tuples)
    extractors = [restore_extractor(*pair) for pair in zip(blocks, content["blocks"], strict=True)]
    heads = [
        Head(
            head["categories"],
            restorer.views(blocks, head["views"]),
            restorer.restore(config.learner, head["scorer"]),
        )
        for head in content["heads"]
    ]
    training = dict(content["training"])
    training["label_counts"] = Schema(content["categories"], **training["label_counts"])
    training["layout"] = _from_fields(Layout, training["layout"])
    training["supervision"] = _from_fields(Supervision, training["supervision"])
    exemplars = _from_fields(Exemplars, content["scope"]["exemplars"])
    return Pipeline(
        config,
        content["categories"],
        extractors,
        heads,
        restorer.restore(config.decision, content["rule"]),
        _from_fields(Calibration, content["calibration"]),
        TrainingFacts(**training),
        registry,
        Scope(**content["scope"] | {"exemplars": exemplars}),
        _from_fields(Policy, content["policy"]),
    )
