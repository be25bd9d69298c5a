"""Follows docs/quantize-a-model.md, as a user would whose float model a target refuses."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.models.layers import Variant
from tests.models.runners import QUANTIZED_TOLERANCE, open_reference, relative_error
from tests.models.zoo import CASES

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "quantize-a-model.md"


def code(language: str) -> str:
    (block,) = re.findall(f"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    return str(block)


def check(tenon: Path) -> bool:
    case = CASES["mobilenet-v2"]
    print(f"{GUIDE.name:<39}", end="", flush=True)
    environment = os.environ | {"PATH": f"{tenon.resolve().parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(case.model().parent, folder, dirs_exist_ok=True)
        (folder / "samples").mkdir()
        np.savez(folder / "samples" / "0.npz", allow_pickle=False, **case.inputs)
        for command in [sys.executable, "-c", code("python")], ["sh", "-ec", code("sh")]:
            result = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            if result.returncode != 0:
                print(f"FAILED  {result.stderr.strip()}")
                return False
        quantized = Variant(case.name, case.write, case.inputs, path=folder / "model-int8.onnx")
        expected = open_reference(quantized).run(None, case.inputs)
        error = relative_error([np.load(folder / "out" / "output_0.npy")], expected)
    passed = error <= QUANTIZED_TOLERANCE
    print(f"{'ok' if passed else 'FAILED':<8}error {error:.1e}")
    return passed
