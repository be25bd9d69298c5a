"""Writes the tutorial's model: two int8 convolutions with a sigmoid between them."""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

generator = np.random.default_rng(0)
constants: list[onnx.TensorProto] = []


def constant(values: object, dtype: str) -> str:
    constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(constants)}"))
    return str(constants[-1].name)


def steps(scale: float, zero_point: int) -> list[str]:
    return [constant(scale, "float32"), constant(zero_point, "int8")]


def convolution(x: list[str], y: list[str], channels: int, filters: int) -> onnx.NodeProto:
    """`x` and `y` each name a tensor, its scale and its zero point."""
    weights = constant(generator.integers(-127, 128, (filters, channels, 3, 3)), "int8")
    scales = constant(generator.uniform(0.002, 0.004, filters), "float32")
    bias = constant(generator.integers(-999, 999, filters), "int32")
    inputs = [*x, weights, scales, constant(np.zeros(filters), "int8"), *y[1:], bias]
    return helper.make_node("QLinearConv", inputs, y[:1], y[0], pads=[1, 1, 1, 1])


image, edges = ["image", *steps(0.02, 0)], ["edges", *steps(0.05, 3)]
gated, features = ["gated", *steps(1 / 256, -128)], ["features", *steps(0.04, 0)]
nodes = [
    convolution(image, edges, 3, 12),
    helper.make_node("DequantizeLinear", edges, ["real"], "real"),
    helper.make_node("Sigmoid", ["real"], ["gate"], "gate"),
    helper.make_node("QuantizeLinear", ["gate", *gated[1:]], gated[:1], "gated"),
    convolution(gated, features, 12, 20),
]
graph = helper.make_graph(
    nodes,
    "tutorial",
    [helper.make_tensor_value_info("image", TensorProto.INT8, (1, 3, 32, 32))],
    [helper.make_tensor_value_info("features", TensorProto.INT8, (1, 20, 32, 32))],
    constants,
)
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), sys.argv[1])
