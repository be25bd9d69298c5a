"""Runs a case with Tenon or with ONNX Runtime, and compares the outputs."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tests import validation
from tests.models.zoo import Case

TOLERANCE = 1e-3
"""The largest error allowed, as a share of the reference output's largest magnitude."""
QUANTIZED_TOLERANCE = 5e-2
"""The same where a value near a half may round either way, and later layers amplify that step."""

Outputs = list[NDArray[Any]]


class TenonError(Exception):
    """`tenon` failed; the text is what it said."""


def call_tenon(tenon: Path, subcommand: str, case: Case, *options: str | Path) -> str:
    """Runs a subcommand on the case's model and inputs, and returns its standard output.

    Only `bench` runs without Vulkan's validation layer.
    """
    environment = None if subcommand == "bench" else validation.ENVIRONMENT
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch) / "inputs.npz"
        np.savez(inputs, allow_pickle=False, **case.inputs)
        command = [tenon, subcommand, case.model(), "--input", inputs, *options]
        result = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, env=environment
        )
    if result.returncode != 0:
        raise TenonError(f"exit status {result.returncode}: {result.stderr.strip()}")
    if complaints := validation.complaints(result.stdout):
        raise TenonError(complaints[0])
    return result.stdout


def run_tenon(tenon: Path, case: Case, *options: str) -> tuple[Outputs, dict[str, Any]]:
    """Returns the outputs and statistics of `tenon run`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        stats = folder / "stats.json"
        call_tenon(tenon, "run", case, "--output-dir", folder, "--stats", stats, *options)
        count = len(list(folder.glob("output_*.npy")))
        outputs = [np.load(folder / f"output_{index}.npy") for index in range(count)]
        return outputs, json.loads(stats.read_text())


def run_statistics(tenon: Path, case: Case, *options: str) -> dict[str, Any]:
    """Returns only the statistics of `tenon run`, which `--timing-only` has too."""
    with tempfile.TemporaryDirectory() as scratch:
        stats = Path(scratch) / "stats.json"
        call_tenon(tenon, "run", case, "--stats", stats, *options)
        return dict(json.loads(stats.read_text()))


def open_reference(case: Case, threads: int = 0) -> onnxruntime.InferenceSession:
    """Opens ONNX Runtime with its default optimizations. With 0 threads it uses every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its 8-bit products saturate at 16 bits on processors without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(case.model(), options, ["CPUExecutionProvider"])


def relative_error(actual: Outputs, expected: Outputs) -> float:
    """Returns the worst output's error. It is infinite for a wrong type or shape, or a NaN."""
    if [(a.dtype, a.shape) for a in actual] != [(e.dtype, e.shape) for e in expected]:
        return np.inf
    errors = [np.abs(a - e).max() / np.abs(e).max() for a, e in zip(actual, expected, strict=True)]
    return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))
