"""Checks that real models give ONNX Runtime's results on the CPU and on the NPU simulator."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from tests.models import guide, layers
from tests.models.runners import (
    QUANTIZED_TOLERANCE,
    TOLERANCE,
    TenonError,
    open_reference,
    relative_error,
    run_tenon,
)
from tests.models.zoo import CASES, CORE_CASES, Case

TOLERANCES = {"fp32": TOLERANCE, "fp16": 2e-2, "bf16": 1e-1}
"""By precision, against ONNX Runtime's fp32."""
LARGEST_SHARE = 1e-4
"""How many of a layer's integers may be one step from ONNX Runtime's, given equal inputs."""


@dataclass(frozen=True)
class Run:
    case: Case
    target: str = "cpu"
    precision: str = "fp32"
    fallbacks: int = 0
    """How many nodes may go to the CPU."""

    def options(self) -> list[str]:
        options = ["--target", self.target, "--precision", self.precision]
        return options if self.fallbacks else [*options, "--no-fallback"]


def default_runs() -> Iterator[Run]:
    yield from map(Run, CASES.values())
    yield from (Run(CASES[name], "npu") for name in CORE_CASES)
    floats = ("resnet50", "mobilenet-v2", "bert", "gpt2")
    for name, target, precision in product(floats, ("cpu", "npu"), ("fp16", "bf16")):
        yield Run(CASES[name], target, precision)
    yield from (Run(CASES[name], "npu:systolic") for name in ("resnet50-qdq", "resnet50-qop"))
    # The conversions of its float input and output.
    yield Run(CASES["mobilenet-v2-int8"], "npu:micro", fallbacks=2)
    yield from (Run(CASES[name], "opencl") for name in floats)
    # lavapipe cannot bind GPT-2's embedding, which two nodes read.
    yield from (Run(CASES[name], "vulkan", fallbacks=2 * (name == "gpt2")) for name in floats)
    yield from (Run(CASES["mobilenet-v2"], target, "fp16") for target in ("opencl", "vulkan"))


def check_outputs(tenon: Path, run: Run) -> tuple[bool, list[str]]:
    outputs, stats = run_tenon(tenon, run.case, *run.options())
    error = relative_error(outputs, open_reference(run.case).run(None, run.case.inputs))
    facts = [
        f"error {error:.1e}",
        f"{stats['kernels']} kernels",
        f"{stats['fallback_ops']} ops fell back",
        f"compiled in {stats['compile_s']:.1f} s",
        f"{stats['cycles']:,} cycles" if "cycles" in stats else f"{stats['run_ms']:.1f} ms",
    ]
    tolerance = QUANTIZED_TOLERANCE if run.case.is_quantized else TOLERANCES[run.precision]
    return error <= tolerance and stats["fallback_ops"] <= run.fallbacks, facts


def check_layers(tenon: Path, run: Run) -> tuple[bool, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        case = layers.cut(run.case, Path(scratch))
        outputs, _ = run_tenon(tenon, case, *run.options())
        expected = open_reference(case).run(None, case.inputs)
    steps, share = layers.steps_apart(outputs, expected)
    error = relative_error(outputs[:1], expected[:1])
    passed = steps <= 1 and share <= LARGEST_SHARE and error <= TOLERANCE
    return passed, [f"at most {share:.1e} of a layer differs, by {steps}"]


def check(tenon: Path, run: Run) -> bool:
    print(f"{run.case.name:<19}{run.target:<14}{run.precision:<6}", end="", flush=True)
    checks = (check_outputs, check_layers) if run.case.is_quantized else (check_outputs,)
    try:
        results = [each(tenon, run) for each in checks]
    except TenonError as failure:
        print(f"FAILED  {failure}")
        return False
    passed = all(passed for passed, _ in results)
    facts = ", ".join(fact for _, facts in results for fact in facts)
    print(f"{'ok' if passed else 'FAILED':<8}{facts}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", action="append", choices=[*CASES, "guide"], help="only these")
    parser.add_argument("--target", action="append", help="only the runs on these")
    parser.add_argument("--precision", action="append", choices=TOLERANCES, help="likewise")
    args = parser.parse_args()

    def is_chosen(name: str, target: str, precision: str) -> bool:
        choices = (name, args.case), (target, args.target), (precision, args.precision)
        return all(not chosen or value in chosen for value, chosen in choices)

    results = [
        check(args.tenon, run)
        for run in default_runs()
        if is_chosen(run.case.name, run.target, run.precision)
    ]
    if is_chosen("guide", "npu:micro", "fp32"):
        results.append(guide.check(args.tenon))
    if not results:
        parser.error("no run has that case, target and precision")
    print(f"{sum(results)} of {len(results)} runs match ONNX Runtime")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
