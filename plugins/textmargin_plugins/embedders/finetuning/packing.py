"""From a network in PyTorch to one ONNX graph, with its matrices stored in eight bits."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Iterator

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from textmargin import ConfigError
from textmargin.protocols import Context
from textmargin_plugins.embedders.finetuning.encoder import Encoder
from textmargin_plugins.embedders.finetuning.packed import PackedNetwork

_OPSET = 20
_MIN_VALUES_TO_ROUND = 4096
# On these texts, the packed network's vectors must have at least this cosine with the original's.
_TRIAL_TEXTS = ["Hello", "Where is my Parcel? It was sent on 3 May.", "Déjà vu, 你好"]
_LEAST_COSINE = 0.98


def traced(encoder: Encoder) -> onnx.ModelProto:
    """The graph, with each weight under its name in the encoder."""
    own = copy.deepcopy(encoder).cpu().eval()
    free = torch.export.Dim.DYNAMIC
    try:
        with _quietly():
            program = torch.onnx.export(
                own,
                (torch.ones((2, 3), dtype=torch.int64),),
                input_names=["input_ids"],
                output_names=["sentence_embedding"],
                dynamic_shapes=({0: free, 1: free},),
                opset_version=_OPSET,
                optimize=False,  # it would fold weights together, and lose their names
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise ConfigError(
            f"this network cannot be fine-tuned, as PyTorch cannot write it as ONNX: {cause}"
        ) from error
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter's notes name files on this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def pack(template: onnx.ModelProto, encoder: Encoder) -> PackedNetwork:
    """The traced graph with the weights that the encoder has now."""
    model = copy.deepcopy(template)
    current = encoder.state_dict()
    tensors = []
    unpacking = []
    for tensor in model.graph.initializer:
        name = tensor.name
        values = current[name].cpu().numpy() if name in current else numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.ndim != 2 or values.size < _MIN_VALUES_TO_ROUND:
            tensors.append(numpy_helper.from_array(values, name))
            continue
        # onnxruntime multiplies these out as it loads, so the network runs in floats.
        steps = np.maximum(np.abs(values).max(axis=1, keepdims=True) / 127, np.float32(1e-30))
        tensors += [
            numpy_helper.from_array(np.rint(values / steps).astype(np.int8), f"{name}.rounded"),
            numpy_helper.from_array(steps, f"{name}.steps"),
        ]
        cast = f"{name}.cast"
        unpacking += [
            helper.make_node("Cast", [f"{name}.rounded"], [cast], cast, to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [cast, f"{name}.steps"], [name], name),
        ]
    graph = model.graph
    nodes = [*unpacking, *graph.node]
    model.graph.CopyFrom(helper.make_graph(nodes, "encoder", graph.input, graph.output, tensors))
    method = encoder.method
    packed = PackedNetwork(
        model.SerializeToString(), encoder.tokenizer.encode(), method.max_tokens, method.prompt
    )
    _check(packed, encoder)
    return packed


def _check(packed: PackedNetwork, encoder: Encoder) -> None:
    """Refuse a packed network whose vectors are not those that sentence-transformers gives."""
    options = {"normalize_embeddings": True, "show_progress_bar": False}
    expected = encoder.model.encode(_TRIAL_TEXTS, prompt=encoder.method.prompt, **options)
    # A copy runs, so that the network that is kept holds no session until it is needed.
    found = copy.copy(packed).embed(_TRIAL_TEXTS, Context(jobs=1))
    distances = np.square(found - expected).sum(axis=1)
    if not (distances <= 2 * (1 - _LEAST_COSINE)).all():
        raise ConfigError(
            "this network cannot be fine-tuned: in the form that a model file holds, it gives "
            "other vectors than sentence-transformers does"
        )


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter speaks of its own internals, and of torchvision."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
