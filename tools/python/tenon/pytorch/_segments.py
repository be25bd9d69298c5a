"""Cuts a graph of ATen ops into the runs that Tenon takes, and what stays with PyTorch."""

import itertools
import operator
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

import tenon
from tenon.pytorch import _elementwise, _layers, _movement  # noqa: F401
from tenon.pytorch._onnx import OnnxGraph, UnsupportedError

_reported: set[str] = set()


def _is_view(node: Node) -> bool:
    return bool(getattr(node.target, "is_view", False)) and torch.is_tensor(node.meta.get("val"))


def _sees_storage(node: Node) -> bool:
    if node.target is torch.ops.aten.as_strided.default:
        return not _movement.only_reshapes(node)
    return node.op == "output" or "as_strided" in str(node.target)


def _keep_views(graph: Graph) -> set[Node]:
    """Gives each node that can tell a view from a copy its own views, for PyTorch to make."""
    kept: set[Node] = set()

    def remake(node: Node) -> Node:
        if not _is_view(node):
            return node
        base = node.all_input_nodes[0]
        source = remake(base)
        copy = graph.node_copy(node, lambda other: source if other is base else other)
        kept.add(copy)
        return copy

    for node in [node for node in graph.nodes if _sees_storage(node)]:
        with graph.inserting_before(node):
            for source in node.all_input_nodes:
                node.replace_input_with(source, remake(source))
    graph.eliminate_dead_code()
    return kept


def _is_translated(node: Node) -> bool:
    """Warns, once for each op, of one that is not."""
    try:
        OnnxGraph.of([node], node.all_input_nodes, outputs=[])
    except UnsupportedError as error:
        if str(node.target) not in _reported:
            _reported.add(str(node.target))
            message = f"{node.target} runs in PyTorch, since {error}"
            warnings.warn(message, tenon.TenonWarning, stacklevel=2)
        return False
    return True


class _Segment(torch.nn.Module):  # type: ignore[misc]
    """Gives tensors with the strides that PyTorch expects of them."""

    def __init__(
        self, model: tenon.Model, outputs: Sequence[Node], index_errors: Sequence[str]
    ) -> None:
        super().__init__()
        self._model, self._index_errors = model, index_errors
        examples = [node.meta["val"] for node in outputs]
        self._layouts = [(example.dtype, example.stride()) for example in examples]

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        arrays = self._model.run(inputs)
        flags = arrays[len(self._layouts) :]
        if error := next(itertools.compress(self._index_errors, flags), None):
            raise IndexError(error)
        results = []
        for array, (dtype, strides) in zip(arrays, self._layouts, strict=False):
            result = torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)
            if result.stride() != strides and 0 not in strides:
                result = torch.empty_strided(result.shape, strides, dtype=dtype).copy_(result)
            results.append(result)
        return results


def hand_over(module: GraphModule, target: str | None, options: tenon.Options) -> GraphModule:
    """Returns a module that calls Tenon for all that it can."""
    kept = _keep_views(module.graph)
    taken: set[Node] = set()
    for node in module.graph.nodes:
        if node.target is operator.getitem:
            is_taken = node.args[0] in taken
        else:
            is_taken = node.op == "call_function" and node not in kept and _is_translated(node)
        if is_taken:
            taken.add(node)

    graph = Graph()
    copies: dict[Node, Any] = {}
    # A constant is fetched first, so that it cuts no run in two.
    ordered = sorted(
        module.graph.nodes, key=lambda node: node.op not in ("placeholder", "get_attr")
    )
    for number, (is_taken, group) in enumerate(itertools.groupby(ordered, taken.__contains__)):
        nodes = list(group)
        if not is_taken:
            for node in nodes:
                copies[node] = graph.node_copy(node, copies.__getitem__)
            continue
        members = set(nodes)
        read = dict.fromkeys(source for node in nodes for source in node.all_input_nodes)
        inputs = [source for source in read if source not in members]
        outputs = [node for node in nodes if not members.issuperset(node.users)]
        translated = OnnxGraph.of(nodes, inputs, outputs)
        model = tenon.compile(translated.model(), target, **options)
        setattr(module, f"segment_{number}", _Segment(model, outputs, translated.index_errors))
        results = graph.call_module(f"segment_{number}", tuple(copies[node] for node in inputs))
        for index, node in enumerate(outputs):
            copies[node] = graph.call_function(operator.getitem, (results, index))
    return GraphModule(module, graph)
