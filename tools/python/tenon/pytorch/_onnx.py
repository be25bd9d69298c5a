"""Writes ATen ops as an ONNX graph, through the translations that are registered here."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from torch.fx import Node, map_arg
from torch.utils._pytree import tree_leaves, tree_map

_OPSET = 20
ELEMENT_TYPES = {
    torch.bool: TensorProto.BOOL,
    torch.uint8: TensorProto.UINT8,
    torch.int8: TensorProto.INT8,
    torch.int16: TensorProto.INT16,
    torch.int32: TensorProto.INT32,
    torch.int64: TensorProto.INT64,
    torch.float16: TensorProto.FLOAT16,
    torch.bfloat16: TensorProto.BFLOAT16,
    torch.float32: TensorProto.FLOAT,
    torch.float64: TensorProto.DOUBLE,
}
_NARROW_FLOATS = torch.float16, torch.bfloat16
_PLACEMENT = "device", "layout", "memory_format", "non_blocking", "pin_memory"
"""Keyword arguments that change no element."""


class UnsupportedError(Exception):
    """The text says why an op has no translation."""


@dataclass(frozen=True)
class Tensor:
    """A value of the ONNX graph that stands for one of PyTorch's."""

    name: str
    example: torch.Tensor

    @property
    def shape(self) -> list[int]:
        return list(self.example.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)


Operand = Tensor | str
Scalar = bool | int | float
Translation = Callable[..., Any]
"""Takes the graph and the op's arguments. Gives a name, or a list with one for each result."""

_TRANSLATIONS: dict[Any, Translation] = {}


def translates(*ops: Any) -> Callable[[Translation], Translation]:
    """Registers a translation for these overloads."""

    def register(translation: Translation) -> Translation:
        _TRANSLATIONS.update(dict.fromkeys(ops, translation))
        return translation

    return register


def require(condition: bool, what: str) -> None:
    if not condition:
        raise UnsupportedError(f"Tenon does not take it with {what}")


def in_float32(translation: Translation) -> Translation:
    """Computes on 16-bit floats as PyTorch does: scalars and partial results are float32."""

    def translate(g: "OnnxGraph", *arguments: Any, **keywords: Any) -> Any:
        def widen(x: Any) -> Any:
            is_narrow = isinstance(x, Tensor) and x.example.dtype in _NARROW_FLOATS
            return Tensor(g.cast(x, torch.float32), x.example.float()) if is_narrow else x

        def narrow(name: str) -> str:
            return g.add("Cast", name, to=ELEMENT_TYPES[dtype])

        dtype = tree_leaves(g.result)[0].dtype
        if dtype not in _NARROW_FLOATS:
            return translation(g, *arguments, **keywords)
        result, g.result = g.result, tree_map(lambda x: x.float(), g.result)
        names = translation(g, *map(widen, arguments), **keywords)
        g.result = result
        return tree_map(narrow, names)

    return translate


def _check_example(example: Any) -> None:
    if isinstance(example, list | tuple):
        for each in example:
            _check_example(each)
    elif example is not None:
        require(torch.is_tensor(example), "a value that is no tensor")
        require(example.dtype in ELEMENT_TYPES, str(example.dtype))
        require(example.is_cpu and example.layout == torch.strided, "a sparse or device tensor")
        require(all(isinstance(size, int) for size in example.shape), "sizes that data decides")


