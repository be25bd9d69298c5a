"""Compiled models, which are called like functions."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tenon import _native
from tenon._options import Options, checked, spell
from tenon._runtime import FilePath, give_warnings, giving_warnings, runtime_for
from tenon._sources import Files, Source
from tenon._tensors import DeviceTensor, TensorInfo, describe, to_array, to_native

Inputs = Mapping[str, Any] | Sequence[Any]
"""By name, or in the model's order. Each is an array, has `__dlpack__`, or is a `DeviceTensor`."""


def _listed(tensors: Sequence[TensorInfo]) -> str:
    return ", ".join(f"'{tensor.name}'" for tensor in tensors) or "none"


def _is_fixed(tensor: TensorInfo) -> bool:
    return tensor.shape is not None and all(isinstance(size, int) for size in tensor.shape)


class Model:
    """Made by `compile` or `load`. Any number of threads may call it at once."""

    def __init__(self, source: Source, targets: Sequence[str], options: Options) -> None:
        options = checked(options)
        self._files = Files()
        self._path = self._files.path_of(source)
        self._flags = [*spell(targets, options)]
        for library in options.get("operators", ()):
            self._flags.append(f"--operators={self._files.library_of(library)}")
        self._runtime = runtime_for(options.get("threads"), options.get("plugins", ()))
        self._is_lazy = self._path.suffix != ".tnn" and len(targets) < 2
        self._compilations = 0
        with giving_warnings():
            self._open(targets)
        self._loaded_version = self._last_change()

    def _last_change(self) -> int | None:
        return self._path.stat().st_mtime_ns if self._path.exists() else None

    def _open(self, targets: Sequence[str]) -> None:
        if self._path.suffix != ".tnn" and not self._is_lazy:
            self._adopt(self._runtime.compile(self._path, self._flags))
            self._compilations = len(targets)
            return
        self._adopt(self._runtime.load(self._path, self._flags))
        if not self._is_lazy or not all(map(_is_fixed, self.inputs)):
            return
        try:
            self._adopt(self._runtime.compile(self._path, self._flags))
            self._is_lazy, self._compilations = False, 1
        except _native.Error as error:
            # Each call then brings the value that decides a shape.
            if "depends on the value of input" not in str(error):
                raise

    def _adopt(self, native: _native.Model) -> None:
        self._native = native
        self.inputs = tuple(describe(*tensor) for tensor in native.inputs())
        self.outputs = tuple(describe(*tensor) for tensor in native.outputs())

    @property
    def compilations(self) -> int:
        """How often it has been compiled so far."""
        return self._compilations + _native.compilations(self._native)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Returns the one output as an array, or a tuple of several."""
        if named:
            given = self._name(inputs)
            if twice := given.keys() & named.keys():
                raise _native.Error(f"input '{min(twice)}' is given twice")
            outputs = self.run(given | named)
        else:
            outputs = self.run(inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run(self, inputs: Inputs, keep: Collection[str] = ()) -> list[Any]:
        """Returns all outputs in order: a `DeviceTensor` if `keep` names it, or else an array."""
        self._check_names("output", keep, self.outputs)
        tensors = self._bind(inputs)
        stays = [output.name in keep for output in self.outputs]
        results = [_native.Tensor.on_device() if kept else _native.Tensor() for kept in stays]
        try:
            self._native.run(tensors, results)
        finally:
            give_warnings()
        return [
            DeviceTensor(result) if kept else to_array(result)
            for result, kept in zip(results, stays, strict=True)
        ]

    def save(self, path: FilePath) -> None:
        """Writes a .tnn artifact. Open sizes must have been given as `shapes`."""
        if self._is_lazy and self._last_change() != self._loaded_version:
            raise _native.Error(f"'{self._path}' was changed or removed after the model was loaded")
        with giving_warnings():
            whole = (
                self._runtime.compile(self._path, self._flags) if self._is_lazy else self._native
            )
            whole.save(path)

    def explain(self, inputs: Inputs | None = None) -> dict[str, Any]:
        """Where each node went and why, as in `tenon explain --json`. Open sizes need `inputs`."""
        tensors = None if inputs is None else self._bind(inputs)
        with giving_warnings():
            return dict(json.loads(_native.explain(self._native, tensors)))

    def stats(self, inputs: Inputs) -> dict[str, Any]:
        """Runs it once, and returns what `tenon run --stats` writes of the run."""
        return self._measure(inputs, is_timing_only=False)

    def simulate(self, inputs: Inputs | None = None) -> dict[str, Any]:
        """The `stats` of a simulated device, which computes no values unless the timing needs them.

        Inputs default to zeros, with each open size at its bound or at 1.
        """
        given = [self._zeros(tensor) for tensor in self.inputs] if inputs is None else inputs
        found = self._measure(given, is_timing_only=True)
        if "cycles" not in found:
            causes = {f"{each['op']}: {each['reason']}" for each in found["fallbacks"]}
            raise _native.Error("; ".join(["nothing ran on a device that counts cycles", *causes]))
        return found

    def _measure(self, inputs: Inputs, is_timing_only: bool) -> dict[str, Any]:
        tensors = self._bind(inputs)
        with giving_warnings():
            text = _native.measure(self._runtime, self._native, tensors, is_timing_only)
        return dict(json.loads(text))

    @staticmethod
    def _zeros(tensor: TensorInfo) -> Any:
        sizes = (size[1] if isinstance(size, tuple) else size for size in tensor.shape or ())
        return np.zeros([1 if size is None else size for size in sizes], tensor.dtype)

    @staticmethod
    def _check_names(role: str, names: Collection[str], known: Sequence[TensorInfo]) -> None:
        if isinstance(names, str):
            raise TypeError(f"expected a list of {role} names, such as [{names!r}]")
        if names and (unknown := set(names) - {tensor.name for tensor in known}):
            raise _native.Error(
                f"the model has no {role} '{min(unknown)}'; its {role}s are {_listed(known)}"
            )

    def _name(self, inputs: Sequence[Any]) -> dict[str, Any]:
        if len(inputs) > len(self.inputs):
            raise _native.Error(f"{len(inputs)} inputs are too many for {_listed(self.inputs)}")
        return {tensor.name: value for tensor, value in zip(self.inputs, inputs, strict=False)}

    def _bind(self, inputs: Inputs) -> list[_native.Tensor]:
        if not isinstance(inputs, Mapping | list | tuple):
            raise TypeError(f"inputs must be a dict or a list, not {type(inputs).__name__}")
        named = inputs if isinstance(inputs, Mapping) else self._name(inputs)
        self._check_names("input", named, self.inputs)
        if len(named) < len(self.inputs):
            missing = [tensor for tensor in self.inputs if tensor.name not in named]
            raise _native.Error(f"the model also needs the input {_listed(missing)}")
        return [to_native(named[tensor.name], tensor) for tensor in self.inputs]


def _as_list(target: str | Sequence[str] | None) -> Sequence[str]:
    if not isinstance(target, str | Sequence | None):
        raise TypeError(f"a target is a name or a list of names, not {target!r}")
    return [target] if isinstance(target, str) else target or []


def compile(
    model: Source, target: str | Sequence[str] | None = None, **options: Unpack[Options]
) -> Model:
    """Compiles an .onnx or .mlir file, or an ONNX model in memory.

    `target` is as on the command line, and a list makes a variant for each. Unless it is a list, a
    model with sizes that are not fixed is compiled when calls bring them.
    """
    return Model(model, _as_list(target), options)


def load(
    path: FilePath, target: str | Sequence[str] | None = None, **options: Unpack[Options]
) -> Model:
    """Opens a .tnn artifact, which needs no compiler. `target` limits the variants that serve."""
    if Path(path).suffix != ".tnn":
        raise _native.Error(f"'{path}' is not a .tnn artifact; `tenon.compile` takes other models")
    return Model(path, _as_list(target), options)
