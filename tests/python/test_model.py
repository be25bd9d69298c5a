import gc
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from support import COMMAND, DIGITS, assert_close, model_of, normal

import tenon

SUM = model_of(
    "g (float[2,3] x, float[3] y) => (float[2,3] s, float[2,3] d) { s = Add(x, y) d = Sub(x, y) }"
)
ONE_IMAGE = {"image": (1, 1, 8, 8)}


class Foreign:
    """A tensor of another library, which has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_targets_are_those_of_the_command():
    listed = json.loads(subprocess.check_output([COMMAND, "targets", "--json"]))
    kinds = {target.name: target.kind for target in tenon.targets()}
    assert set(kinds) == {target["name"] for target in listed}
    assert (kinds["cpu"], kinds["npu:micro"]) == ("host", "simulator")


def test_a_model_is_a_function(target):
    model = tenon.compile(SUM, target, fallback=False)
    x, y = normal(2, 3), normal(3)
    for results in model(x, y), model(x, y=y), model(y=y, x=x), model.run({"x": x, "y": y}):
        np.testing.assert_array_equal(results, [x + y, x - y])
    assert model.inputs[0] == tenon.TensorInfo("x", np.dtype("float32"), (2, 3))
    assert model.compilations == 1


def test_arrays_may_lie_anyhow():
    model = tenon.compile(SUM, "cpu")
    x, y = normal(2, 3), normal(3)
    unaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(2, 3)
    column_major = np.asfortranarray(x)
    for same in (
        column_major,
        x.astype(">f4"),
        unaligned,
        Foreign(x),
        Foreign(column_major),
        x.tolist(),
    ):
        np.testing.assert_array_equal(model(same, y)[0], x + y)


def test_tensors_pass_without_copies():
    x = normal(1 << 16)
    for given in x, Foreign(x):
        assert np.shares_memory(tenon._native.wrap(given).view_bytes(), x)
    model = tenon.compile(model_of("g (float[65536] x) => (float[65536] y) { y = Neg(x) }"), "cpu")
    y = model(x)
    assert not y.flags.owndata
    assert np.shares_memory(np.from_dlpack(y), y)
    model(x + 1)
    del model
    gc.collect()
    np.testing.assert_array_equal(y, -x)


def test_scalars_empty_tensors_and_narrow_types():
    model = model_of(
        "g (bfloat16[N] x, int64 n) => (bfloat16[N] y, int64 m) { y = Neg(x) m = Neg(n) }"
    )
    for size in 0, 3:
        x = normal(size).astype(ml_dtypes.bfloat16)
        y, m = tenon.compile(model, "cpu")(x, 7)
        assert (y.dtype, y.tolist(), m.shape, m) == (x.dtype, (-x).tolist(), (), -7)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": normal(2, 3)}, "also needs the input 'y'"),
        ({"x": normal(2, 3), "z": normal(3)}, "no input 'z'; its inputs are 'x', 'y'"),
        ([normal(2, 3)] * 3, "3 inputs are too many for 'x', 'y'"),
        ([normal(3, 2), normal(3)], r"'x'.*float32\[2x3\]"),
        ([np.zeros((2, 3)), normal(3)], r"'x'.*float64"),
        ([np.zeros((2, 3), complex), normal(3)], "'x' must be an array of float32"),
        (["text", normal(3)], "'x' must be an array of float32"),
        ([None, normal(3)], "'x' must be an array of float32"),
    ],
)
def test_wrong_inputs_say_what_was_expected(inputs, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(SUM, "cpu").run(inputs)


def test_errors_are_those_of_the_command(tmp_path):
    (tmp_path / "bad.onnx").write_text("no model")
    for model, target in (tmp_path / "bad.onnx", "cpu"), (DIGITS, "tpu"):
        with pytest.raises(tenon.Error) as caught:
            tenon.compile(model, target)
        command = [COMMAND, "compile", model, "--target", target, "-o", tmp_path / "a.tnn"]
        said = subprocess.run(command, capture_output=True, text=True).stderr
        assert said == f"tenon: error: {caught.value}\n"
    with pytest.raises(TypeError, match="no option 'shape'; there are shapes"):
        tenon.compile(DIGITS, shape={})


def test_a_fallback_is_a_warning_with_an_explanation():
    model = model_of("g (float[4,8] x) => (float[4,8] y) { r = Relu(x) y = Sin(r) }")
    compiled = tenon.compile(model, "npu")
    with pytest.warns(tenon.TenonWarning, match="fell back to the host, first Sin"):
        compiled(normal(4, 8))
    nodes = {node["op"]: node for node in compiled.explain()["nodes"]}
    assert nodes["Sin"]["devices"] == ["cpu"]
    assert nodes["Sin"]["refusals"][0]["fell_back"]
    with pytest.raises(tenon.Error, match="Sin"):
        tenon.compile(model, "npu", fallback=False)


def test_an_artifact_serves_by_choice(tmp_path):
    image = normal(1, 1, 8, 8)
    model = tenon.compile(DIGITS, ["cpu", "npu"], shapes=ONE_IMAGE)
    model.save(tmp_path / "digits.tnn")
    for target in "cpu", "npu:datacenter":
        loaded = tenon.load(tmp_path / "digits.tnn", target)
        assert_close(loaded(image), model(image))
        assert (loaded.explain()["targets"], loaded.compilations) == ([target], 0)


def test_open_sizes_and_values_are_compiled_as_calls_bring_them(tmp_path):
    model = tenon.compile(DIGITS, "cpu")
    assert model.compilations == 0
    assert [model(normal(size, 1, 8, 8)).shape[0] for size in (2, 3, 4, 3)] == [2, 3, 4, 3]
    assert model.compilations == 2
    with pytest.raises(tenon.Error, match="give its sizes"):
        model.save(tmp_path / "digits.tnn")
    reshape = model_of("g (float[6] x, int64[2] s) => (float[A,B] y) { y = Reshape(x, s) }")
    assert tenon.compile(reshape, "cpu")(normal(6), [3, 2]).shape == (3, 2)


def test_a_simulation_agrees_with_the_command(tmp_path):
    stats = tmp_path / "stats.json"
    flags = ["--target=npu", "--shape=image=1x1x8x8", "--option=npu.cores=2", "--timing-only"]
    subprocess.check_output([COMMAND, "run", DIGITS, *flags, "--stats", stats])
    expected = json.loads(stats.read_text())
    model = tenon.compile(DIGITS, "npu", shapes=ONE_IMAGE, target_options={"npu.cores": 2})
    for found in model.simulate(), model.stats([normal(1, 1, 8, 8)]):
        for key in "cycles", "macs", "dram_bytes", "kernels", "layers":
            assert found[key] == expected[key]
    with pytest.raises(tenon.Error, match="counts cycles"):
        tenon.compile(DIGITS, "cpu").simulate()


def test_an_output_stays_on_its_device(target):
    grow = model_of(
        "g (float[N,4] past, float[1,4] x) => (float[M,4] all) { all = Concat<axis=0>(past, x) }"
    )
    model = tenon.compile(grow, target, shapes={"past": ((1, 8), 4)})
    rows = normal(4, 4)
    state = rows[:1]
    for row in rows[1:]:
        (state,) = model.run([state, row[None]], keep=["all"])
        assert isinstance(state, tenon.DeviceTensor)
    np.testing.assert_array_equal(state.numpy(), rows)


def test_a_run_releases_the_gil():
    product = model_of("g (float[512,512] x) => (float[512,512] y) { y = MatMul(x, x) }")
    model, x = tenon.compile(product, "npu"), normal(512, 512)
    # Now a thread keeps the GIL until it gives it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        events = []
        thread = threading.Thread(target=lambda: events.append(model(x)))
        thread.start()
        had_ended = bool(events)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert not had_ended


def test_threads_share_a_model():
    model = tenon.compile(SUM, "cpu")
    pairs = [(normal(2, 3), normal(3)) for _ in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for (x, y), (total, _) in zip(pairs, pool.map(model.run, pairs), strict=True):
            np.testing.assert_array_equal(total, x + y)


def test_a_model_is_not_compiled_from_a_file_that_changed(tmp_path):
    file = tmp_path / "model.onnx"
    file.write_bytes(model_of("g (float[N] x) => (y) { y = Neg(x) }").SerializeToString())
    model = tenon.compile(file, "cpu")
    assert model([1, 2]).tolist() == [-1, -2]
    file.write_bytes(model_of("g (float[N] x) => (y) { y = Exp(x) }").SerializeToString())
    assert model([3, 4]).tolist() == [-3, -4]
    with pytest.raises(tenon.Error, match="onnx' was changed or removed"):
        model([1, 2, 3])
    with pytest.raises(tenon.Error, match="onnx' was changed or removed"):
        model.save(tmp_path / "model.tnn")


def test_lists_take_the_inputs_type_and_none_is_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = model_of("g (uint8[N] x) => (y) { y = Add(x, x) }")
    model = tenon.compile(source, "cpu", dump_ir=None, precision=None)
    assert model([3, 4]).tolist() == [6, 8]
    assert model([]).shape == (0,)
    assert not list(tmp_path.iterdir())
    with pytest.raises(tenon.Error, match="must be an array of uint8"):
        model([-1])
    with pytest.raises(TypeError, match="a list of output names"):
        model.run([[1]], keep="y")
