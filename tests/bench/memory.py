"""Runs models with over 2 GiB of external weights on the CPU, and checks their peak memory."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from tests.bench.usage import measure, run_apart

MOST_PEAK_OVER_WEIGHTS = 1.5
ROW = "{:<10}{:>14}{:>11}{:>8}"

Array = NDArray[np.float32]


class Model:
    """A chain of layers from one row `x`, which NumPy follows to know the result."""

    def __init__(self, data: BinaryIO, width: int) -> None:
        self.data = data
        self.random = np.random.default_rng(0)
        self.x: Array = self.random.standard_normal((1, width), np.float32)
        self.y = self.x
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def weight(self, *shape: int) -> Array:
        """Writes a weight that keeps its products near 1. The next node reads it."""
        array: Array = self.random.random(shape, np.float32)
        array -= 0.5
        array *= (12 / self.y.size) ** 0.5
        self.store(array, onnx.TensorProto.FLOAT)
        return array

    def store(self, array: NDArray[np.generic], data_type: int) -> None:
        tensor = onnx.TensorProto(name=f"w{len(self.weights)}", dims=array.shape)
        tensor.data_type, tensor.data_location = data_type, onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=Path(self.data.name).name)
        tensor.external_data.add(key="offset", value=str(self.data.tell()))
        self.data.write(array.data)
        self.weights.append(tensor)

    def add(self, op: str, y: Array, **attributes: object) -> None:
        inputs = [f"y{len(self.nodes)}", self.weights[-1].name]
        self.nodes.append(helper.make_node(op, inputs, [f"y{len(self.nodes) + 1}"], **attributes))
        self.y = y


def one_product(data: BinaryIO) -> Model:
    model = Model(data, 16_384)
    model.add("MatMul", model.y @ model.weight(16_384, 34_000))
    return model


def products(data: BinaryIO) -> Model:
    model = Model(data, 8_192)
    for _ in range(5):
        model.add("MatMul", model.y @ model.weight(8_192, 8_192))
        model.add("Gemm", model.y @ model.weight(8_192, 8_192).T, transB=1)
    return model


def convolutions(data: BinaryIO) -> Model:
    """Each filter is transposed before it is packed, and is followed by a constant scale."""
    model = Model(data, 4_096)
    model.store(np.array([1, 4_096, 1, 1], np.int64), onnx.TensorProto.INT64)
    model.add("Reshape", model.y)
    for _ in range(4):
        centers = model.weight(4_096, 4_096, 3, 3)[:, :, 1, 1]
        model.add("Conv", model.y @ centers.T, pads=[1, 1, 1, 1])
        scale = model.weight(4_096, 1, 1)
        model.add("Mul", model.y * scale.ravel())
    return model


MODELS = {"matrix": one_product, "layers": products, "filters": convolutions}


def write_model(folder: Path, build: Callable[[BinaryIO], Model]) -> None:
    with (folder / "weights").open("wb") as data:
        model = build(data)
    x = helper.make_tensor_value_info("y0", onnx.TensorProto.FLOAT, model.x.shape)
    y = onnx.ValueInfoProto(name=model.nodes[-1].output[0])
    graph = helper.make_graph(model.nodes, "g", [x], [y], model.weights)
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    np.save(folder / "x.npy", model.x)
    np.save(folder / "y.npy", model.y.ravel())


def check(tenon: Path, name: str, folder: Path) -> bool:
    """Prints one row of the table, and returns whether the peak is within the limit."""
    run_apart(write_model, folder, MODELS[name])
    options: list[str | Path] = ["--input", folder / "x.npy", "--output-dir", folder]
    peak = measure(tenon, "run", folder / "model.onnx", "--target", "cpu", *options).peak_bytes
    actual, expected = np.load(folder / "output_0.npy").ravel(), np.load(folder / "y.npy")
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3 * np.abs(expected).max())

    weights = (folder / "weights").stat().st_size
    print(ROW.format(name, weights >> 20, peak >> 20, f"{peak / weights:.2f}"), flush=True)
    return peak < MOST_PEAK_OVER_WEIGHTS * weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--model", action="append", choices=MODELS, help="by default, all")
    args = parser.parse_args()

    print(ROW.format("model", "weights, MiB", "peak, MiB", "ratio"))
    with tempfile.TemporaryDirectory() as folder:
        results = [check(args.tenon, name, Path(folder)) for name in args.model or MODELS]
    if not all(results):
        sys.exit(f"A peak is over {MOST_PEAK_OVER_WEIGHTS} times the model's weights.")


if __name__ == "__main__":
    main()
