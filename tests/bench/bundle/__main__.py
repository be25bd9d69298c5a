"""Times Tenon on this machine's GPUs, beside PyTorch if that is installed.

Each time is from float32 inputs in host memory to the output there. Tenon's outputs are checked.
"""

import argparse
import importlib.util
import math
import statistics
import sys
import time
from array import array
from collections.abc import Callable
from pathlib import Path

from .cases import Case, make_input, read_cases
from .runtime import Call, Runtime, TenonError

BUNDLE = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-3
WARM_UP_RUNS = 2
ROW = "{:<14}{:<14}{:>12}{:>10}"

Inputs = list["array[float]"]


def median_ms(call: Callable[[], object], runs: int) -> str:
    samples = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        call()
        samples.append((time.perf_counter() - start) * 1000)
    return f"{statistics.median(samples[WARM_UP_RUNS:]):.3f}"


def time_tenon(runtime: Runtime, case: Case, inputs: Inputs, target: str, runs: int) -> bool:
    """Prints a row, and returns whether the output was right."""
    output = array("f", [math.nan]) * math.prod(case.output)
    try:
        model = runtime.load(BUNDLE / f"{case.name}.tnn", f"--target={target}")
        tensors = list(map(runtime.wrap, inputs, case.inputs))
        median = median_ms(Call(runtime, model, tensors, [runtime.wrap(output, case.output)]), runs)
    except TenonError as failure:
        print(f"{case.name:<14}{target:<14}failed: {failure}", flush=True)
        return False
    error = case.error_of(output)
    verdict = "" if error <= TOLERANCE else "  WRONG"
    print(ROW.format(case.name, target, median, f"{error:.1e}") + verdict, flush=True)
    return error <= TOLERANCE


def time_torch(case: Case, inputs: Inputs, runs: int) -> None:
    import torch

    from .networks import build

    device = "cuda" if torch.cuda.is_available() else "cpu"
    # Tenon multiplies in float32 too.
    torch.backends.cudnn.allow_tf32 = False
    network = build(case.name).to(device)
    tensors = [torch.tensor(values).reshape(case.inputs[i]) for i, values in enumerate(inputs)]
    with torch.inference_mode():
        median = median_ms(lambda: network(*(x.to(device) for x in tensors)).cpu(), runs)
    print(ROW.format(case.name, f"PyTorch {device}", median, ""), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target",
        action="append",
        choices=("vulkan", "opencl"),
        help="by default, each that has a device",
    )
    parser.add_argument("--runs", type=int, default=20)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")

    runtime = Runtime(BUNDLE / "lib" / "libtenon.so")
    devices = runtime.targets()
    targets = args.target or [name for name in ("vulkan", "opencl") if f"{name}:0" in devices]
    if not targets:
        sys.exit("There is no Vulkan or OpenCL device here; --target says why.")
    for name, description in devices.items():
        print(f"{name:<14}{description}")
    has_torch = importlib.util.find_spec("torch") is not None
    print("" if has_torch else "PyTorch is not installed.\n")

    print(ROW.format("model", "on", "median ms", "error"))
    results = []
    for case in read_cases(BUNDLE / "cases.json"):
        inputs = [make_input(shape, number) for number, shape in enumerate(case.inputs)]
        results += [time_tenon(runtime, case, inputs, target, args.runs) for target in targets]
        if has_torch:
            time_torch(case, inputs, args.runs)
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
