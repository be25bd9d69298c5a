"""Runs `tenon check` over ONNX's node tests on one target.

A case may be refused with a reason, but it must never give a wrong value, fail or crash. Each line
of passing.txt names a case that must pass on every target, and then the targets that must run it
without a fallback.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PASSING = Path(__file__).with_name("passing.txt")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tenon", type=Path)
parser.add_argument("target")
parser.add_argument("folder", type=Path, help="holds a folder for each case")
parser.add_argument("--update", action="store_true", help="add newly passing cases to passing.txt")
args = parser.parse_args()

cases = sorted(path.name for path in args.folder.iterdir())
with tempfile.TemporaryDirectory() as cache:
    result = subprocess.run(
        [args.tenon.resolve(), "check", "--target", args.target, *cases],
        cwd=args.folder,
        env={**os.environ, "TENON_CACHE_DIR": cache},
        capture_output=True,
        text=True,
    )

reports = re.findall(r"^(pass|wrong|failed|refused) +([^\s:]+)(.*)$", result.stdout, re.MULTILINE)
if len(reports) < len(cases) or result.returncode not in (0, 1):
    unfinished = cases[len(reports) : len(reports) + 1]
    sys.exit(f"tenon ended with status {result.returncode} in {unfinished}\n{result.stderr}")

required = {
    case: set(targets) for case, *targets in map(str.split, PASSING.read_text().splitlines())
}
problems = [f"{case} is not in {args.folder}" for case in sorted(required.keys() - cases)]
for verdict, case, detail in reports:
    fell_back = "fell back" in detail
    if verdict in ("wrong", "failed") or (verdict == "refused" and case in required):
        problems.append(f"{verdict} {case}{detail}")
    elif fell_back and args.target in required.get(case, ()):
        problems.append(f"{case} no longer runs whole on {args.target}{detail}")
    elif verdict == "pass" and not fell_back:
        required.setdefault(case, set()).add(args.target)

print(result.stdout.splitlines()[-1])
if args.update:
    lines = (" ".join([case, *sorted(targets)]) for case, targets in sorted(required.items()))
    PASSING.write_text("\n".join(lines) + "\n")
if problems:
    sys.exit("\n".join(problems))
