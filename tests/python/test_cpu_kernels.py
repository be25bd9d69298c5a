"""The paths of the CPU's compiler that only large layers take, at sizes that leave remainders."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close, integers, model_of, normal, windows

import tenon


def compile_and_show(model, folder, target="cpu", **options):
    compiled = tenon.compile(model, target, dump_ir=folder, **options)
    return compiled, (folder / "schedules.txt").read_text()


def convolution(x, w, pad):
    padded = np.pad(x.transpose(0, 2, 3, 1).astype(np.float64), [[0], [pad], [pad], [0]])
    return np.einsum("nhwcij,fcij->nfhw", windows(padded, *w.shape[2:]), w, optimize=True)


@pytest.mark.parametrize(
    ("batch", "inputs", "outputs", "height", "width", "pad"),
    [
        (1, 64, 64, 28, 28, 1),
        (2, 67, 90, 13, 22, 1),
        (1, 96, 80, 20, 17, 0),
        (1, 512, 512, 7, 7, 1),
    ],
)
def test_winograd_matches_the_definition(batch, inputs, outputs, height, width, pad):
    x, w = normal(batch, inputs, height, width), normal(outputs, inputs, 3, 3)
    graph = f"g (float{list(x.shape)} x) => (y) {{ c = Conv<pads={[pad] * 4}>(x, w) y = Relu(c) }}"
    source, expected = model_of(graph, w=w), np.maximum(convolution(x, w, pad), 0)
    assert_close(tenon.compile(source, "cpu")(x), expected)
    # With narrow vectors it pays for all of these, whatever the host.
    times = []
    for allowed in True, False:
        model = tenon.compile(source, "cpu:x86-64", target_options={"cpu.winograd": allowed})
        assert_close(model(x), expected)
        times.append(model.explain()["predicted_ns"])
    assert times[0] < times[1]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("rows", "terms", "columns"), [(131, 515, 1024), (64, 301, 203)])
def test_a_factor_that_is_no_weight_is_staged(rows, terms, columns, threads, tmp_path):
    a, b = normal(2, rows, terms), normal(2, terms, columns)
    graph = f"g (float{list(a.shape)} a, float{list(b.shape)} b) => (y) {{ y = MatMul(a, b) }}"
    model, schedules = compile_and_show(model_of(graph), tmp_path, threads=threads)
    assert "factors in local memory" in schedules
    assert_close(model(a, b), a @ b)


def test_bounded_rows_and_terms_are_staged_too():
    graph = "g (float[M,K] a, float[K,256] b) => (y) { y = MatMul(a, b) }"
    model = tenon.compile(model_of(graph), "cpu", shapes={"a": "1..100x1..400"})
    for rows, terms in (100, 400), (1, 1), (37, 211):
        a, b = normal(rows, terms), normal(terms, 256)
        assert_close(model(a, b), a @ b)


def test_packed_weights_with_a_batch():
    a, w = normal(3, 50, 301), normal(3, 301, 77)
    model = model_of("g (float[3,50,301] a) => (y) { y = MatMul(a, w) }", w=w)
    assert_close(tenon.compile(model, "cpu")(a), a @ w)


@pytest.mark.parametrize("family", ["cpu", "cpu:x86-64"])
@pytest.mark.parametrize(("rows", "terms", "columns"), [(50, 301, 77), (7, 3, 64), (33, 64, 19)])
def test_integer_dot_products_are_exact(rows, terms, columns, family, tmp_path):
    a, w = integers(np.int8, rows, terms), integers(np.int8, terms, columns)
    a[0], w[:, 0] = -128, -128
    graph = f"g (int8[{rows},{terms}] a) => (y) {{ y = MatMulInteger(a, w) }}"
    model, schedules = compile_and_show(model_of(graph, w=w), tmp_path, family)
    assert "dot products of" in schedules
    np.testing.assert_array_equal(model(a), a.astype(np.int32) @ w)


@pytest.mark.parametrize("channels", [3, 2, 40])
def test_an_integer_convolution_is_exact(channels):
    x, w = integers(np.uint8, 1, channels, 15, 17), integers(np.int8, 24, channels, 3, 3)
    graph = f"g (uint8{list(x.shape)} x) => (y) {{ y = ConvInteger<pads=[1,1,1,1]>(x, w, z) }}"
    actual = tenon.compile(model_of(graph, w=w, z=np.uint8(9)), "cpu")(x)
    np.testing.assert_array_equal(actual, convolution(x.astype(int) - 9, w, 1))


@pytest.mark.parametrize("family", ["x86-64-v4", "aarch64", "aarch64-dotprod"])
def test_other_processors_get_code(family, tmp_path):
    a = model_of(
        "g (int8[50,301] a) => (y) { y = MatMulInteger(a, w) }", w=integers(np.int8, 301, 77)
    )
    _, schedules = compile_and_show(a, tmp_path, f"cpu:{family}")
    assert ("dot products of" in schedules) == (family != "aarch64")


def test_a_depthwise_convolution():
    x, w = normal(1, 52, 23, 19), normal(52, 1, 3, 3)
    model = model_of("g (float[1,52,23,19] x) => (y) { y = Conv<group=52>(x, w) }", w=w)
    expected = np.einsum("nhwcij,cij->nchw", windows(x.transpose(0, 2, 3, 1), 3, 3), w[:, 0])
    assert_close(tenon.compile(model, "cpu")(x), expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_caller_needs_little_stack(threads, tmp_path):
    a, b = normal(64, 2048), normal(2048, 1024)
    source = model_of("g (float[64,2048] a, float[2048,1024] b) => (y) { y = MatMul(a, b) }")
    model, schedules = compile_and_show(source, tmp_path, threads=threads)
    assert "factors in local memory" in schedules
    usual = threading.stack_size(64 << 10)
    try:
        with ThreadPoolExecutor(1) as small:
            assert_close(small.submit(model, a, b).result(), a @ b)
    finally:
        threading.stack_size(usual)
