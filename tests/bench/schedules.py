"""Holds the scheduler's choices to exhaustive searches, and its time to ONNX Runtime's inference.

Groups are compared by their predicted times, and whole models by their simulated cycles.
"""

import argparse
import functools
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.bench import scheduling_time
from tests.bench.cycles import TARGETS, verdict
from tests.models.runners import TenonError, run_statistics
from tests.models.zoo import CASES

MODELS = ("bert", "resnet50", "mobilenet-v2", "dlrm", "vit")
PARTS = ("orders", "tiles", "time")

MOST_OVER_BEST_ORDER = 1.05
MOST_OVER_BEST_TILES = 1.1
LEAST_SHARE_NEAR_BEST_TILES = 0.9

ROW = "{:<14}{:>7}{:>8}{:>8}{:>8}{:>8}{:>14}{:>14}{:>8}"

Group = dict[str, Any]


@dataclass(frozen=True)
class Schedules:
    """What one way of scheduling gave a model."""

    groups: dict[str, Group]
    """The distinct ones, by their signatures."""
    cycles: int | None
    """Of the whole model, on a simulator."""


@functools.cache
def schedule(tenon: Path, model: str, target: str, *options: str) -> Schedules:
    with tempfile.TemporaryDirectory() as dump:
        stats = run_statistics(tenon, CASES[model], *TARGETS[target], "--dump-ir", dump, *options)
        kernels = json.loads((Path(dump) / "schedules.json").read_text())
    chains = [chain for kernel in kernels for chain in kernel["chains"]]
    groups = {group["signature"]: group for chain in chains for group in chain["groups"]}
    return Schedules(groups, stats.get("cycles"))


def describe_group(group: Group) -> str:
    return "order {order}, lanes {lanes}, tiles {tiles}: {nanoseconds:.0f} ns".format(**group)


@dataclass(frozen=True)
class Comparison:
    """Sets two ways of scheduling side by side, for the groups that both give."""

    tenon: Path
    target: str
    models: list[str]
    lists_groups: bool

    def run(self, ours: list[str], theirs: list[str], limit: float) -> list[float]:
        """Prints a table, and returns our predicted time over theirs for each distinct group."""
        headings = ["groups", "mean", "least", "most", f"<={limit}", "cycles", "against", "ratio"]
        print(ROW.format("model", *headings), flush=True)
        overall: dict[str, float] = {}
        for model in self.models:
            one = schedule(self.tenon, model, self.target, *ours)
            other = schedule(self.tenon, model, self.target, *theirs)
            ratios = {
                signature: group["nanoseconds"] / other.groups[signature]["nanoseconds"]
                for signature, group in one.groups.items()
                if signature in other.groups
            }
            overall |= ratios
            cycles = ["", "", ""]
            if one.cycles and other.cycles:
                cycles = [
                    f"{one.cycles:,}",
                    f"{other.cycles:,}",
                    f"{one.cycles / other.cycles:.3f}",
                ]
            print(ROW.format(model, *summarize([*ratios.values()], limit), *cycles), flush=True)
            if unmatched := len(one.groups) - len(ratios):
                print(f"    {unmatched} more groups have no counterpart, as fusion chose otherwise")
            for signature, ratio in ratios.items():
                if self.lists_groups and ratio > limit:
                    print_difference(one.groups[signature], other.groups[signature])
        print(ROW.format("all", *summarize([*overall.values()], limit), "", "", ""))
        return [*overall.values()]


def print_difference(one: Group, other: Group) -> None:
    print(f"    {one['kind']} of {one['nodes'][0]}, with extents {one['extents']}")
    print(f"      {describe_group(one)}\n      {describe_group(other)}")


def share_within(ratios: list[float], limit: float) -> float:
    return sum(ratio <= limit for ratio in ratios) / len(ratios)


def summarize(ratios: list[float], limit: float) -> list[str]:
    figures = [statistics.geometric_mean(ratios), min(ratios), max(ratios)]
    cells = [f"{figure:.3f}" for figure in figures]
    return [str(len(ratios)), *cells, f"{share_within(ratios, limit):.0%}"]


def compare_orders(comparison: Comparison) -> None:
    print(f"\nOn {comparison.target}, the influenced schedule over the best legal order:")
    worst = max(comparison.run([], ["--search", "orders"], MOST_OVER_BEST_ORDER))
    print(
        f"The worst is {worst:.3f}; {verdict(worst <= MOST_OVER_BEST_ORDER, MOST_OVER_BEST_ORDER)}"
    )
    print(f"\nOn {comparison.target}, --no-influence over the influenced schedule:")
    comparison.run(["--no-influence"], [], MOST_OVER_BEST_ORDER)


def compare_tiles(comparison: Comparison) -> None:
    print(f"\nOn {comparison.target}, the quick search's tiles over the exhaustive search's:")
    ratios = comparison.run([], ["--search", "tiles"], MOST_OVER_BEST_TILES)
    share, goal = share_within(ratios, MOST_OVER_BEST_TILES), LEAST_SHARE_NEAR_BEST_TILES
    print(f"{share:.0%} are within {MOST_OVER_BEST_TILES}; {verdict(share >= goal, f'{goal:.0%}')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all")
    parser.add_argument("--target", action="append", choices=TARGETS, help="by default, both")
    parser.add_argument("--case", action="append", choices=CASES, help=f"by default, {MODELS}")
    parser.add_argument("--groups", action="store_true", help="list the groups beyond a limit")
    args = parser.parse_args()
    parts, targets = args.part or PARTS, args.target or [*TARGETS]

    print("Ratios are of the times predicted for distinct groups, and each mean is geometric.")
    try:
        for target in targets:
            comparison = Comparison(args.tenon, target, args.case or [*MODELS], args.groups)
            if "orders" in parts:
                compare_orders(comparison)
            if "tiles" in parts:
                compare_tiles(comparison)
        if "time" in parts:
            scheduling_time.compare_with_inference(args.tenon, targets, args.case)
            scheduling_time.measure_growth(args.tenon, targets)
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")


if __name__ == "__main__":
    main()
