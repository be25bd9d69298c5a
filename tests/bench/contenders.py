"""The runtimes that are compared on the CPU, each with the settings that its makers recommend.

Each imports its own library, so that a process holds only the one whose memory it measures.
"""

import json
import os
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tests.models.exports import Tensors

Run = Callable[[], list[NDArray[Any]]]


class CommandError(Exception):
    """The text is the start of what the program said."""


def call(*command: str | Path, **environment: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode != 0:
        raise CommandError(textwrap.shorten(result.stderr, 240))
    return result.stdout


def time_command(*command: str | Path, **environment: str) -> float:
    start = time.perf_counter()
    call(*command, **environment)
    return time.perf_counter() - start


@dataclass(frozen=True)
class Contender:
    name: ClassVar[str]
    tenon: Path
    model: Path
    scratch: Path

    def compile(self) -> float | None:
        """Returns the seconds that it took with empty caches, if it compiles before it loads."""
        return None

    def load(self, inputs: Tensors, threads: int) -> Run:
        raise NotImplementedError


class Tenon(Contender):
    name = "Tenon"

    @property
    def artifact(self) -> Path:
        return self.scratch / "model.tnn"

    def compile(self) -> float:
        command = self.tenon, "compile", self.model, "--target", "cpu", "-o", self.artifact
        return time_command(*command, TENON_CACHE_DIR=str(self.scratch))

    def load(self, inputs: Tensors, threads: int) -> Run:
        sys.path.insert(0, str(self.tenon.resolve().parents[1] / "python"))
        import tenon

        model = tenon.load(self.artifact, threads=threads)
        return lambda: list(model.run(inputs))

    def count_macs(self, inputs: Tensors) -> int:
        """Those of the definitions, of which a fast convolution makes fewer."""
        options = "--target=cpu", "--option=cpu.winograd=false", "--runs=1"
        return sum(kernel["macs"] for kernel in self._profile(self.model, inputs, *options))

    def time_kernels(self, inputs: Tensors, threads: int) -> list[dict[str, Any]]:
        return self._profile(self.artifact, inputs, f"--threads={threads}", "--runs=3")

    def _profile(self, model: Path, inputs: Tensors, *options: str) -> list[dict[str, Any]]:
        file = self.scratch / "inputs.npz"
        np.savez(file, allow_pickle=False, **inputs)
        report = call(self.tenon, "bench", model, "--input", file, "--profile", "--json", *options)
        return list(json.loads(report)["profile"])


class OnnxRuntime(Contender):
    name = "ONNX Runtime"

    def load(self, inputs: Tensors, threads: int) -> Run:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
        return lambda: list(session.run(None, inputs))


class OpenVino(Contender):
    name = "OpenVINO"

    def load(self, inputs: Tensors, threads: int) -> Run:
        # Importing its model converter would report the import to its makers.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        import openvino

        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        request = openvino.Core().compile_model(self.model, "CPU", settings).create_infer_request()
        return lambda: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())


class Iree(Contender):
    name = "IREE"
    STACK_BYTES = 1 << 20
    """With its default, it refuses the layer normalizations of transformers."""
    OPTIONS = (
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
        f"--iree-llvmcpu-stack-allocation-limit={STACK_BYTES}",
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
    )

    def compile(self) -> float:
        tools = Path(sys.executable).parent
        text, module = self.scratch / "model.mlir", self.scratch / "model.vmfb"
        importing = time_command(tools / "iree-import-onnx", self.model, "-o", text)
        return importing + time_command(tools / "iree-compile", text, *self.OPTIONS, "-o", module)

    def load(self, inputs: Tensors, threads: int) -> Run:
        from iree import runtime

        runtime.flags.parse_flags(
            f"--task_topology_group_count={threads}",
            f"--task_worker_stack_size={2 * self.STACK_BYTES}",
        )
        driver = "local-sync" if threads == 1 else "local-task"
        module = runtime.load_vm_flatbuffer_file(str(self.scratch / "model.vmfb"), driver=driver)
        name = next(name for name in module.vm_module.function_names if name.isidentifier())

        def run() -> list[NDArray[Any]]:
            results = module[name](*inputs.values())
            return [r.to_host() for r in (results if isinstance(results, tuple) else [results])]

        return run


CONTENDERS = {kind.name: kind for kind in (Tenon, OnnxRuntime, OpenVino, Iree)}
