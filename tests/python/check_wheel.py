"""Builds the committed tree as pip does from a git URL, and uses the wheel in a new environment."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
SCRIPT = """
import sys
from importlib.metadata import entry_points, version
import numpy as np
import tenon

assert tenon.__version__ == version("tenon")
assert entry_points(group="torch_dynamo_backends")["tenon"].value == "tenon.pytorch:backend"
images = np.random.default_rng(0).random((4, 1, 8, 8), np.float32)
scores = [tenon.compile(sys.argv[1], name, fallback=False)(images) for name in ("cpu", "npu")]
np.testing.assert_allclose(*scores, atol=1e-4)
"""


def check(folder):
    def call(*command):
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    programs = folder / "venv" / "bin"
    call(sys.executable, "-m", "venv", programs.parent)
    wheels = ROOT / "build" / "wheels"
    call(programs / "pip", "wheel", "--no-deps", "--wheel-dir", wheels, f"git+{ROOT.as_uri()}")
    call(programs / "pip", "install", max(wheels.glob("*.whl"), key=lambda w: w.stat().st_mtime))
    call(programs / "python", "-c", SCRIPT, DIGITS)
    for target in "cpu", "npu":
        report = call(programs / "tenon", "bench", DIGITS, "--target", target, "--json")
        assert json.loads(report)["targets"][0].startswith(target)
    print(f"The wheel in {wheels} works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
