"""Runs the node tests of the installed `onnx` package on the CPU.

A case may be refused with a reason, but it must never give a wrong value, fail or crash.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import onnx

from tests.conformance import support_page
from tests.conformance.bounded import check_bounded
from tests.conformance.errata import reconsider
from tests.conformance.reports import Report, check, summarize

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
PAGE = Path(__file__).parents[2] / "docs/operators.md"


def run(tenon: Path, target: str) -> list[Report]:
    reports = [reconsider(tenon, target, CASES, report) for report in check(tenon, target, CASES)]
    print(f"ONNX {onnx.__version__} on {target}: {summarize(reports)}", flush=True)
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path)
    parser.add_argument(
        "--update", action="store_true", help=f"run on the NPU too, and rewrite docs/{PAGE.name}"
    )
    parser.add_argument("--target", action="append", default=[], help="run on this one too")
    parser.add_argument("--bounded", action="store_true", help="run with bounded dimensions too")
    args = parser.parse_args()

    if args.update and args.target:
        parser.error("the page has its own targets")
    targets = ("cpu", "npu") if args.update else ("cpu", *args.target)
    with ThreadPoolExecutor() as pool:
        results = dict(zip(targets, pool.map(partial(run, args.tenon), targets), strict=True))
    faults = [
        f"{target}: {report}"
        for target, reports in results.items()
        for report in reports
        if report.is_fault
    ]
    passed = {report.case for report in results["cpu"] if report.verdict == "pass"}
    faults += [
        f"{target}: {report}"
        for target in args.target
        for report in results[target]
        if report.verdict == "refused" and report.case in passed
    ]
    if args.bounded:
        reports = check_bounded(args.tenon, CASES)
        # Cases whose stored outputs are faulty have been judged above.
        reports = [report for report in reports if report.case in passed]
        print(f"With bounded dimensions: {summarize(reports)}")
        faults += [f"bounded: {report}" for report in reports if report.is_fault]
    if args.update:
        PAGE.write_text(support_page.render(args.tenon, CASES, results))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
