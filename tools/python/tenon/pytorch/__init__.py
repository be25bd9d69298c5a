"""`torch.compile(model, backend="tenon", options={"target": ...})`.

Autograd's forward and backward graphs are decomposed to core ATen ops. Each run of ops that have a
translation to ONNX becomes one model, and the others stay with PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from tenon._options import Options, checked
from tenon.pytorch._decompositions import DECOMPOSITIONS
from tenon.pytorch._segments import hand_over


class _Specializing:
    """Compiles a graph for each set of shapes and sizes that it is called with."""

    def __init__(self, graph: GraphModule, target: str | None, options: Options) -> None:
        self._graph, self._target, self._options = graph, target, options
        self._compiled: dict[tuple[Any, ...], GraphModule] = {}

    def __call__(self, *arguments: Any) -> Any:
        key = tuple((a.shape, a.stride()) if torch.is_tensor(a) else a for a in arguments)
        tensors = [argument.detach() for argument in arguments if torch.is_tensor(argument)]
        if key not in self._compiled:
            self._compiled[key] = self._compile(arguments, tensors)
        return self._compiled[key](*tensors)

    def _compile(self, arguments: Sequence[Any], tensors: Sequence[torch.Tensor]) -> GraphModule:
        def with_sizes(*stand_ins: torch.Tensor) -> Any:
            rest = iter(stand_ins)
            return self._graph(*(next(rest) if torch.is_tensor(a) else a for a in arguments))

        trace = make_fx(with_sizes, DECOMPOSITIONS, "fake", _allow_non_fake_inputs=True)
        return hand_over(trace(*tensors), self._target, self._options)


def backend(
    graph: GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """`options` has a `target`, and those of `tenon.Options` that name no part of a model."""
    rest = dict(options or {})
    target = rest.pop("target", None)
    own = checked(rest)
    if unsuited := own.keys() & {"operators", "pins", "shapes"}:
        raise TypeError(f"the option '{min(unsuited)}' is for a model file, not for torch.compile")

    def compile_graph(part: GraphModule, _inputs: Sequence[Any]) -> Any:
        return make_boxed_func(_Specializing(part, target, own))

    wrap = aot_autograd(fw_compiler=compile_graph, decompositions=DECOMPOSITIONS)
    return cast(Callable[..., Any], wrap(graph, example_inputs))
