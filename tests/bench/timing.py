"""Times Tenon or ONNX Runtime on a case, for the benchmarks that need just a few figures."""

import json
import statistics
import time
from pathlib import Path

from tests.models.runners import call_tenon, open_reference
from tests.models.zoo import Case

RUNS_PER_ROUND = 20
WARM_UP_RUNS = 2
"""As many as `tenon bench` makes."""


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