class OnnxGraph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[Tensor] = []
        self._outputs: list[Tensor] = []
        self._values: dict[Node, Any] = {}
        self.node: Node
        """The one being translated."""
        self.result: Any
        """An example of what it gives."""
        self.index_errors: list[str] = []
        """Each has a bool output after the others, which says whether it happened."""
        self._index_flags: list[Tensor] = []

    @classmethod
    def of(
        cls, nodes: Sequence[Node], inputs: Sequence[Node], outputs: Sequence[Node]
    ) -> "OnnxGraph":
        graph = cls()
        for node in inputs:
            require(torch.is_tensor(node.meta.get("val")), "a value that is no tensor")
            _check_example(node.meta["val"])
            graph._values[node] = Tensor(node.name, node.meta["val"])
            graph._inputs.append(graph._values[node])
        for node in nodes:
            graph._values[node] = graph._translate(node)
        for node in outputs:
            graph.node = node
            graph._outputs.append(
                Tensor(graph.add("Identity", graph._values[node]), node.meta["val"])
            )
        graph._outputs += graph._index_flags
        return graph

    def model(self) -> ModelProto:
        def declare(tensor: Tensor) -> Any:
            kind = ELEMENT_TYPES[tensor.example.dtype]
            return helper.make_tensor_value_info(tensor.name, kind, tensor.shape)

        ends = [declare(x) for x in self._inputs], [declare(x) for x in self._outputs]
        graph = helper.make_graph(self._nodes, "torch", *ends, self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)])

    def _translate(self, node: Node) -> Any:
        self.node, self.result = node, node.meta.get("val")
        arguments, keywords = map_arg((node.args, node.kwargs), self._values.__getitem__)
        if node.target is operator.getitem:
            return arguments[0][arguments[1]]
        if node.target not in _TRANSLATIONS:
            raise UnsupportedError("Tenon has no translation for it")
        _check_example(self.result)
        own = {key: value for key, value in keywords.items() if key not in _PLACEMENT}
        names = _TRANSLATIONS[node.target](self, *arguments, **own)
        if isinstance(names, list):
            return [name and Tensor(name, x) for name, x in zip(names, self.result, strict=True)]
        return Tensor(names, self.result)

    def wants(self, index: int) -> bool:
        """Whether one of the op's several results is used."""
        return any(user.args[1] == index for user in self.node.users)

    def check_indices(self, indices: Tensor, size: int, counts_back: bool = False) -> None:
        """Tenon would read some other element, where PyTorch raises an error."""
        if indices.example.numel() == 0:
            return
        least, end = (self.constant(n, indices.example.dtype) for n in (-size * counts_back, size))
        below = self.add("Less", self.add("ReduceMin", indices, keepdims=0), least)
        above = self.add("GreaterOrEqual", self.add("ReduceMax", indices, keepdims=0), end)
        self._index_flags.append(Tensor(self.add("Or", below, above), torch.tensor(False)))
        self.index_errors.append(f"{self.node.target} has an index out of range for size {size}")

    def add_many(self, op: str, count: int, *inputs: Operand, **attributes: Any) -> list[str]:
        name = f"{self.node.name}/{len(self._nodes)}"
        outputs = [f"{name}:{index}" for index in range(count)]
        names = [x.name if isinstance(x, Tensor) else x for x in inputs]
        self._nodes.append(helper.make_node(op, names, outputs, name, **attributes))
        return outputs

    def add(self, op: str, *inputs: Operand, **attributes: Any) -> str:
        return self.add_many(op, 1, *inputs, **attributes)[0]

    def constant(self, values: Any, dtype: torch.dtype = torch.int64) -> str:
        array = np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(ELEMENT_TYPES[dtype]))
        self._constants.append(numpy_helper.from_array(array, f"constant/{len(self._constants)}"))
        return str(self._constants[-1].name)

    def cast(self, x: Tensor | Scalar, dtype: torch.dtype | None = None) -> str:
        """By default to the type of the op's result."""
        dtype = dtype or self.result.dtype
        if not isinstance(x, Tensor):
            return self.constant(x, dtype)
        return x.name if x.example.dtype == dtype else self.add("Cast", x, to=ELEMENT_TYPES[dtype])

    def reshape(self, x: Operand, shape: Sequence[int]) -> str:
        return self.add("Reshape", x, self.constant(list(shape)), allowzero=1)

    def expand(self, x: Operand, shape: Sequence[int]) -> str:
        return self.add("Expand", x, self.constant(list(shape)))

    def crop(self, x: Operand, shape: Sequence[int]) -> str:
        return self.add("Slice", x, self.constant([0] * len(shape)), self.constant(list(shape)))
