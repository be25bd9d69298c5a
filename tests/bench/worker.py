"""Keeps a contender loaded in a process of its own, which runs it on request."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tests.bench.contenders import Contender, Run
from tests.models.exports import Tensors

SECONDS_PER_TURN = 0.4
SECONDS_TO_REST = 0.05
"""After a turn, so that the contender's threads stop spinning."""

_run: Run
_kibibytes_before: int


def _kibibytes(field: str) -> int:
    (amount,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(amount)


def _load(contender: Contender, inputs: Tensors, threads: int) -> list[NDArray[Any]]:
    global _run, _kibibytes_before
    _kibibytes_before = _kibibytes("VmRSS")
    _run = contender.load(inputs, threads)
    # This resets the peak, so that what loading took and gave back does not count.
    Path("/proc/self/clear_refs").write_text("5")
    return _run()


def _take_turn() -> list[float]:
    samples: list[float] = []
    end = time.perf_counter() + SECONDS_PER_TURN
    while (start := time.perf_counter()) < end:
        _run()
        samples.append((time.perf_counter() - start) * 1000)
    time.sleep(SECONDS_TO_REST)
    return samples


def _peak_mebibytes() -> float:
    return (_kibibytes("VmHWM") - _kibibytes_before) / 1024


class Worker(ProcessPoolExecutor):
    def __init__(self) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"))

    def load(self, contender: Contender, inputs: Tensors, threads: int) -> list[NDArray[Any]]:
        """Returns the outputs of a first run."""
        return self.submit(_load, contender, inputs, threads).result()

    def take_turn(self) -> list[float]:
        """The milliseconds of each of some runs."""
        return self.submit(_take_turn).result()

    def peak_mebibytes(self) -> float:
        """Resident while it ran, with its libraries and mapped files but without Python."""
        return self.submit(_peak_mebibytes).result()
