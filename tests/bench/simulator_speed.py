"""Times the simulation of a model on `npu`, with the checker, beside ONNX Runtime's inference.

Compilation is left out. The two take turns, so that a change in the machine's load reaches both.
"""

import argparse
import statistics
import sys
from pathlib import Path

from tests.bench.timing import time_reference
from tests.models.runners import TenonError, run_statistics
from tests.models.zoo import CASES, Case

ROW = "{:>8}{:>15}{:>12}{:>8}{:>14}{:>8}"


def compare(tenon: Path, case: Case, threads: int, rounds: int) -> None:
    """Prints one row of the table."""
    options = ["--target", "npu", "--no-fallback", "--threads", str(threads)]
    theirs, with_values, timing_only = [], [], []
    for _ in range(rounds):
        with_values.append(run_statistics(tenon, case, *options)["run_ms"])
        theirs += time_reference(case, threads)
        timing_only.append(run_statistics(tenon, case, *options, "--timing-only")["run_ms"])
    reference = statistics.median(theirs)
    cells = [threads, f"{reference:.0f}"]
    for median in map(statistics.median, (with_values, timing_only)):
        cells += [f"{median:.0f}", f"{median / reference:.1f}"]
    print(ROW.format(*cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", choices=CASES, default="resnet50")
    parser.add_argument("--threads", action="append", type=int, help="by default, 1 and 2")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("Times are medians in ms. Each ratio is over ONNX Runtime's.")
    print(ROW.format("threads", "ONNX Runtime", "values", "ratio", "timing only", "ratio"))
    try:
        for threads in args.threads or (1, 2):
            compare(args.tenon, CASES[args.case], threads, args.rounds)
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")


if __name__ == "__main__":
    main()
