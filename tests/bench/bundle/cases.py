"""The bundle's cases. Inputs are made by a formula and outputs are sampled, to save its room."""

import json
import math
from array import array
from dataclasses import dataclass
from pathlib import Path

SAMPLE_STEP = 37
"""One element in this many is checked. It is prime, so the samples fall in every column."""


def make_input(shape: list[int], number: int) -> "array[float]":
    """Values in [-1, 1) that are the same everywhere, from the `number`th sequence."""
    modulus, factor = 65_521, 7_919 + 104 * number
    return array("f", (i * i * factor % modulus * 2 / modulus - 1 for i in range(math.prod(shape))))


@dataclass(frozen=True)
class Case:
    name: str
    inputs: list[list[int]]
    output: list[int]
    samples: list[float]

    def error_of(self, output: "array[float]") -> float:
        """As a share of the largest expected magnitude; infinite for a NaN."""
        errors = [abs(output[i * SAMPLE_STEP] - value) for i, value in enumerate(self.samples)]
        return math.inf if math.isnan(sum(errors)) else max(errors) / max(map(abs, self.samples))


def read_cases(file: Path) -> list[Case]:
    return [Case(**entry) for entry in json.loads(file.read_text())]
