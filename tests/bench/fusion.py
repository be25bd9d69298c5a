"""Measures what each level of fusion gains: in simulated cycles, and in time on the CPU.

On the CPU the levels take turns, so that a change in the machine's load or clock reaches all.
"""

import argparse
import itertools
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.bench.cycles import DATACENTER, verdict
from tests.bench.timing import describe, time_tenon
from tests.models.runners import TenonError, run_statistics
from tests.models.zoo import CASES, Case

LEVELS = ("none", "loop", "stitch", "all")
ROW = "{:<14}{:<8}{:>9}{:>13}{:>7}{:>26}{:>7}"


@dataclass(frozen=True)
class Goal:
    """The least gains in simulated cycles."""

    all_over_none: float
    stitch_over_loop: float | None = None


GOALS = {
    "bert": Goal(1.8, stitch_over_loop=1.05),
    "resnet50": Goal(1.5),
    "mobilenet-v2": Goal(1.8, stitch_over_loop=1.05),
    "dlrm": Goal(5),
}


def time_levels(tenon: Path, case: Case, threads: int, rounds: int) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {level: [] for level in LEVELS}
    for _, level in itertools.product(range(rounds), LEVELS):
        options = ["--target", "cpu", "--threads", str(threads), "--fusion", level]
        samples[level] += time_tenon(tenon, case, options)
    return samples


def measure(tenon: Path, case: Case, threads: int, rounds: int) -> dict[str, int]:
    """Prints a row for each level, and returns their cycles."""
    samples = time_levels(tenon, case, threads, rounds)
    cycles = {}
    for level in LEVELS:
        stats = run_statistics(tenon, case, *DATACENTER, "--fusion", level)
        cycles[level] = stats["cycles"]
        simulated = [f"{cycles[level]:,}", f"{cycles['none'] / cycles[level]:.2f}"]
        timed = ["", ""]
        if rounds:
            gain = statistics.median(samples["none"]) / statistics.median(samples[level])
            timed = [describe(samples[level]), f"{gain:.2f}"]
        print(ROW.format(case.name, level, stats["kernels"], *simulated, *timed), flush=True)
    return cycles


def print_goals(name: str, cycles: dict[str, int]) -> None:
    goals = {
        ("none", "all"): GOALS[name].all_over_none,
        ("loop", "stitch"): GOALS[name].stitch_over_loop,
    }
    for (before, after), goal in goals.items():
        if goal:
            gain = cycles[before] / cycles[after]
            print(f"{name}: {after} gains {gain:.2f} over {before}; {verdict(gain >= goal, goal)}")
    for before, after in itertools.pairwise(LEVELS):
        if cycles[after] > cycles[before]:
            print(f"{name}: {after} is slower than {before}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", action="append", choices=GOALS, help="by default, all")
    parser.add_argument("--threads", type=int, default=1, help="on the CPU")
    parser.add_argument("--rounds", type=int, default=3, help="turns on the CPU; 0 only simulates")
    args = parser.parse_args()
    if args.rounds < 0:
        parser.error("--rounds must not be negative")

    print("Cycles are on npu:datacenter in fp16. CPU times are fp32 medians in ms, with quartiles.")
    print(ROW.format("model", "fusion", "launches", "cycles", "gain", "CPU", "gain"), flush=True)
    try:
        results = {
            name: measure(args.tenon, CASES[name], args.threads, args.rounds)
            for name in args.case or GOALS
        }
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")
    print()
    for name, cycles in results.items():
        print_goals(name, cycles)


if __name__ == "__main__":
    main()
