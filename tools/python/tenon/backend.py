"""Tenon as an `onnx.backend`: give this module to ONNX's test runner, or call it directly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, defs, helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

import tenon


class TenonRep(BackendRep):  # type: ignore[misc]
    def __init__(self, model: tenon.Model) -> None:
        self.model = model

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """The outputs can be indexed by position or by name."""
        given = inputs if isinstance(inputs, Mapping | list | tuple) else [inputs]
        outputs = namedtupledict("Outputs", [output.name for output in self.model.outputs])
        return outputs(*self.model.run(given))  # type: ignore[no-any-return]


class TenonBackend(Backend):  # type: ignore[misc]
    """A device is the name of a target, in any case."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        usable = [target.name for target in tenon.targets() if not target.unavailable]
        return any(device.lower() in (name, name.partition(":")[0]) for name in usable)

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **options: Any) -> TenonRep:
        # The test runner passes a case's tolerances along.
        own = {key: value for key, value in options.items() if key not in ("rtol", "atol")}
        return TenonRep(tenon.compile(model, own.pop("target", device.lower()), **own))

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        names = [name for name in node.input if name]
        arrays = dict(zip(names, map(np.asarray, inputs), strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = options.pop("opset_version", 1 if node.domain else defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], "node", declared, outputs),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **options).run(arrays)


is_compatible = TenonBackend.is_compatible
prepare = TenonBackend.prepare
run_model = TenonBackend.run_model
run_node = TenonBackend.run_node
supports_device = TenonBackend.supports_device
