"""Times MiniLM compiled for a range of lengths, beside MiniLM compiled for just the one it gets.

The two take turns, so that a change in the machine's load or clock reaches both.
"""

import argparse
import dataclasses
import statistics
import sys
from pathlib import Path

from tests.bench.timing import describe, time_tenon
from tests.models.runners import TOLERANCE, TenonError, relative_error, run_tenon
from tests.models.zoo import CASES, sentence_inputs

ROW = "{:>7}{:>8}{:>26}{:>26}{:>8}{:>10}"


def compare(tenon: Path, length: int, bound: int, threads: int, rounds: int) -> bool:
    """Prints one row of the table, and returns whether the two gave the same outputs."""
    case = dataclasses.replace(CASES["minilm-128"], inputs=sentence_inputs(length))
    static = ["--target", "cpu", "--threads", str(threads)]
    bounded = [*static, "--shape", f"input_ids=1x1..{bound}"]
    error = relative_error(run_tenon(tenon, case, *bounded)[0], run_tenon(tenon, case, *static)[0])

    static_times, bounded_times, ratios = [], [], []
    for _ in range(rounds):
        fixed, ranged = time_tenon(tenon, case, static), time_tenon(tenon, case, bounded)
        static_times += fixed
        bounded_times += ranged
        ratios.append(statistics.median(ranged) / statistics.median(fixed))
    ratio = statistics.median(ratios)
    cells = [describe(bounded_times), describe(static_times), f"{ratio:.2f}", f"{error:.1e}"]
    print(ROW.format(length, bound, *cells), flush=True)
    return error <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--length", action="append", type=int, help="by default, 16, 37, 100, 128")
    parser.add_argument("--bound", action="append", type=int, help="by default, 128 and 512")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("Times are medians in ms, with quartiles. The ratio is the median over the rounds.")
    print(ROW.format("length", "bound", "bounded", "static", "ratio", "error"), flush=True)
    try:
        results = [
            compare(args.tenon, length, bound, args.threads, args.rounds)
            for bound in args.bound or (128, 512)
            for length in args.length or (16, 37, 100, 128)
        ]
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")
    if not all(results):
        sys.exit(f"The bounded outputs differ from the static ones by more than {TOLERANCE:g}.")


if __name__ == "__main__":
    main()
