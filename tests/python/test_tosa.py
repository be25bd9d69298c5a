import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tflite_model
from ai_edge_litert.interpreter import Interpreter
from support import assert_close, integers, normal, windows

import tenon


def convert(flatbuffer, folder):
    (folder / "model.tflite").write_bytes(flatbuffer)
    converter = Path(sys.executable).with_name("tosa-converter-for-tflite")
    subprocess.run(
        [converter, "model.tflite", "--text", "-o", "model.mlir"], cwd=folder, check=True
    )
    return folder / "model.mlir"


def interpret(flatbuffer, image):
    interpreter = Interpreter(model_content=flatbuffer)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


@pytest.mark.parametrize(
    ("network", "chip"),
    [
        *((tflite_model.classifier, chip) for chip in ("npu:micro", "cpu", "vulkan")),
        *((tflite_model.heads, chip) for chip in ("npu:micro", "cpu")),
    ],
)
def test_an_int8_network_is_within_a_step_of_litert(network, chip, tmp_path):
    flatbuffer = network()
    model = tenon.compile(convert(flatbuffer, tmp_path), chip, fallback=False)
    for _ in range(8):
        image = integers(np.int8, 1, 32, 32, 3)
        for actual, expected in zip(model.run([image]), interpret(flatbuffer, image), strict=True):
            assert len(np.unique(expected)) > 5
            assert np.abs(actual.astype(int) - expected).max() <= 1


def test_an_unconverted_file_is_told_the_way(tmp_path):
    with pytest.raises(tenon.Error, match="convert it with `tosa-converter-for-tflite --text`"):
        tenon.compile(tflite_model.classifier())


