from pathlib import Path

import numpy as np
import onnx.parser

import tenon

DIGITS = Path(__file__).resolve().parents[2] / "examples" / "digits" / "digits.onnx"
COMMAND = Path(tenon.__file__).parent / "bin" / "tenon"
BUILD = COMMAND.resolve().parents[1]

_random = np.random.default_rng(0)


def normal(*shape):
    return _random.standard_normal(shape, np.float32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return _random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def model_of(text, **weights):
    header = '<ir_version: 9, opset_import: ["": 20, "com.acme": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    return model


def windows(x, height, width, stride=1):
    """Of NHWC images, as [N, H, W, C, height, width]."""
    return np.lib.stride_tricks.sliding_window_view(x, (height, width), (1, 2))[
        :, ::stride, ::stride
    ]


def assert_close(actual, expected, tolerance=1e-5):
    """The tolerance is a share of the largest magnitude."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())
