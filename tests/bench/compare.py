"""Times Tenon's CPU target beside ONNX Runtime, OpenVINO and IREE.

They get the same models, inputs and threads, and take short turns, so that a change in the
machine's load or clock reaches all of them.
"""

import argparse
import statistics
import sys
import tempfile
import textwrap
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.bench.contenders import CONTENDERS, CommandError, Contender, OnnxRuntime, Tenon, call
from tests.bench.timing import describe
from tests.bench.worker import Worker
from tests.models.runners import QUANTIZED_TOLERANCE, TOLERANCE, open_reference, relative_error
from tests.models.zoo import CASES, Case

MODELS = ("resnet50", "mobilenet-v2", "bert", "gpt2", "vit", "dlrm")
KERNELS_SHOWN = 8
ROW = "{:<14}{:>26}{:>9}{:>9}{:>11}{:>10}{:>10}"
KERNEL_ROW = "{:>8}{:>10}{:>10}{:>9}  {}"


@dataclass
class Result:
    compile_seconds: float | None
    error: float
    samples: list[float] = field(default_factory=list)
    mebibytes: float = 0

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


class Peak:
    """One core's f32 multiply-accumulates in a millisecond: the most that any measurement gave."""

    def __init__(self, scratch: Path) -> None:
        self.program = scratch / "peak"
        self.rate = 0.0
        source = Path(__file__).with_name("peak.c")
        call("clang-22", "-O2", "-march=native", source, "-o", self.program)

    def measure(self) -> None:
        self.rate = max(self.rate, float(call(self.program)) * 1e6)


def compile_all(ours: Tenon, rivals: list[str]) -> dict[Contender, float | None]:
    compiled: dict[Contender, float | None] = {ours: ours.compile()}
    for name in rivals:
        rival = CONTENDERS[name](ours.tenon, ours.model, ours.scratch)
        try:
            compiled[rival] = rival.compile()
        except CommandError as error:
            print(f"\n{name} is left out for {ours.model}: {error}")
    return compiled


def race(
    case: Case, compiled: dict[Contender, float | None], peak: Peak, threads: int, rounds: int
) -> dict[str, Result]:
    expected = open_reference(case).run(None, case.inputs)
    results, workers = {}, {}
    with ExitStack() as stack:
        for contender, seconds in compiled.items():
            worker = stack.enter_context(Worker())
            try:
                outputs = worker.load(contender, case.inputs, threads)
            except RuntimeError as error:
                if isinstance(contender, Tenon):
                    raise
                print(f"\n{contender.name} is left out: {textwrap.shorten(str(error), 400)}")
                continue
            workers[contender.name] = worker
            results[contender.name] = Result(seconds, relative_error(outputs, expected))
        for _ in range(rounds):
            peak.measure()
            for name, worker in workers.items():
                results[name].samples += worker.take_turn()
        for name, worker in workers.items():
            results[name].mebibytes = worker.peak_mebibytes()
    return results


def print_results(results: dict[str, Result], least_milliseconds: float) -> None:
    print(ROW.format("", "ms", "ratio", "of peak", "compile s", "MiB", "error"))
    for name, result in results.items():
        ratio = f"{result.median / results[Tenon.name].median:.2f}"
        share = f"{least_milliseconds / result.median:.0%}"
        compiling = "" if result.compile_seconds is None else f"{result.compile_seconds:.1f}"
        figures = compiling, f"{result.mebibytes:.0f}", f"{result.error:.1e}"
        print(ROW.format(name, describe(result.samples), ratio, share, *figures))


def print_kernels(kernels: list[dict[str, Any]], peak: float) -> None:
    print(KERNEL_ROW.format("kernel", "launches", "ms", "of peak", "ops"))
    for kernel in kernels[:KERNELS_SHOWN]:
        milliseconds = kernel["time_ns"] / 1e6
        figures = f"{milliseconds:.2f}", f"{kernel['macs'] / peak / milliseconds:.0%}"
        ops = ", ".join(dict.fromkeys(node["op"] for node in kernel["nodes"]))
        print(KERNEL_ROW.format(kernel["kernel"], kernel["launches"], *figures, ops), flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--case", action="append", choices=CASES, help=f"by default, {MODELS}")
    parser.add_argument("--threads", action="append", type=int, help="by default, 1 and 2")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each takes")
    rivals = [name for name in CONTENDERS if name != Tenon.name]
    parser.add_argument("--rival", action="append", choices=rivals, help="by default, all")
    args = parser.parse_args()
    if args.rounds < 2:
        parser.error("--rounds must be at least 2")
    args.rival = args.rival or rivals
    return args


def main() -> None:
    args = parse_arguments()
    print("Times are medians with quartiles. A ratio is a time over Tenon's.")
    print("The peak is one core's f32 multiply-accumulates in a nanosecond.")
    ratios, wrong = defaultdict(list), []
    for case in (CASES[name] for name in args.case or MODELS):
        with tempfile.TemporaryDirectory() as scratch:
            ours = Tenon(args.tenon, case.model(), Path(scratch))
            compiled = compile_all(ours, args.rival)
            peak = Peak(Path(scratch))
            macs = ours.count_macs(case.inputs)
            for threads in args.threads or (1, 2):
                results = race(case, compiled, peak, threads, args.rounds)
                print(
                    f"\n{case.name} on {threads} of the cores, at a peak of {peak.rate / 1e6:.1f}"
                )
                print_results(results, macs / peak.rate / threads)
                print_kernels(ours.time_kernels(case.inputs, threads), peak.rate * threads)
                for name in results.keys() - {Tenon.name}:
                    ratios[name, threads].append(results[name].median / results[Tenon.name].median)
                tolerance = QUANTIZED_TOLERANCE if case.is_quantized else TOLERANCE
                if results[Tenon.name].error > tolerance:
                    wrong.append(case.name)

    print()
    for (name, threads), each in sorted(ratios.items()):
        mean = statistics.geometric_mean(each)
        print(f"{name} on {threads}: a geometric mean of {mean:.2f}, and at least {min(each):.2f}")
    if wrong:
        sys.exit(f"Tenon's outputs differ from {OnnxRuntime.name}'s for {', '.join(wrong)}.")


if __name__ == "__main__":
    main()
