"""Times Tenon's CPU target beside ONNX Runtime, on the same models, inputs and threads.

The two take turns, so that a change in the machine's load or clock reaches both.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

from tests.models.runners import (
    TOLERANCE,
    TenonError,
    call_tenon,
    open_reference,
    relative_error,
    run_tenon,
)
from tests.models.zoo import CASES, CORE_CASES, Case

RUNS_PER_ROUND = 20
WARM_UP_RUNS = 2
"""As many as `tenon bench` makes."""

ROW = "{:<17}{:>8}{:>26}{:>26}{:>8}{:>10}"


def time_tenon(tenon: Path, case: Case, options: list[str]) -> list[float]:
    report = call_tenon(tenon, "bench", case, "--json", "--runs", str(RUNS_PER_ROUND), *options)
    return list(json.loads(report)["samples_ms"])


def time_reference(case: Case, threads: int) -> list[float]:
    # The session ends with the round, or its spinning threads would slow Tenon's turn.
    session = open_reference(case, threads)
    samples = []
    for _ in range(WARM_UP_RUNS + RUNS_PER_ROUND):
        start = time.perf_counter()
        session.run(None, case.inputs)
        samples.append((time.perf_counter() - start) * 1000)
    return samples[WARM_UP_RUNS:]


def describe(samples: list[float]) -> str:
    low, median, high = statistics.quantiles(samples, n=4)
    return f"{median:.2f} ({low:.2f}-{high:.2f})"


def compare(tenon: Path, case: Case, threads: int, rounds: int) -> bool:
    """Prints one row of the table, and returns whether Tenon's outputs were right."""
    options = ["--target", "cpu", "--threads", str(threads)]
    outputs, _ = run_tenon(tenon, case, *options)
    error = relative_error(outputs, open_reference(case).run(None, case.inputs))

    ours, theirs = [], []
    for _ in range(rounds):
        ours += time_tenon(tenon, case, options)
        theirs += time_reference(case, threads)
    ratio = statistics.median(ours) / statistics.median(theirs)
    cells = [case.name, threads, describe(ours), describe(theirs), f"{ratio:.2f}", f"{error:.1e}"]
    print(ROW.format(*cells), flush=True)
    return error <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", action="append", choices=CASES, help=f"by default, {CORE_CASES}")
    parser.add_argument("--threads", action="append", type=int, help="by default, 1 and 2")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("Times are medians in ms, with quartiles. The ratio is Tenon's time over ONNX Runtime's.")
    print(ROW.format("model", "threads", "Tenon", "ONNX Runtime", "ratio", "error"), flush=True)
    try:
        results = [
            compare(args.tenon, CASES[name], threads, args.rounds)
            for name in args.case or CORE_CASES
            for threads in args.threads or (1, 2)
        ]
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")
    if not all(results):
        sys.exit(f"Tenon's outputs differ from ONNX Runtime's by more than {TOLERANCE:g}.")


if __name__ == "__main__":
    main()
