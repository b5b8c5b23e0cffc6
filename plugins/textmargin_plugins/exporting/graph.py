"""Writing an ONNX graph as one writes NumPy. Nearly every tensor has one axis."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np
import onnx
from onnx import helper, numpy_helper

T = TypeVar("T")

_END = 2**62


def onnx_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _operator(name: str, gives: Any = None) -> Callable[[Tensor, Any], Tensor]:
    return lambda left, right: left.op(name, right, gives=gives)


@attrs.frozen(eq=False)
class Tensor:
    """A number or an array beside a tensor becomes a constant of the tensor's type."""

    graph: Graph
    name: str
    dtype: Any

    __add__ = _operator("Add")
    __sub__ = _operator("Sub")
    __mul__ = _operator("Mul")
    __truediv__ = __floordiv__ = _operator("Div")  # whole numbers here are never negative
    __mod__ = _operator("Mod")
    __and__ = _operator("And")
    __or__ = _operator("Or")
    __lt__ = _operator("Less", bool)
    __gt__ = _operator("Greater", bool)
    __ge__ = _operator("GreaterOrEqual", bool)
    equals = _operator("Equal", bool)

    def op(self, name: str, *others: Any, gives: Any = None, **attributes: Any) -> Tensor:
        inputs = [self.graph.tensor(other, self.dtype) for other in others]
        return self.graph.node(name, [self, *inputs], gives or self.dtype, **attributes)

    def __invert__(self) -> Tensor:
        return self.op("Not")

    def __neg__(self) -> Tensor:
        return self.op("Neg")

    def __getitem__(self, index: Any) -> Tensor:
        """By a slice, a mask or places, along the first axis."""
        if isinstance(index, slice):
            bounds = index.start or 0, _END if index.stop is None else index.stop
            return self.op("Slice", *(self.graph.tensor([bound]) for bound in bounds))
        index = self.graph.tensor(index)
        return self.op("Compress" if index.dtype is bool else "Gather", index, axis=0)

    def astype(self, dtype: Any) -> Tensor:
        return self.op("Cast", gives=dtype, to=onnx_type(dtype))

    def reshape(self, *shape: int) -> Tensor:
        return self.op("Reshape", self.graph.tensor(shape))

    def size(self) -> Tensor:
        return self.op("Size", gives=np.int64)

    def cumsum(self, exclusive: bool = False) -> Tensor:
        numbers = self.astype(np.int64) if self.dtype is bool else self
        return numbers.op("CumSum", self.graph.tensor(0), exclusive=int(exclusive))

    def sum(self) -> Tensor:
        return self.op("ReduceSum", keepdims=0)

    def max(self) -> Tensor:
        return self.op("ReduceMax", keepdims=0)

    def argmax(self) -> Tensor:
        return self.op("ArgMax", gives=np.int64, keepdims=0)

    def any(self) -> Tensor:
        """Of a tensor that may be empty."""
        return self.astype(np.float32).after(0).max() > 0

    def after(self, first: Any) -> Tensor:
        """With one more item at the start."""
        return concat(self.graph.tensor([first], self.dtype), self)

    def previous(self, first: Any) -> Tensor:
        """In each place, the item before it."""
        return self.after(first)[:-1]

    def following(self, last: Any) -> Tensor:
        return self.op("Concat", [last], axis=0)[1:]

    def where(self, condition: Tensor, otherwise: Any) -> Tensor:
        inputs = [condition, self, self.graph.tensor(otherwise, self.dtype)]
        return self.graph.node("Where", inputs, self.dtype)

    def scatter(self, places: Any, values: Any, reduction: str = "none") -> Tensor:
        return self.op("ScatterElements", self.graph.tensor(places), values, reduction=reduction)

    def unique(self) -> tuple[Tensor, Tensor, Tensor]:
        """The distinct values, ascending; the first place of each; and their counts."""
        found = self.graph.nodes("Unique", [self], [self.dtype, np.int64, np.int64, np.int64])
        return found[0], found[1], found[3]

    def look_up(self, keys: Sequence[int], values: Sequence[int]) -> Tensor:
        """The value of each key, or 0."""
        if not len(keys):
            return self * 0
        table: dict[str, Any] = {"keys_int64s": keys, "values_int64s": values}
        return self.op("LabelEncoder", domain="ai.onnx.ml", default_int64=0, **table)


def concat(*tensors: Tensor) -> Tensor:
    return tensors[0].op("Concat", *tensors[1:], axis=0)


