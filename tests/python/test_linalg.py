import numpy as np
import pytest
from support import DIGITS, assert_close, integers, normal, windows

import tenon

TYPES = {"float32": "f32", "int8": "i8", "int32": "i32", "bool": "i1"}


def type_of(array):
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{TYPES[array.dtype.name]}>"


@pytest.fixture
def apply(mlir):
    """Runs one structured op on arrays, of which the last is its init."""

    def run(op, *arrays, target="cpu", body=""):
        names, types = [f"%a{i}" for i in range(len(arrays))], [type_of(x) for x in arrays]
        arguments = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
        text = f"""func.func @f({arguments}) -> {types[-1]} {{
          %y = {op} ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
                    outs({names[-1]} : {types[-1]}) {body} -> {types[-1]}
          return %y : {types[-1]}
        }}"""
        return tenon.compile(mlir(text), target, fallback=False)(*arrays)

    return run


def generic(loops, *indices):
    """Loops from k on are reductions."""
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({index})>" for index in indices)
    kinds = ", ".join('"reduction"' if loop >= "k" else '"parallel"' for loop in loops)
    return f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"


def test_a_jacobi_stencil_matches_numpy(target):
    grid = normal(34, 50)
    actual = tenon.compile(DIGITS.parents[1] / "custom" / "jacobi.mlir", target, fallback=False)(
        grid
    )
    for _ in range(50):
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    assert_close(actual, grid)


def test_products_and_convolutions_reach_every_target(apply, target):
    a, b, c = normal(2, 5, 7), normal(2, 7, 3), normal(2, 5, 3)
    assert_close(apply("linalg.batch_matmul", a, b, c, target=target), a @ b + c)
    x, w, y = normal(2, 10, 9, 3), normal(3, 2, 3, 4), normal(2, 4, 4, 4)
    op = "linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}"
    expected = np.einsum("nhwcij,ijcf->nhwf", windows(x, 3, 2, 2), w) + y
    assert_close(apply(op, x, w, y, target=target), expected)


def test_other_layouts_groups_and_pools(apply):
    x, w, y = normal(1, 2, 3, 6, 6), normal(2, 4, 3, 3, 3), normal(1, 2, 4, 4, 4)
    patches = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (3, 4))
    expected = np.einsum("ngchwij,gfcij->ngfhw", patches, w) + y
    assert_close(apply("linalg.conv_2d_ngchw_gfchw", x, w, y), expected)
    x, w, y = normal(1, 6, 6, 3), normal(3, 3, 3), normal(1, 4, 4, 3)
    expected = np.einsum("nhwcij,ijc->nhwc", windows(x, 3, 3), w) + y
    assert_close(apply("linalg.depthwise_conv_2d_nhwc_hwc", x, w, y), expected)
    expected = np.maximum(windows(x, 3, 3).max((4, 5)), y)
    assert_close(apply("linalg.pooling_nhwc_max", x, normal(3, 3), y), expected)
    a, b, c = integers(np.int8, 5, 7), integers(np.int8, 7, 3), integers(np.int32, 5, 3)
    np.testing.assert_array_equal(apply("linalg.matmul", a, b, c), a.astype(np.int32) @ b + c)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ("j, i", lambda x: x[:4, :3].T),
        ("i * 2 + 1, 7 - j", lambda x: x[1:7:2, 7:3:-1]),
        ("i + 1, i + j", lambda x: np.array([x[i + 1, i : i + 4] for i in range(3)])),
        ("j floordiv 2, (i - 1) mod 3", lambda x: x[np.arange(4) // 2][:, [2, 0, 1]].T),
        ("5, j + 4", lambda x: np.tile(x[5, 4:], (3, 1))),
    ],
)
def test_any_affine_index_is_read(apply, index, expected):
    x = normal(4, 3) if index == "j, i" else normal(8, 8)
    body = "{ ^bb0(%x: f32, %y: f32): linalg.yield %x : f32 }"
    actual = apply(generic("ij", index, "i, j"), x, normal(3, 4), body=body)
    np.testing.assert_array_equal(actual, expected(x))


def test_a_reduction_of_any_term(apply):
    x, y, start = normal(3, 6), normal(4, 6), normal(3, 4)
    body = """{ ^bb0(%x: f32, %y: f32, %sum: f32):
      %d = arith.subf %x, %y : f32
      %a = math.absf %d : f32
      %k = linalg.index 2 : index
      %n = arith.index_cast %k : index to i32
      %w = arith.sitofp %n : i32 to f32
      %t = arith.mulf %a, %w : f32
      %s = arith.subf %sum, %t : f32
      linalg.yield %s : f32 }"""
    actual = apply(generic("ijk", "i, k", "j, k", "i, j"), x, y, start, body=body)
    assert_close(actual, start - (np.abs(x[:, None] - y) * np.arange(6)).sum(2))


@pytest.mark.parametrize(("op", "combine"), [("maxnumf", np.fmax), ("minnumf", np.fmin)])
def test_a_reduction_that_ignores_nans_gives_one_if_it_meets_no_number(apply, op, combine):
    nan, inf = np.nan, np.inf
    x = np.array([[nan, nan], [nan, nan], [nan, 2], [nan, -inf], [inf, nan], [1, 3]], np.float32)
    start = np.array([nan, 5, nan, nan, nan, nan], np.float32)
    body = f"{{ ^bb0(%x: f32, %y: f32): %r = arith.{op} %x, %y : f32 linalg.yield %r : f32 }}"
    actual = apply(generic("ik", "i, k", "i"), x, start, body=body)
    np.testing.assert_array_equal(actual, combine(start, combine.reduce(x, 1)))

    body = body.replace("%y: f32", "%window: f32, %y: f32")
    pool = generic("ik", "i * 2 + k", "k", "i")
    np.testing.assert_array_equal(apply(pool, x.ravel(), normal(2), start, body=body), actual)


