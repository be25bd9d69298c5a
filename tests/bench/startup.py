"""Times loading a model to its first result, and a warm call of one op, beside ONNX Runtime.

Both are called from Python, with the files in the page cache. Each load is in a new process, and
Tenon's includes opening its library, whereas ONNX Runtime's import is left out.
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from tests.bench.bundle.runtime import Call, Runtime
from tests.bench.scaling import Graph
from tests.models.runners import TOLERANCE, Outputs, open_reference, relative_error
from tests.models.zoo import CASES

CASE = CASES["resnet50"]
CLASSES = 1000
ROUNDS = 9
CALLS = 20_000
ROW = "{:<38}{:>10}{:>14}"


def compile_model(tenon: Path, model: Path, artifact: Path) -> Path:
    command = [str(tenon), "compile", str(model), "--target", "cpu", "-o", str(artifact)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return artifact


def start_tenon(library: Path, artifact: Path) -> tuple[float, Outputs]:
    (image,) = CASE.inputs.values()
    pixels, scores = array("f", image.tobytes()), array("f", [0] * CLASSES)
    start = time.perf_counter()
    runtime = Runtime(library)
    tensors = [runtime.wrap(pixels, image.shape)], [runtime.wrap(scores, (1, CLASSES))]
    Call(runtime, runtime.load(artifact), *tensors)()
    return time.perf_counter() - start, [np.array([scores], np.float32)]


def start_reference() -> tuple[float, Outputs]:
    start = time.perf_counter()
    outputs = open_reference(CASE).run(None, CASE.inputs)
    return time.perf_counter() - start, outputs


def compare_starts(library: Path, artifact: Path) -> bool:
    ours, theirs = [], []
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for _ in range(ROUNDS):
            ours.append(pool.submit(start_tenon, library, artifact).result())
            theirs.append(pool.submit(start_reference).result())
    medians = (statistics.median(seconds for seconds, _ in side) for side in (ours, theirs))
    print(ROW.format("ResNet-50, load to first result, ms", *(f"{s * 1e3:.1f}" for s in medians)))
    return relative_error(ours[0][1], theirs[0][1]) <= TOLERANCE


def microseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS * 1e6


def compare_calls(tenon: Path, library: Path, scratch: Path, size: int) -> bool:
    """ONNX Runtime gets the quicker of its two ways to run."""
    g, model = Graph(), scratch / "relu.onnx"
    g.save(model, {"x": [size]}, g.add("Relu", "x"))
    x, y = array("f", range(-size // 2, size // 2)), array("f", [0] * size)
    runtime = Runtime(library)
    loaded = runtime.load(compile_model(tenon, model, scratch / "relu.tnn"))
    call = Call(runtime, loaded, [runtime.wrap(x, [size])], [runtime.wrap(y, [size])])

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    feeds, result = {"x": np.array(x, np.float32)}, np.empty(size, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", feeds["x"])
    binding.bind_output("y0", "cpu", 0, np.float32, [size], result.ctypes.data)
    ways = call, lambda: session.run(None, feeds), lambda: session.run_with_iobinding(binding)
    rounds = [[microseconds(way) for way in ways] for _ in range(ROUNDS)]
    ours, *theirs = np.median(rounds, axis=0)
    print(
        ROW.format(f"Relu of {size:,} floats, warm call, µs", f"{ours:.2f}", f"{min(theirs):.2f}")
    )
    return list(y) == list(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    tenon = parser.parse_args().tenon
    library = tenon.resolve().parents[1] / "lib" / "libtenon.so"

    print(ROW.format(f"Medians of {ROUNDS} rounds", "Tenon", "ONNX Runtime"))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        results = [
            compare_starts(library, compile_model(tenon, CASE.model(), scratch / "model.tnn"))
        ]
        results += [compare_calls(tenon, library, scratch, size) for size in (16, 4096)]
    if not all(results):
        sys.exit("Tenon's outputs differ from ONNX Runtime's.")


if __name__ == "__main__":
    main()
