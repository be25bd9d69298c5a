"""Cuts a quantized model at each 8-bit activation, so that layers are compared from equal inputs.

A value near a half may round to either neighbour, and later layers amplify that step until it hides
a real fault. In the cut model no difference reaches a second layer.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from tests.models.runners import Outputs, open_reference
from tests.models.zoo import Case

QUANTIZERS = ("QuantizeLinear", "DynamicQuantizeLinear", "QLinear", "QGemm")
"""How the names of the ops start whose first output is quantized."""


@dataclass(frozen=True)
class Variant(Case):
    """A case whose model is already written."""

    path: Path = Path()

    def model(self) -> Path:
        return self.path


def cut(case: Case, folder: Path) -> Case:
    """Makes each activation an output, and gives its readers ONNX Runtime's values as an input."""
    model = onnx.load(case.model())
    graph = model.graph
    names = [node.output[0] for node in graph.node if node.op_type.startswith(QUANTIZERS)]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    path = folder / "cut.onnx"
    onnx.save(model, path)
    values = open_reference(Variant(case.name, case.write, {}, path=path)).run(names, case.inputs)

    given = {f"{name}_given": value for name, value in zip(names, values, strict=True)}
    for name, value in given.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, element, value.shape))
    for node in graph.node:
        node.input[:] = [f"{name}_given" if name in names else name for name in node.input]
    onnx.save(model, path)
    return Variant(case.name, case.write, case.inputs | given, path=path)


def steps_apart(actual: Outputs, expected: Outputs) -> tuple[int, float]:
    """Returns the largest difference of any integer, and the largest share of a layer that differs.

    One integer in each layer is not counted, since it is a large share of a small layer.
    """
    differences = [
        np.abs(a.astype(np.int32) - e)
        for a, e in zip(actual, expected, strict=True)
        if e.dtype.kind in "iu"
    ]
    shares = [max(int(np.count_nonzero(layer)) - 1, 0) / layer.size for layer in differences]
    return max(int(layer.max()) for layer in differences), max(shares)
