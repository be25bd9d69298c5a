"""For tests that build a model from NumPy arrays, and compare its results with NumPy's."""

import subprocess

import numpy as np
import onnx
from onnx import helper, numpy_helper

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


class Graph:
    """`graph.Op(...)` adds a node, whose operands are names, or arrays that become weights."""

    def __init__(self, opset=21):
        self.opset = opset
        self.nodes, self.weights, self.inputs = [], [], {}

    def input(self, array):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = np.asarray(array)
        return name

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        if not isinstance(operand, onnx.TensorProto):
            operand = numpy_helper.from_array(np.asarray(operand))
        operand.name = f"w{len(self.weights)}"
        self.weights.append(operand)
        return operand.name

    def __getattr__(self, op):
        def add(*operands, outputs=(0,), **attributes):
            names = [f"y{len(self.nodes)}_{i}" * (i in outputs) for i in range(max(outputs) + 1)]
            inputs = [self.name_of(operand) for operand in operands]
            self.nodes.append(helper.make_node(op, inputs, names, **attributes))
            return names[0] if outputs == (0,) else [name for name in names if name]

        return add

    def run(self, outputs, *options):
        inputs = [
            helper.make_tensor_value_info(name, numpy_helper.from_array(x).data_type, x.shape)
            for name, x in self.inputs.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "g", inputs, results, self.weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets), "model.onnx")
        np.savez("inputs.npz", **self.inputs)
        command = ["tenon", "run", "model.onnx", "--input", "inputs.npz", *options]
        return subprocess.run(command, capture_output=True, text=True)

    def check(self, expected, target="cpu"):
        """`expected` has an array for each output's name. Integers must be equal."""
        result = self.run(expected, "--target", target, "--output-dir", "out")
        assert result.returncode == 0, result.stderr
        for index, (name, wanted) in enumerate(expected.items()):
            actual = np.load(f"out/output_{index}.npy")
            tolerance = 1e-5 * np.abs(wanted).max() if actual.dtype.kind == "f" else 0
            assert actual.shape == np.shape(wanted), (name, actual.shape)
            np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance, err_msg=name)


def refuse(op, *operands, **attributes):
    """Prints the error for one node, whose first operand is an input."""
    graph = Graph()
    output = getattr(graph, op)(graph.input(operands[0]), *operands[1:], **attributes)
    result = graph.run([output] if isinstance(output, str) else output)
    assert result.returncode == 1, result
    print(result.stderr.strip())
