import subprocess

import numpy as np
import onnx.parser
import pytest
from support import BUILD, COMMAND, DIGITS, assert_close, model_of, normal

import tenon

IN_LINALG = DIGITS.parents[1] / "custom" / "swish.mlir"
IN_ONNX = onnx.parser.parse_function("""
<domain: "com.acme", opset_import: ["": 20]>
Swish <beta> (x) => (y) {
  b = Constant <value_float: float = @beta> ()
  scaled = Mul(x, b)
  gate = Sigmoid(scaled)
  y = Mul(x, gate)
}""")
WEIGHT = normal(16, 24)


def layer(node="y = com.acme.Swish<beta=1.5>(p)"):
    return model_of(f"g (float[8,16] x) => (float[8,24] y) {{ p = MatMul(x, w) {node} }}", w=WEIGHT)


@pytest.mark.parametrize("definition", [IN_LINALG, IN_ONNX], ids=["linalg", "onnx"])
def test_a_custom_op_is_fused_on_every_target(definition, target):
    model = tenon.compile(layer(), target, operators=[definition], fallback=False)
    x = normal(8, 16)
    p = x @ WEIGHT
    assert_close(model(x), p / (1 + np.exp(-1.5 * p)))
    assert model.stats([x])["kernels"] == 1
    assert [node["op"] for node in model.explain()["nodes"]] == ["MatMul", "Swish"]


def test_the_command_takes_operators(tmp_path):
    onnx.save(layer(), tmp_path / "layer.onnx")
    options = ["--operators", IN_LINALG, "--random-inputs", "--dump-ir", tmp_path]
    subprocess.check_output([COMMAND, "run", tmp_path / "layer.onnx", *options])
    imported = (tmp_path / "0-import.mlir").read_text()
    assert 'tn.composite "com.acme.Swish"' in imported
    assert "beta = 1.5" in imported


def test_a_plugin_claims_an_op_by_name():
    function = onnx.parser.parse_function(
        '<domain: "com.acme", opset_import: ["": 20]> Normalize (x) => (y) { y = Softmax(x) }'
    )
    plain, with_function = (layer("y = com.acme.Normalize(p)") for _ in range(2))
    with_function.functions.append(function)
    plugins = list((BUILD / "tests" / "plugins").rglob("tenon-softmax.so"))
    x = normal(8, 16)
    powers = np.exp(x @ WEIGHT)
    for model, operators in (plain, [function]), (with_function, []):
        compiled = tenon.compile(model, "softmax", plugins=plugins, operators=operators)
        with pytest.warns(tenon.TenonWarning, match="first MatMul"):
            assert_close(compiled(x), powers / powers.sum(1, keepdims=True))
        claimed = compiled.explain()["nodes"][-1]
        assert (claimed["op"], claimed["devices"]) == ("Normalize", ["softmax"])


def test_a_function_may_take_a_shape_and_give_several_results():
    function = onnx.parser.parse_function(
        '<domain: "com.acme", opset_import: ["": 20]>'
        "Both (x, shape) => (a, b) { a = Reshape(x, shape) b = Neg(a) }"
    )
    graph = "g (float[6] x) => (float[2,3] a, float[2,3] b) { a, b = com.acme.Both(x, s) }"
    x = normal(6)
    results = tenon.compile(model_of(graph, s=np.array([2, 3])), "cpu", operators=[function])(x)
    np.testing.assert_array_equal(results, [x.reshape(2, 3), -x.reshape(2, 3)])


def test_a_linalg_model_calls_a_custom_op(mlir):
    model = mlir("""
func.func private @com.acme.Swish(tensor<2x3xf32>, f32) -> tensor<2x3xf32>
func.func @main(%x: tensor<2x3xf32>, %beta: f32) -> tensor<2x3xf32> {
  %y = call @com.acme.Swish(%x, %beta) : (tensor<2x3xf32>, f32) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}""")
    x = normal(2, 3)
    assert_close(tenon.compile(model, "cpu", operators=[IN_LINALG])(x, 2), x / (1 + np.exp(-2 * x)))
    with pytest.raises(tenon.Error, match=r"'com\.acme\.Swish' needs a body"):
        tenon.compile(model, "cpu")


@pytest.mark.parametrize(
    ("node", "operators", "message"),
    [
        ("y = com.acme.Swish(p)", [IN_LINALG], "needs an attribute 'beta'"),
        ("y = com.acme.Swish<beta=[1.0, 2.0]>(p)", [IN_LINALG], "one f32 is expected"),
        ("y = com.acme.Swish<beta=1.0, gain=2>(p)", [IN_LINALG], "has no attribute 'gain'"),
        ("y = com.acme.Swish<beta=1.0>(p, p)", [IN_LINALG], "takes 2 arguments, but gets 3"),
        ("d = Cast<to=11>(p) y = com.acme.Swish<beta=1.0>(d)", [IN_LINALG], "gets float64"),
        ("y = com.acme.Swish<beta=1.0>(p)", [], "unsupported op: com.acme.Swish"),
        ("y = Relu(p)", [IN_LINALG, IN_ONNX], "'com.acme.Swish' is defined again"),
        ("y = Relu(p)", [IN_LINALG.with_name("jacobi.mlir")], "'main' .* needs a domain"),
        ("y = Relu(p)", [DIGITS], "has no function"),
    ],
)
def test_a_wrong_use_names_its_cause(node, operators, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(layer(node), "cpu", operators=operators)
