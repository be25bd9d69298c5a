"""Packs a benchmark for a machine that has a GPU and Python, but no compiler.

Both GPU targets are compiled from one description, so that their variants share their weights.
"""

import argparse
import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from tests.bench.bundle import networks
from tests.bench.bundle.cases import SAMPLE_STEP, Case, make_input

HERE = Path(__file__).parent
MOST_BYTES = 50 << 20
INPUTS = {
    "matmul": [[1024, 1024], [1024, 1024]],
    "mobilenet-v2": [[1, 3, 224, 224]],
    "bert-layer": [[1, 128, 768]],
}


def export(name: str, model: Path) -> Case:
    """Writes the model, and takes the expected output from ONNX Runtime."""
    shapes = INPUTS[name]
    inputs = [np.reshape(make_input(shape, number), shape) for number, shape in enumerate(shapes)]
    torch.onnx.export(
        networks.build(name), tuple(map(torch.from_numpy, inputs)), model, verbose=False
    )
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [declared.name for declared in session.get_inputs()]
    (output,) = session.run(None, dict(zip(names, inputs, strict=True)))
    return Case(name, shapes, list(output.shape), output.ravel()[::SAMPLE_STEP].tolist())


def target_options(scratch: Path) -> list[str]:
    description = json.loads((HERE / "any-gpu.json").read_text())
    options = ["--no-fallback"]
    for plugin in "vulkan", "opencl":
        file = scratch / f"{plugin}.json"
        file.write_text(json.dumps(description | {"plugin": plugin}))
        options += ["--target", f"{plugin}:{file}"]
    return options


def copy_runtime(build: Path, scratch: Path, bundle: Path) -> None:
    install = ["cmake", "--install", str(build), "--component", "runtime", "--strip", "--prefix"]
    subprocess.run([*install, scratch], check=True, stdout=subprocess.DEVNULL)
    shutil.copytree(scratch / "lib/tenon", bundle / "lib/tenon", ignore=lambda *_: ["tenon-npu.so"])
    shutil.copy(scratch / "lib/libtenon.so", bundle / "lib")
    shutil.copytree(HERE / "bundle", bundle / "benchmark", ignore=lambda *_: ["__pycache__"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("runtime", type=Path, help="the build folder of the `runtime` preset")
    args = parser.parse_args()

    work = args.runtime / "bundle"
    shutil.rmtree(work, ignore_errors=True)
    scratch, bundle = work / "scratch", work / "tenon-benchmark"
    copy_runtime(args.runtime, scratch, bundle)
    cases = []
    for name in INPUTS:
        model = scratch / f"{name}.onnx"
        cases.append(dataclasses.asdict(export(name, model)))
        command = [
            args.tenon,
            "compile",
            model,
            "-o",
            bundle / f"{name}.tnn",
            *target_options(scratch),
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    (bundle / "cases.json").write_text(json.dumps(cases))

    size = sum(file.stat().st_size for file in bundle.rglob("*") if file.is_file())
    archive = shutil.make_archive(str(bundle), "gztar", work, bundle.name)
    print(f"{archive} holds {size / 2**20:.1f} MiB. In its folder, run `python3 -m benchmark`.")
    if size > MOST_BYTES:
        sys.exit(f"That is more than {MOST_BYTES >> 20} MiB.")


if __name__ == "__main__":
    main()
