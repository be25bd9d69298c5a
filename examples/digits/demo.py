"""Classifies ten handwritten digits on the NPU simulator and on the CPU, and compares the two."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent
WHITE = 16
SHADES = " .:+#"
COLUMN_WIDTH = 9
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Outcome:
    scores: NDArray[np.float32]
    stats: dict[str, Any]


def classify(tenon: Path, target: str, images: NDArray[np.float32]) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "images.npy", images)
        command: list[str | Path] = [tenon, "run", HERE / "digits.onnx"]
        command += ["--target", target, "--no-fallback", "--input", folder / "images.npy"]
        command += ["--output-dir", folder, "--stats", folder / "stats.json"]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
            sys.exit(f"The model did not run on {target}.")
        stats = json.loads((folder / "stats.json").read_text())
        return Outcome(np.load(folder / "output_0.npy"), stats)


def print_row(title: str, cells: list[Any]) -> None:
    print((f"{title:<8}" + "".join(f"{cell:^{COLUMN_WIDTH}}" for cell in cells)).rstrip())


def print_pictures(images: NDArray[np.float32]) -> None:
    levels = np.rint(images[:, 0] * (len(SHADES) - 1)).astype(int)
    for lines in levels.transpose(1, 0, 2):
        print_row("", ["".join(SHADES[level] for level in line) for line in lines])


def describe_cost(stats: dict[str, Any]) -> str:
    compiled = f"{stats['kernels']} kernels compiled in {stats['compile_s']:.2f} s"
    if "cycles" in stats:
        return f"{compiled}; {stats['cycles']:,} cycles, simulated in {stats['run_ms']:.2f} ms"
    return f"{compiled}; ran in {stats['run_ms']:.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    tenon = parser.parse_args().tenon

    samples = np.loadtxt(HERE / "samples.txt", dtype=np.int64)
    labels = samples[:, 0]
    images = (samples[:, 1:] / WHITE).astype(np.float32).reshape(-1, 1, 8, 8)
    outcomes = {target: classify(tenon, target, images) for target in ("npu", "cpu")}

    print()
    print_pictures(images)
    print()
    print_row("label", labels.tolist())
    for target, outcome in outcomes.items():
        print_row(target, outcome.scores.argmax(axis=1).tolist())
    print()
    for target, outcome in outcomes.items():
        print(f"{target:<8}{describe_cost(outcome.stats)}")

    npu, cpu = outcomes["npu"].scores, outcomes["cpu"].scores
    difference = np.abs(npu - cpu).max()
    same_digits = np.array_equal(npu.argmax(axis=1), cpu.argmax(axis=1))
    if not (same_digits and difference <= TOLERANCE * np.abs(cpu).max()):
        sys.exit(f"The targets disagree: their scores differ by up to {difference:.2g}.")
    print(f"\nThe targets agree: their scores differ by at most {difference:.2g}.")


if __name__ == "__main__":
    main()
