"""As much of libtenon's C API as a benchmark needs, with nothing but Python's own library."""

import ctypes
from array import array
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

FLOAT32 = 12
"""TENON_TYPE_F32."""


class TenonError(Exception):
    """A call failed; the text is its cause."""


def strings(options: Sequence[str]) -> Any:
    return (c_char_p * (len(options) + 1))(*(option.encode() for option in options))


class Runtime:
    """Its objects last as long as the process."""

    def __init__(self, library: Path, *options: str) -> None:
        self.api = ctypes.CDLL(str(library))
        self.api.tenon_last_error.restype = c_char_p
        self.api.tenon_runtime_target_count.restype = c_size_t
        self.api.tenon_runtime_target.restype = POINTER(c_char_p * 2)
        self.handle = self.make("runtime_create", strings(options), None, None)

    def check(self, status: int) -> None:
        if status != 0:
            raise TenonError(self.api.tenon_last_error().decode(errors="replace"))

    def make(self, function: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.check(getattr(self.api, f"tenon_{function}")(*arguments, byref(handle)))
        return handle

    def targets(self) -> dict[str, str]:
        """The description of each."""
        count = self.api.tenon_runtime_target_count(self.handle)
        infos = (self.api.tenon_runtime_target(self.handle, c_size_t(i))[0] for i in range(count))
        return {name.decode(): description.decode() for name, description in infos}

    def load(self, model: Path, *options: str) -> c_void_p:
        return self.make("model_load", self.handle, bytes(model), strings(options))

    def wrap(self, values: "array[float]", shape: Sequence[int]) -> c_void_p:
        address, count = values.buffer_info()
        sizes = (c_int64 * len(shape))(*shape)
        memory = c_void_p(address), c_size_t(count * values.itemsize)
        return self.make("tensor_wrap", FLOAT32, sizes, c_size_t(len(shape)), *memory)


class Call:
    """A model with its tensors, ready to run again and again."""

    def __init__(
        self, runtime: Runtime, model: c_void_p, inputs: list[c_void_p], outputs: list[c_void_p]
    ) -> None:
        self.runtime = runtime
        self.run = runtime.api.tenon_model_run
        self.arguments: list[object] = [model]
        for tensors in inputs, outputs:
            self.arguments += [(c_void_p * len(tensors))(*tensors), c_size_t(len(tensors))]

    def __call__(self) -> None:
        if status := self.run(*self.arguments):
            self.runtime.check(status)
