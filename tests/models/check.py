"""Checks that real models give ONNX Runtime's results on the CPU and on the NPU simulator."""

import argparse
import sys
from pathlib import Path

from tests.models.runners import (
    QUANTIZED_TOLERANCE,
    TOLERANCE,
    Outputs,
    TenonError,
    open_reference,
    relative_error,
    run_tenon,
)
from tests.models.zoo import CASES, CORE_CASES, Case


def check(tenon: Path, case: Case, target: str, expected: Outputs) -> bool:
    print(f"{case.name:<17}{target:<5}", end="", flush=True)
    options = ["--target", target, *(["--no-fallback"] if case.needs_no_fallback else [])]
    try:
        outputs, stats = run_tenon(tenon, case, *options)
    except TenonError as failure:
        print(f"FAILED  {failure}")
        return False
    error = relative_error(outputs, expected)
    facts = [
        f"error {error:.1e}",
        f"{stats['kernels']} kernels",
        f"{stats['fallback_ops']} ops fell back",
        f"compiled in {stats['compile_s']:.1f} s",
        f"{stats['cycles']:,} cycles" if "cycles" in stats else f"{stats['run_ms']:.1f} ms",
    ]
    passed = error <= (QUANTIZED_TOLERANCE if case.is_quantized else TOLERANCE)
    print(f"{'ok' if passed else 'FAILED':<8}{', '.join(facts)}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", action="append", choices=CASES, help="by default, all")
    parser.add_argument("--target", action="append", help="by default cpu, and npu for some")
    args = parser.parse_args()

    results = []
    for case in (CASES[name] for name in args.case or CASES):
        expected = open_reference(case).run(None, case.inputs)
        targets = ("cpu", "npu") if case.name in CORE_CASES else ("cpu",)
        for target in args.target or targets:
            results.append(check(args.tenon, case, target, expected))
    print(f"{sum(results)} of {len(results)} runs match ONNX Runtime")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
