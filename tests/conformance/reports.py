"""Runs `tenon check` over a folder of ONNX's test cases, and reads its verdicts."""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests import validation

LINE = re.compile(r"^(pass|wrong|failed|refused) +([^\s:]+):? *(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Report:
    verdict: str
    """One of `tenon check`'s, "crashed", or "corrected" (see errata.py)."""
    case: str
    detail: str

    @property
    def is_fault(self) -> bool:
        """Whether the case was neither right nor refused with a reason."""
        if self.verdict == "refused":
            return not self.detail
        return self.verdict not in ("pass", "corrected")

    @property
    def runs_whole(self) -> bool:
        return self.verdict == "pass" and "fell back" not in self.detail

    def __str__(self) -> str:
        return f"{self.verdict} {self.case}: {self.detail}"


def cases_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.is_dir())


def check(
    tenon: Path, target: str, folder: Path, options: Sequence[str] = (), every: int = 1
) -> list[Report]:
    """Returns a report for each case, from an empty kernel cache. It goes on after a crash."""
    cases = cases_in(folder)[::every]
    reports: list[Report] = []
    with tempfile.TemporaryDirectory() as cache:
        while remaining := cases[len(reports) :]:
            result = subprocess.run(
                [tenon.resolve(), "check", "--target", target, *options, *remaining],
                cwd=folder,
                env={**validation.ENVIRONMENT, "TENON_CACHE_DIR": cache},
                capture_output=True,
                text=True,
            )
            if complaints := validation.complaints(result.stdout):
                raise SystemExit("\n".join(complaints))
            finished = [Report(*fields) for fields in LINE.findall(result.stdout)]
            ending = f"tenon ended with status {result.returncode}: {result.stderr.strip()}"
            if "error: crashed" in result.stderr and len(finished) < len(remaining):
                finished.append(Report("crashed", remaining[len(finished)], ending))
            elif result.returncode not in (0, 1) or len(finished) < len(remaining):
                raise SystemExit(ending)
            reports += finished
    return reports


def summarize(reports: list[Report]) -> str:
    counts = Counter(report.verdict for report in reports)
    verdicts = ("corrected", "refused", "wrong", "failed", "crashed")
    others = (f"{counts[verdict]} {verdict}" for verdict in verdicts)
    whole = f"{sum(report.runs_whole for report in reports)} without a fallback"
    return f"{counts['pass']} of {len(reports)} passed, {whole}; {', '.join(others)}"
