"""Measures how the time and memory of importing and of compiling grow with a model's nodes."""

import argparse
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.bench.usage import Usage, measure, run_apart

SIZES = (2_000, 20_000)
WIDTH = 32
ROW = "{:<10}{:<9}{:>20}{:>7}{:>20}{:>7}"


class Graph:
    """Nodes whose operands are the names of inputs, of weights, and of earlier results."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def weight(self, *shape: int) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32))

    def constant(self, array: object) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def add(self, op: str, *inputs: str, **attributes: object) -> str:
        output = f"y{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def save(
        self, path: Path, shapes: Mapping[str, Sequence[int | str]], output: str, opset: int = 18
    ) -> None:
        """Writes the model, whose inputs are floats of these shapes."""
        inputs = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in shapes.items()
        ]
        outputs = [onnx.ValueInfoProto(name=output)]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)


def add_layer(g: Graph, x: str) -> str:
    """A residual layer, with the shape arithmetic that exporters leave."""
    rows = g.add("Gather", g.add("Shape", x), g.constant([0]))
    shape = g.add("Concat", rows, g.constant([-1]), axis=0)
    y = g.add("Add", g.add("MatMul", x, g.weight(WIDTH, WIDTH)), g.weight(WIDTH))
    y = g.add("Softmax", g.add("Reshape", g.add("Relu", y), shape))
    return g.add("LayerNormalization", g.add("Add", x, y), g.weight(WIDTH))


def add_link(g: Graph, x: str) -> str:
    """Elementwise ops, which could all be fused."""
    return g.add("Abs", g.add("Sub", x, g.weight(WIDTH)))


def add_branch(g: Graph, total: str) -> str:
    """Another reader of the model's input."""
    return g.add("Add", total, g.add("MatMul", "x", g.weight(WIDTH, WIDTH)))


MODELS = {"layers": add_layer, "chain": add_link, "branches": add_branch}


def write_model(path: Path, extend: Callable[[Graph, str], str], nodes: int) -> None:
    g, y = Graph(), "x"
    while len(g.nodes) < nodes:
        y = extend(g, y)
    g.save(path, {"x": (4, WIDTH)}, y)


def print_growth(model: str, work: str, small: Usage, large: Usage) -> None:
    seconds = f"{small.cpu_seconds:.2f} to {large.cpu_seconds:.2f}"
    mebibytes = f"{small.peak_bytes >> 20} to {large.peak_bytes >> 20}"
    time_growth = f"{large.cpu_seconds / small.cpu_seconds:.1f}"
    memory_growth = f"{large.peak_bytes / small.peak_bytes:.1f}"
    print(ROW.format(model, work, seconds, time_growth, mebibytes, memory_growth), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable, with tenon-opt beside it")
    parser.add_argument("--model", action="append", choices=MODELS, help="by default, all")
    args = parser.parse_args()

    print("From {:,} to {:,} nodes.".format(*SIZES))
    print(ROW.format("model", "work", "CPU seconds", "times", "peak MiB", "times"))
    with tempfile.TemporaryDirectory() as folder:
        artifact = Path(folder) / "model.tnn"
        commands = {
            "import": [args.tenon.with_name("tenon-opt")],
            "compile": [args.tenon, "compile", "--target", "cpu", "-o", artifact],
        }
        files = [Path(folder) / f"{size}.onnx" for size in SIZES]
        for model in args.model or MODELS:
            for file, size in zip(files, SIZES, strict=True):
                run_apart(write_model, file, MODELS[model], size)
            for work, command in commands.items():
                print_growth(model, work, *(measure(*command, file) for file in files))


if __name__ == "__main__":
    main()
