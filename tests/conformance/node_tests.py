"""Runs `tenon check` over ONNX's node tests on one target.

A case may be refused with a reason, but it must never give a wrong value, fail or crash. Each line
of passing.txt names a case that must pass on every target, and then the targets that must run it
without a fallback.
"""

import argparse
import sys
from pathlib import Path

from tests.conformance.reports import cases_in, check, summarize

PASSING = Path(__file__).with_name("passing.txt")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tenon", type=Path)
parser.add_argument("target")
parser.add_argument("folder", type=Path, help="holds a folder for each case")
parser.add_argument("--update", action="store_true", help="add newly passing cases to passing.txt")
parser.add_argument("--every", type=int, default=1, help="run only one case in this many")
args = parser.parse_args()

reports = check(args.tenon, args.target, args.folder, every=args.every)

required = {
    case: set(targets) for case, *targets in map(str.split, PASSING.read_text().splitlines())
}
absent = required.keys() - set(cases_in(args.folder))
problems = [f"{case} is not in {args.folder}" for case in sorted(absent)]
for report in reports:
    if report.is_fault or (report.verdict == "refused" and report.case in required):
        problems.append(str(report))
    elif report.runs_whole:
        required.setdefault(report.case, set()).add(args.target)
    elif args.target in required.get(report.case, ()):
        problems.append(f"{report.case} no longer runs whole on {args.target}: {report.detail}")

print(summarize(reports))
if args.update:
    lines = (" ".join([case, *sorted(targets)]) for case, targets in sorted(required.items()))
    PASSING.write_text("\n".join(lines) + "\n")
if problems:
    sys.exit("\n".join(problems))