def spans(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Every place in one or more spans, and the number of the span that it is in."""
    graph = starts.graph
    ends = lengths.cumsum()
    marks = graph.full(ends[-1] + 1, 0).scatter(ends, graph.full(ends.size(), 1), "add")
    owners = marks.cumsum()[:-1]
    return graph.arange(ends[-1]) + (starts - ends + lengths)[owners], owners


class Graph:
    def __init__(self) -> None:
        self.root: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self._current = self.root
        self._numbers = itertools.count()
        self._made: dict[Hashable, Any] = {}

    def new(self, dtype: Any) -> Tensor:
        return Tensor(self, f"t{next(self._numbers):x}", dtype)

    def nodes(self, op: str, inputs: Sequence[Tensor], gives: Sequence[Any], **more: Any) -> Any:
        outputs = [self.new(dtype) for dtype in gives]
        names = [[tensor.name for tensor in side] for side in (inputs, outputs)]
        # ONNX Runtime before 1.22 names a fused node after its parts, and refuses two of one name.
        self._current.append(helper.make_node(op, names[0], names[1], outputs[0].name, **more))
        return outputs

    def node(self, op: str, inputs: Sequence[Tensor], gives: Any, **more: Any) -> Tensor:
        return self.nodes(op, inputs, [gives], **more)[0]

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What several places share. It is made outside any branch or loop."""
        if key not in self._made:
            with self._into(self.root):
                self._made[key] = make()
        return self._made[key]

    def tensor(self, value: Any, dtype: Any = np.int64) -> Tensor:
        """The value as a constant, unless it is a tensor already."""
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value, dtype)

        def add() -> Tensor:
            constant = self.new(dtype)
            self.initializers.append(numpy_helper.from_array(array, constant.name))
            return constant

        return self.once((array.dtype.str, array.shape, array.tobytes()), add)

    def packed(self, numbers: Any, dtype: Any = np.int64) -> Tensor:
        """Whole numbers, stored in the smallest type that holds them, and widened on loading."""
        array = np.asarray(numbers, np.int64)
        low, high = array.min(initial=0), array.max(initial=0)
        types = np.uint8, np.int8, np.uint16, np.int16, np.int32, np.int64
        small = next(x for x in types if np.iinfo(x).min <= low and high <= np.iinfo(x).max)
        return self.tensor(array, small).astype(dtype)

    def full(self, size: Any, value: Any, dtype: Any = np.int64) -> Tensor:
        filling = numpy_helper.from_array(np.array([value], dtype))
        return self.tensor(size).reshape(1).op("ConstantOfShape", gives=dtype, value=filling)

    def arange(self, size: Any) -> Tensor:
        return self.tensor(0).op("Range", size, 1)

    def only_if(
        self, condition: Tensor, value: Tensor, change: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The changed value if a condition holds. Otherwise the change costs nothing."""
        branches = {
            "then_branch": self._body([], lambda: [change(value)], [[None]]),
            "else_branch": self._body([], lambda: [value], [[None]]),
        }
        return self.node("If", [condition], value.dtype, **branches)

    def repeat(self, value: Tensor, step: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Tensor:
        """`step` gives whether to go on, and the next value."""
        count = self.new(np.int64)
        goes_on = self.new(bool)
        current = self.new(value.dtype)
        inputs = [declared(count, []), declared(goes_on, []), declared(current, [None])]
        body = self._body(inputs, lambda: step(current), [[], [None]])
        start = [self.tensor(_END), self.tensor(True, bool), value]
        return self.node("Loop", start, value.dtype, body=body)

    def output(self, name: str, value: Tensor, size: int) -> onnx.ValueInfoProto:
        self.root.append(helper.make_node("Identity", [value.name], [name], name))
        return declared(Tensor(self, name, value.dtype), [size])

    def _body(
        self, inputs: list[Any], make: Callable[[], Sequence[Tensor]], shapes: list[list[None]]
    ) -> onnx.GraphProto:
        nodes: list[onnx.NodeProto] = []
        with self._into(nodes):
            results = [result.op("Identity") for result in make()]
        return helper.make_graph(nodes, "body", inputs, list(map(declared, results, shapes)))

    @contextlib.contextmanager
    def _into(self, nodes: list[onnx.NodeProto]) -> Iterator[None]:
        outer = self._current
        self._current = nodes
        yield
        self._current = outer


def declared(tensor: Tensor, shape: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, onnx_type(tensor.dtype), shape)
