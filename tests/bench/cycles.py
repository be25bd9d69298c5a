"""Measures simulated cycles against the roofline, and the compiler's predictions against both.

Nothing here depends on the host's speed or load.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.models.runners import TenonError, run_statistics
from tests.models.zoo import CASES, Case, product

SIZE = 4096
ROW = "{:<19}{:<12}{:>14}{:>14}{:>7}{:>7}{:>9}{:>8}{:>7}"
LAYER_ROW = "    {:>12}{:>12}  {:<10}{}"


def square_product(name: str, dtype: type[np.generic]) -> Case:
    ones = np.ones((SIZE, SIZE), dtype)
    return product(name, ones, ones)


@dataclass(frozen=True)
class Workload:
    case: Case
    chip: str
    goal: float
    """The most cycles that it should take, over its roofline."""
    options: tuple[str, ...] = ("--no-fallback",)


FP16 = ("--no-fallback", "--precision", "fp16")
DATACENTER = ("--target", "npu:datacenter", "--timing-only", *FP16)
TARGETS = {"npu": DATACENTER, "cpu": ("--target", "cpu")}
"""The options with which fusion and scheduling are measured."""

WORKLOADS = {
    workload.case.name: workload
    for workload in (
        Workload(square_product("matmul-fp16", np.float16), "datacenter", 1.1),
        Workload(square_product("matmul-int8", np.int8), "systolic", 1.1),
        Workload(CASES["resnet50-qdq"], "systolic", 1.4),
        Workload(CASES["bert-batch8"], "datacenter", 1.7, FP16),
        Workload(CASES["resnet50-batch8"], "datacenter", 2, FP16),
        # This chip has no floats, so the host quantizes the input and dequantizes the output.
        Workload(CASES["mobilenet-v2-int8"], "micro", 6, options=()),
    )
}


def verdict(is_met: bool, goal: object) -> str:
    return f"the goal of {goal} is {'met' if is_met else 'missed'}"


def percentiles(errors: list[float]) -> list[str]:
    return [f"{error:.1%}" for error in np.percentile(errors, [50, 90])]


def measure(tenon: Path, workload: Workload, shows_layers: bool) -> list[float]:
    """Prints one row of the table, and returns the error of each kernel's prediction."""
    options = ["--target", f"npu:{workload.chip}", "--timing-only", *workload.options]
    stats = run_statistics(tenon, workload.case, *options)
    layers = [layer for layer in stats["layers"] if "predicted_cycles" in layer]
    errors = [abs(layer["predicted_cycles"] / layer["cycles"] - 1) for layer in layers]
    cycles, roofline = stats["cycles"], stats["roofline_cycles"]
    cells = [f"{cycles:,}", f"{roofline:,}", f"{cycles / roofline:.2f}", workload.goal, len(layers)]
    print(ROW.format(workload.case.name, workload.chip, *cells, *percentiles(errors)), flush=True)
    for layer in layers if shows_layers else ():
        cells = [f"{layer['cycles']:,}", f"{layer['predicted_cycles']:,}", layer["limited_by"]]
        print(LAYER_ROW.format(*cells, ", ".join(node["op"] for node in layer["nodes"])))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", action="append", choices=WORKLOADS, help="by default, all")
    parser.add_argument(
        "--layers", action="store_true", help="list each kernel's cycles, prediction and limit"
    )
    args = parser.parse_args()

    print("The last two columns are the error of the cycles that were predicted for each kernel.")
    headings = ["cycles", "roofline", "ratio", "goal", "kernels", "median", "90th"]
    print(ROW.format("model", "chip", *headings), flush=True)
    errors = []
    try:
        for name in args.case or WORKLOADS:
            errors += measure(args.tenon, WORKLOADS[name], args.layers)
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")
    print(ROW.format("all", *[""] * 5, len(errors), *percentiles(errors)))


if __name__ == "__main__":
    main()
