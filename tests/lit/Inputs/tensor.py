"""Writes, prints and compares tensor files: .npy, or ONNX's .pb.

tensor.py write FILE EXPRESSION [FILE EXPRESSION]...
tensor.py print FILE...
tensor.py compare FILE (FILE | EXPRESSION)

An expression is Python with `np`, `load(FILE)` and `random(DIM...)`, which gives seeded float32s.
`compare` wants equal types and shapes, and floats within 1e-4 of the largest magnitude.
"""

import sys
from pathlib import Path

import numpy as np

TOLERANCE = 1e-4
generator = np.random.default_rng(0)


def load(path):
    if not path.endswith(".pb"):
        return np.load(path)
    import onnx.numpy_helper

    return onnx.numpy_helper.to_array(onnx.load_tensor(path))


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if not path.endswith(".pb"):
        np.save(path, array)
        return
    import onnx.numpy_helper

    onnx.save_tensor(onnx.numpy_helper.from_array(array), path)


def random(*shape):
    return generator.standard_normal(shape, dtype=np.float32)


def evaluate(expression):
    return np.asanyarray(eval(expression, {"np": np, "load": load, "random": random}))


def describe(array):
    return f"{array.dtype}{list(array.shape)}"


def write(*arguments):
    for path, expression in zip(arguments[::2], arguments[1::2], strict=True):
        save(path, evaluate(expression))


def show(*paths):
    for array in map(load, paths):
        values = (f"{value:.6g}" if array.dtype.kind == "f" else str(value) for value in array.flat)
        print(describe(array), *values)


def compare(path, reference):
    actual = load(path)
    expected = load(reference) if reference.endswith((".npy", ".pb")) else evaluate(reference)
    if describe(actual) != describe(expected):
        sys.exit(f"{path} is {describe(actual)}, but {describe(expected)} was expected")
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
        return
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * largest)


{"write": write, "print": show, "compare": compare}[sys.argv[1]](*sys.argv[2:])
