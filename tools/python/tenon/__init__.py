"""Compiles and runs models on CPUs, GPUs, a simulated NPU and any vendor's plugin.

>>> model = tenon.compile("digits.onnx", target="npu")
>>> scores = model(image)
"""

try:
    from tenon._native import Error
    from tenon._native import version as __version__
except ImportError as error:
    raise ImportError(
        f"{error}. Tenon uses the system's libraries, which on Debian 12 are "
        "`apt-get install libfmt9 libmlir-22 libonnx1 libzip4`"
    ) from error

from tenon._model import Model, compile, load
from tenon._options import Options
from tenon._runtime import Target, TenonWarning, targets
from tenon._session import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    NodeArg,
    SessionOptions,
    get_available_providers,
)
from tenon._sweep import SweepRow, sweep
from tenon._tensors import DeviceTensor, TensorInfo

__all__ = [
    "DeviceTensor",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Model",
    "NodeArg",
    "Options",
    "SessionOptions",
    "SweepRow",
    "Target",
    "TenonWarning",
    "TensorInfo",
    "__version__",
    "compile",
    "get_available_providers",
    "load",
    "sweep",
    "targets",
]
