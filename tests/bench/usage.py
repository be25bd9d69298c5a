"""Measures what a program uses of the machine."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    peak_bytes: int
    """The largest resident set, which counts the pages of mapped files too."""


def measure(*command: str | Path) -> Usage:
    """Runs `command` with an empty kernel cache, and exits if it fails."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TENON_CACHE_DIR": cache}
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[0]} ended with status {process.returncode}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def run_apart(function: Callable[..., None], *arguments: object) -> None:
    """Calls `function` in another process, as a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(max_workers=1) as pool:
        pool.submit(function, *arguments).result()
