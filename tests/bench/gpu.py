"""Times the GPU targets beside CLBlast and IREE, on the same devices.

Each time is from inputs in host memory to outputs there. Every output is checked.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import pyopencl
from numpy.typing import NDArray

from tests.bench.timing import WARM_UP_RUNS
from tests.models.runners import (
    TOLERANCE,
    TenonError,
    call_tenon,
    open_reference,
    relative_error,
    run_tenon,
)
from tests.models.zoo import CASES, Case

MATMUL = CASES["matmul-1024"]
SIZE = len(MATMUL.inputs["a"])
ROW = "{:<12}{:<10}{:<10}{:>12}{:>10}"
IREE_TOOLS = Path(sys.executable).parent
IREE_OPTIONS = (
    "--iree-hal-target-device=vulkan",
    "--iree-opt-level=O3",
    "--iree-global-opt-use-im2col-for-convs",
)

Floats = NDArray[np.float32]
Timing = tuple[list[float], Floats]
"""Milliseconds for each run, and the output."""


def device_of(tenon: Path, target: str) -> str:
    listing = subprocess.run([tenon, "targets", "--json"], check=True, capture_output=True).stdout
    found = next(each for each in json.loads(listing) if each["plugin"]["name"] == target)
    if not found["available"]:
        sys.exit(f"{target} is unavailable: {found['reason']}")
    print(f"\nOn {found['summary']} ({found['kind']}):")
    return str(found["summary"])


def time_tenon(tenon: Path, case: Case, target: str, runs: int) -> Timing:
    options = ["--target", target, "--no-fallback"]
    (output,), _ = run_tenon(tenon, case, *options)
    report = call_tenon(tenon, "bench", case, "--json", "--runs", str(runs), *options)
    return json.loads(report)["samples_ms"], output


def time_clblast(name: str, runs: int) -> Timing:
    devices = [device for platform in pyopencl.get_platforms() for device in platform.get_devices()]
    context = pyopencl.Context([next(device for device in devices if device.name == name)])
    queue = pyopencl.CommandQueue(context)
    result = np.empty((SIZE, SIZE), np.float32)
    a, b, c = (
        pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, result.nbytes) for _ in "abc"
    )

    row_major, untransposed, size = 101, 111, ctypes.c_size_t(SIZE)
    left, right, product = (
        (ctypes.c_void_p(buffer.int_ptr), ctypes.c_size_t(0), size) for buffer in (a, b, c)
    )
    arguments = [row_major, untransposed, untransposed, size, size, size, ctypes.c_float(1)]
    arguments += [*left, *right, ctypes.c_float(0), *product]
    arguments += [ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None]
    multiply = ctypes.CDLL("libclblast.so.1").CLBlastSgemm

    samples = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        for buffer, factor in zip((a, b), MATMUL.inputs.values(), strict=True):
            pyopencl.enqueue_copy(queue, buffer, factor, is_blocking=False)
        if status := multiply(*arguments):
            sys.exit(f"CLBlast failed with status {status}")
        pyopencl.enqueue_copy(queue, result, c)
        samples.append((time.perf_counter() - start) * 1000)
    return samples[WARM_UP_RUNS:], result


def time_iree(case: Case, runs: int) -> Timing:
    """The run that gives the output is not timed. IREE's own benchmark leaves out the copies."""
    with tempfile.TemporaryDirectory() as scratch:

        def call(tool: str, *arguments: str | Path) -> bytes:
            command = [IREE_TOOLS / tool, *arguments]
            return subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.PIPE).stdout

        (tensor,) = case.inputs.values()
        np.save(Path(scratch) / "input.npy", tensor)
        function = onnx.load(case.model(), load_external_data=False).graph.name
        call("iree-import-onnx", case.model(), "-o", "model.mlir")
        call("iree-compile", "model.mlir", *IREE_OPTIONS, "-o", "model.vmfb")
        run = [
            "--device=vulkan",
            "--module=model.vmfb",
            f"--function={function}",
            "--input=@input.npy",
        ]
        call("iree-run-module", *run, "--output=@output.npy")
        options = ["--benchmark_format=json", f"--benchmark_repetitions={runs}", "--time_unit=ms"]
        entries = json.loads(call("iree-benchmark-module", *run, *options))["benchmarks"]
        samples = [entry["real_time"] for entry in entries if entry["run_type"] == "iteration"]
        return samples, np.load(Path(scratch) / "output.npy")


def report(case: Case, target: str, timings: dict[str, Timing]) -> bool:
    """Returns whether Tenon's output was right."""
    expected = open_reference(case).run(None, case.inputs)
    errors = {name: relative_error([output], expected) for name, (_, output) in timings.items()}
    print(ROW.format("model", "target", "program", "median ms", "error"))
    for name, (samples, _) in timings.items():
        cells = f"{statistics.median(samples):.1f}", f"{errors[name]:.1e}"
        print(ROW.format(case.name, target, name, *cells), flush=True)
    return errors["Tenon"] <= TOLERANCE


def compare(tenon: Path, target: str, runs: int | None) -> bool:
    device = device_of(tenon, target)
    if target == "opencl":
        case, runs = MATMUL, runs or 20
        baseline = {"CLBlast": time_clblast(device, runs)}
    else:
        case, runs = CASES["resnet50"], runs or 3
        baseline = {"IREE": time_iree(case, runs)}
    return report(case, target, {"Tenon": time_tenon(tenon, case, target, runs), **baseline})


def main() -> None:
    targets = ("opencl", "vulkan")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--target", action="append", choices=targets, help="by default, both")
    parser.add_argument("--runs", type=int, help="by default, 20 of the matmul and 3 of ResNet-50")
    args = parser.parse_args()
    try:
        results = [compare(args.tenon, target, args.runs) for target in args.target or targets]
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")
    if not all(results):
        sys.exit(f"Tenon's outputs differ from ONNX Runtime's by more than {TOLERANCE:g}.")


if __name__ == "__main__":
    main()
