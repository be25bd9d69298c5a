"""Runs AArch64 code under qemu-user, and holds its results to this host's."""

import subprocess

import numpy as np
import pytest
from support import BUILD, DIGITS, integers, model_of, normal

import tenon

EMULATED = BUILD.with_name("aarch64") / "bin" / "classify"


def layer(shape, nodes, **weights):
    """Its result is one column, since `classify` prints the largest value of each row."""
    graph = f"g (float{shape} x) => (column) {{ {nodes} column = Reshape(y, one_column) }}"
    return model_of(graph, one_column=np.array([-1, 1]), **weights), shape


def integer_layer(shape, product, weight):
    nodes = f"q = QuantizeLinear(x, s, z) p = {product}(q, w) y = Cast<to=1>(p)"
    return layer(shape, nodes, w=weight, s=np.float32(2**-5), z=np.int8(0))


MODELS = {
    "digits": (DIGITS, [16, 1, 8, 8]),
    "packed": layer([50, 515], "y = MatMul(x, w)", w=normal(515, 301)),
    "staged": layer([256, 256], "t = Tanh(x) y = MatMul(x, t)"),
    "winograd": layer([1, 67, 13, 22], "y = Conv<pads=[1,1,1,1]>(x, w)", w=normal(90, 67, 3, 3)),
    "depthwise": layer([1, 52, 23, 19], "y = Conv<group=52>(x, w)", w=normal(52, 1, 3, 3)),
    "functions": layer([37, 301], "g = Gelu(x) s = Softmax(g) y = Log(s)"),
    "integers": integer_layer([50, 301], "MatMulInteger", integers(np.int8, 301, 77)),
    "windows": integer_layer([1, 40, 15, 17], "ConvInteger", integers(np.int8, 24, 40, 3, 3)),
}


@pytest.mark.parametrize("family", ["cpu:aarch64", "cpu:aarch64-dotprod"])
@pytest.mark.parametrize("name", MODELS)
def test_the_results_are_the_hosts(name, family, tmp_path):
    source, shape = MODELS[name]
    x = normal(*shape)
    x.tofile(tmp_path / "x.raw")
    host = tenon.compile(source, "cpu")
    shapes = {host.inputs[0].name: shape}
    tenon.compile(source, ["cpu", family], shapes=shapes).save(tmp_path / "model.tnn")

    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", EMULATED, "model.tnn", "x.raw"]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    actual = [float(line.split()[-1]) for line in lines if line.startswith("class")]
    expected = host(x).max(1)
    printed_precision = 1e-4
    is_exact = name in ("integers", "windows")
    tolerance = 0 if is_exact else printed_precision + 1e-5 * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