@pytest.mark.parametrize("mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
@pytest.mark.parametrize("chip", ["cpu", "npu:micro"])
def test_a_rescale_rounds_as_specified(mlir, mode, chip):
    # Powers of two and their neighbours put many products on a half.
    multipliers = [1 << 30, 1 << 30, 3 << 29, 5 << 20, (1 << 31) - 1, 1234567891, 1 << 30, 3]
    shifts = [31, 33, 36, 24, 31, 40, 45, 2]
    model = mlir(f"""
func.func @main(%x: tensor<4096x8xi32>) -> tensor<4096x8xi32> {{
  %m = "tosa.const"() {{values = dense<{multipliers}> : tensor<8xi32>}} : () -> tensor<8xi32>
  %s = "tosa.const"() {{values = dense<{shifts}> : tensor<8xi8>}} : () -> tensor<8xi8>
  %z = "tosa.const"() {{values = dense<0> : tensor<1xi32>}} : () -> tensor<1xi32>
  %y = tosa.rescale %x, %m, %s, %z, %z {{input_unsigned = false, output_unsigned = false,
      per_channel = true, rounding_mode = {mode}, scale32 = true}}
      : (tensor<4096x8xi32>, tensor<8xi32>, tensor<8xi8>, tensor<1xi32>, tensor<1xi32>)
      -> tensor<4096x8xi32>
  return %y : tensor<4096x8xi32>
}}""")
    small = np.arange(-1024, 1024)
    x = np.tile(np.concatenate([small, small << 10])[:, None], 8)
    shift = np.array(shifts)
    half = 1 << (shift - 1)
    if mode == "DOUBLE_ROUND":
        half = half + (shift > 31) * np.where(x >= 0, 1 << 30, -(1 << 30))
    actual = tenon.compile(model, chip, fallback=False)(x.astype(np.int32))
    np.testing.assert_array_equal(actual, (x * multipliers + half) >> shift)


def test_a_float_network_reaches_every_target(mlir, target):
    model = mlir("""
func.func @net(%x: tensor<?x6x6x3xf32>, %w: tensor<4x3x3x3xf32>, %b: tensor<4xf32>)
    -> (tensor<?x3x3x4xf32>, tensor<?x3x3xi32>) {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %c = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>,
      pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<?x6x6x3xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>)
      -> tensor<?x6x6x4xf32>
  %s = tosa.sigmoid %c : (tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
  %a = tosa.add %s, %c : (tensor<?x6x6x4xf32>, tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
  %p = tosa.avg_pool2d %a, %z, %z {acc_type = f32, kernel = array<i64: 3, 3>,
      pad = array<i64: 0, 1, 0, 1>, stride = array<i64: 2, 2>}
      : (tensor<?x6x6x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x3x3x4xf32>
  %i = tosa.argmax %p {axis = 3 : i32} : (tensor<?x3x3x4xf32>) -> tensor<?x3x3xi32>
  return %p, %i : tensor<?x3x3x4xf32>, tensor<?x3x3xi32>
}""")
    x, w, b = normal(2, 6, 6, 3), normal(4, 3, 3, 3), normal(4)
    pooled, winners = tenon.compile(model, target, fallback=False)(x, w, b)
    c = np.einsum("nhwcij,fijc->nhwf", windows(np.pad(x, [[0], [1], [1], [0]]), 3, 3), w) + b
    padded = np.pad(
        c + 1 / (1 + np.exp(-c)), [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=np.nan
    )
    expected = np.nanmean(windows(padded, 3, 3, 2), (4, 5))
    assert_close(pooled, expected)
    np.testing.assert_array_equal(winners, expected.argmax(3))


def shape(name, values):
    count = len(values)
    return (
        f"%{name} = tosa.const_shape {{values = dense<{values}> : tensor<{count}xindex>}}"
        f" : () -> !tosa.shape<{count}>"
    )


@pytest.mark.parametrize(
    ("mode", "source", "result", "row"),
    [
        ("BILINEAR", "i8", "i32", [0, 400, 1200, 1600]),
        ("BILINEAR", "f32", "f32", [0, 25, 75, 100]),
        ("NEAREST_NEIGHBOR", "i8", "i8", [0, 0, 100, 100]),
    ],
)
@pytest.mark.parametrize("chip", ["cpu", "npu"])
def test_a_resize_may_start_before_its_input(mlir, mode, source, result, row, chip):
    small, large = f"tensor<1x2x2x1x{source}>", f"tensor<1x4x4x1x{result}>"
    model = mlir(f"""
func.func @main(%x: {small}) -> {large} {{
  {shape("scale", [4, 2, 4, 2])} {shape("offset", [-1, -1])} {shape("border", [1, 1])}
  %y = tosa.resize %x, %scale, %offset, %border {{mode = {mode}}}
      : ({small}, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> {large}
  return %y : {large}
}}""")
    resize = tenon.compile(model, chip, fallback=False)
    x = np.array([[0, 100], [0, 100]], np.int8 if source == "i8" else np.float32)
    np.testing.assert_array_equal(resize(x[None, ..., None]).squeeze(), [row] * 4)
    np.testing.assert_array_equal(resize(x.T[None, ..., None]).squeeze().T, [row] * 4)


def test_a_fourier_transform(mlir):
    model = mlir("""
!half = tensor<2x4x5xf32>
func.func @main(%x: tensor<2x4x8xf32>) -> (!half, !half) {
  %real, %imaginary = tosa.rfft2d %x : (tensor<2x4x8xf32>) -> (!half, !half)
  return %real, %imaginary : !half, !half
}""")
    x = normal(2, 4, 8)
    real, imaginary = tenon.compile(model, "cpu")(x)
    assert_close(real + 1j * imaginary, np.fft.rfft2(x))


@pytest.mark.parametrize(
    ("declared", "op", "message"),
    [
        ("*", "tosa.reverse %x {axis = 0 : i32} : (!x) -> !y", "operands of known rank"),
        ("3", "tosa.slice %x, %two, %three : (!x, !size, !size) -> !y", "slice"),
    ],
)
def test_an_invalid_op_is_refused_with_its_place(mlir, declared, op, message):
    model = mlir(f"""
!x = tensor<{declared}xf32> !y = tensor<3xf32> !size = !tosa.shape<1>
func.func @main(%x: !x) -> !y {{ {shape("two", [2])} {shape("three", [3])}
  %y = {op}
  return %y : !y
}}""")
    with pytest.raises(tenon.Error, match=f"model0.mlir:3:.*{message}"):
        tenon.compile(model, "cpu")(normal(3))
