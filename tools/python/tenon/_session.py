"""ONNX Runtime's interface, for scripts that were written for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Unpack

from tenon._model import compile
from tenon._options import Options
from tenon._sources import Source
from tenon._tensors import Array, TensorInfo, element_of

_ONNX_NAMES = {"float32": "float", "float64": "double"}
_PROVIDERS = ("CPUExecutionProvider",)
"""The one that scripts take for granted. It says that tensors are in the host's memory."""


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[int | None]


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Others may be set, and have no effect."""

    intra_op_num_threads: int = 0


def get_available_providers() -> list[str]:
    return list(_PROVIDERS)


def _node_arg(tensor: TensorInfo) -> NodeArg:
    element = "undefined" if tensor.dtype is None else element_of(tensor.dtype)
    shape = [size if isinstance(size, int) else None for size in tensor.shape or ()]
    return NodeArg(tensor.name, f"tensor({_ONNX_NAMES.get(element, element)})", shape)


class InferenceSession:
    """`target` says where it runs, so ONNX Runtime's providers are taken and have no effect."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        *,
        target: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        if sess_options is not None and sess_options.intra_op_num_threads > 0:
            options.setdefault("threads", sess_options.intra_op_num_threads)
        self.model = compile(path_or_bytes, target, **options)

    def get_providers(self) -> list[str]:
        return list(_PROVIDERS)

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(tensor) for tensor in self.model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(tensor) for tensor in self.model.outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[Array]:
        names = [tensor.name for tensor in self.model.outputs]
        self.model._check_names("output", output_names or (), self.model.outputs)
        results = self.model.run(input_feed)
        return [results[names.index(name)] for name in output_names] if output_names else results
