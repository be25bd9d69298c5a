"""Runs real models' artifacts from a moved installation that has no compiler."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.models.exports import Tensors
from tests.models.runners import TOLERANCE, open_reference, relative_error
from tests.models.zoo import CASES, Case, sentence_inputs

TARGETS = ("cpu", "vulkan", "opencl", "npu")
LONGEST = 512
LENGTHS = (1, 2, 7, 37, 128, 129, 300, LONGEST)


class Installation:
    def __init__(self, tenon: Path, folder: Path) -> None:
        self.compiler, self.folder = tenon, folder
        install = [
            "cmake",
            "--install",
            str(tenon.parents[1]),
            "--component",
            "runtime",
            "--prefix",
        ]
        subprocess.run([*install, folder / "first"], check=True, stdout=subprocess.DEVNULL)
        self.tenon = (folder / "first").rename(folder / "moved") / "bin" / "tenon"

    def compile(self, case: Case, *options: str) -> None:
        artifact = self.folder / "model.tnn"
        command = [str(self.compiler), "compile", str(case.model()), "-o", str(artifact), *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(
            f"{case.name}: the artifact has {artifact.stat().st_size / 2**20:.0f} MiB", flush=True
        )

    def check(self, label: str, case: Case, inputs: Tensors, target: str) -> bool:
        np.savez(self.folder / "inputs.npz", allow_pickle=False, **inputs)
        options = [
            "--input",
            "inputs.npz",
            "--output-dir",
            ".",
            "--target",
            target,
            "--no-fallback",
        ]
        environment = os.environ | {"LD_DEBUG": "files"}
        result = subprocess.run(
            [self.tenon, "run", "model.tnn", *options],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        faults = [
            line
            for line in result.stderr.splitlines()
            if line.startswith("tenon: ") or "libMLIR" in line
        ]
        error = np.inf
        if result.returncode == 0:
            expected = open_reference(case).run(None, inputs)
            actual = [np.load(self.folder / f"output_{i}.npy") for i in range(len(expected))]
            error = relative_error(actual, expected)
        passed = error <= TOLERANCE and not faults
        print(f"  {label:<12}{'ok' if passed else 'FAILED':<8}{error:.1e}", *faults[:1], flush=True)
        return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    tenon = parser.parse_args().tenon.resolve()

    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(tenon, Path(folder))
        resnet, minilm = CASES["resnet50"], CASES["minilm-128"]
        installation.compile(resnet, *(f"--target={target}" for target in TARGETS))
        results = [installation.check(target, resnet, resnet.inputs, target) for target in TARGETS]
        installation.compile(minilm, "--target=cpu", f"--shape=input_ids=1x1..{LONGEST}")
        results += [
            installation.check(f"{n} tokens", minilm, sentence_inputs(n), "cpu") for n in LENGTHS
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