def unsigned(x):
    return x.view(np.uint32)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("arith.shli %x, %n", lambda x, n: x << n),
        ("arith.shrsi %x, %n", lambda x, n: x >> n),
        ("arith.shrui %x, %n", lambda x, n: unsigned(x) >> unsigned(n)),
        ("arith.maxui %x, %n", lambda x, n: np.maximum(unsigned(x), unsigned(n))),
        ("arith.floordivsi %n, %x", lambda x, n: n // x),
        ("arith.ceildivsi %n, %x", lambda x, n: -(-n // x)),
        ("math.ctlz %n", lambda _, n: np.array([32 - int(k).bit_length() for k in n])),
        ("math.ctlz %x", lambda x, _: np.array([32 - int(k).bit_length() for k in unsigned(x)])),
    ],
)
def test_integer_arithmetic(apply, op, expected):
    x, n = integers(np.int32, 64), np.arange(64, dtype=np.int32) % 32
    body = f"{{ ^bb0(%x: i32, %n: i32, %y: i32): %r = {op} : i32 linalg.yield %r : i32 }}"
    actual = apply(generic("i", "i", "i", "i"), x, n, x, body=body)
    np.testing.assert_array_equal(actual, expected(x, n).astype(np.int32))


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("math.expm1 %x", lambda x, _: np.expm1(x)),
        ("math.log1p %x", lambda x, _: np.log1p(x)),
        ("math.round %x", lambda x, _: np.trunc(x.astype(float) + np.copysign(0.5, x))),
        ("math.copysign %y, %x", lambda x, y: np.copysign(y, x)),
        ("arith.maxnumf %x, %y", np.fmax),
        ("arith.maximumf %x, %y", np.maximum),
    ],
)
def test_float_arithmetic(apply, op, expected):
    x = np.array([0, -0.0, 1e-9, -1e-4, 0.49999997, -0.5, 2.5, 30, np.inf, np.nan], np.float32)
    y = normal(10)
    body = f"{{ ^bb0(%x: f32, %y: f32, %z: f32): %r = {op} : f32 linalg.yield %r : f32 }}"
    actual = apply(generic("i", "i", "i", "i"), x, y, x, body=body)
    np.testing.assert_allclose(actual, expected(x, y), rtol=2e-6)


def test_dynamic_shapes_padding_and_control_flow(mlir):
    model = mlir("""
func.func @main(%x: tensor<?xf32>, %count: index, %flips: i1) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %border = arith.constant 7.0 : f32
  %padded = tensor.pad %x low[1] high[%c1] {
  ^bb0(%i: index):
    tensor.yield %border : f32
  } : tensor<?xf32> to tensor<?xf32>
  %size = tensor.dim %padded, %c0 : tensor<?xf32>
  %empty = tensor.empty(%size) : tensor<?xf32>
  %soft = linalg.softmax dimension(0) ins(%padded : tensor<?xf32>) outs(%empty : tensor<?xf32>)
      -> tensor<?xf32>
  %doubled = scf.for %i = %c0 to %count step %c1 iter_args(%y = %soft) -> tensor<?xf32> {
    %twice = arith.addf %y, %y : tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  %result = scf.if %flips -> tensor<?xf32> {
    %negated = arith.negf %doubled : tensor<?xf32>
    scf.yield %negated : tensor<?xf32>
  } else {
    scf.yield %doubled : tensor<?xf32>
  }
  return %result : tensor<?xf32>
}""")
    for size, count, flips in (3, 0, False), (5, 4, True):
        x = normal(size)
        powers = np.exp(np.pad(x, 1, constant_values=7))
        expected = powers / powers.sum() * 2**count * (-1 if flips else 1)
        assert_close(tenon.compile(model, "cpu")(x, count, flips), expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%y = arith.addf %x %x : tensor<4xf32>", "expected ','"),
        ("%y = arith.addi %x, %x : tensor<4xf32> loc(unknown)", "'arith.addi' op operand"),
        ('%y = math.cbrt %x : tensor<4xf32> loc("a.py":1:1)', "'math.cbrt' is not supported"),
        ("%y = func.call @main(%x) : (tensor<4xf32>) -> tensor<4xf32>", "calls itself"),
        ("%y = arith.constant dense_resource<lost> : tensor<4xf32>", "does not hold all"),
    ],
)
def test_an_error_has_its_file_line_and_column(mlir, line, message):
    header = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {"
    model = mlir(f"{header}\n  {line}\n  return %y : tensor<4xf32>\n}}")
    with pytest.raises(tenon.Error, match=rf"{model.name}:2:\d+: .*{message}"):
        tenon.compile(model, "cpu")


def test_a_file_from_another_editor_is_the_same(tmp_path):
    clean = DIGITS.parents[1] / "custom" / "jacobi.mlir"
    (tmp_path / "saved.mlir").write_text(clean.read_text(), "utf-8-sig", newline="\r\n")
    grid = normal(34, 50)
    results = [tenon.compile(file, "cpu")(grid) for file in (clean, tmp_path / "saved.mlir")]
    np.testing.assert_array_equal(*results)


def test_arithmetic_on_tensors(mlir):
    model = mlir("""
func.func @main(%x: tensor<?xi8>, %y: tensor<?xi8>) -> tensor<?xi8> {
  %z = arith.ceildivsi %x, %y : tensor<?xi8>
  return %z : tensor<?xi8>
}""")
    divide = tenon.compile(model, "cpu")
    assert divide([-128, -128, -128], [2, -2, 3]).tolist() == [-64, 64, -42]
    with pytest.raises(tenon.Error, match="operands must have one shape"):
        divide([1, 2, 3], [1])
