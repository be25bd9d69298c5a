import warnings

import numpy as np
import onnx.backend.test
import pytest
from onnx import helper
from support import DIGITS, assert_close, model_of, normal

import tenon
import tenon.backend


def test_onnx_own_runner_passes():
    """On a sample, since `tools/dev test --onnx` has the whole suite."""
    with warnings.catch_warnings(action="ignore"):
        runner = onnx.backend.test.BackendTest(tenon.backend, __name__)
    cases = runner.test_cases["OnnxBackendNodeModelTest"]
    casts = (f"cast_FLOAT_to_{kind}" for kind in ("BFLOAT16", "FLOAT8E5M2", "FLOAT4E2M1"))
    for name in "abs", "gemm_all_attributes", "reshape_negative_dim", "top_k", "if", *casts:
        result = cases(f"test_{name}_cpu").run()
        assert result.wasSuccessful() and not result.skipped, (name, result.errors, result.failures)


def test_a_node_runs_alone():
    x = normal(3)
    outputs = tenon.backend.run_node(helper.make_node("Add", ["a", "a"], ["b"]), [x, x], "NPU")
    np.testing.assert_array_equal(outputs["b"], x + x)
    assert not tenon.backend.supports_device("CUDA")


def test_a_session_has_the_interface_of_onnx_runtime():
    options = tenon.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = tenon.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = tenon.InferenceSession(str(DIGITS), options, tenon.get_available_providers())
    assert session.get_providers() == ["CPUExecutionProvider"]
    (image,) = session.get_inputs()
    assert (image.name, image.type, image.shape) == ("image", "tensor(float)", [None, 1, 8, 8])
    feed = {"image": normal(2, 1, 8, 8)}
    (scores,) = session.run([session.get_outputs()[0].name], feed)
    assert_close(
        tenon.InferenceSession(DIGITS.read_bytes(), target="npu").run(None, feed)[0], scores
    )


def test_a_session_gives_the_outputs_that_are_asked_for():
    model = model_of("g (float[2] x) => (float[2] a, float[2] n) { a = Abs(x) n = Neg(x) }")
    session = tenon.InferenceSession(model.SerializeToString())
    assert [y.tolist() for y in session.run(["n", "a"], {"x": [1, -2]})] == [[-1, 2], [1, 2]]
    with pytest.raises(tenon.Error, match="no output 'b'; its outputs are 'a', 'n'"):
        session.run(["b"], {"x": [1, -2]})
