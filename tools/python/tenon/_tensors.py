"""Tensors on their way between Python and a model, which share their memory where they can."""

import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from tenon import _native

Array = NDArray[Any]

_UNBOUNDED = 2**63 - 1
_EXTRA_TYPES: dict[str, np.dtype[Any]] = {
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    "float8e4m3fn": np.dtype(ml_dtypes.float8_e4m3fn),
    "float8e4m3fnuz": np.dtype(ml_dtypes.float8_e4m3fnuz),
    "float8e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "float8e5m2fnuz": np.dtype(ml_dtypes.float8_e5m2fnuz),
    "float8e8m0": np.dtype(ml_dtypes.float8_e8m0fnu),
    "float4e2m1": np.dtype(ml_dtypes.float4_e2m1fn),
    "int4": np.dtype(ml_dtypes.int4),
    "uint4": np.dtype(ml_dtypes.uint4),
    "int2": np.dtype(ml_dtypes.int2),
    "uint2": np.dtype(ml_dtypes.uint2),
}
"""Those that NumPy lacks, by Tenon's names."""
_EXTRA_NAMES = {dtype: name for name, dtype in _EXTRA_TYPES.items()}


def dtype_of(element: str) -> np.dtype[Any]:
    return _EXTRA_TYPES[element] if element in _EXTRA_TYPES else np.dtype(element)


def element_of(dtype: np.dtype[Any]) -> str:
    return _EXTRA_NAMES.get(dtype, dtype.name)


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: np.dtype[Any] | None
    """None, like the shape, if the model does not state it."""
    shape: tuple[int | tuple[int, int] | None, ...] | None
    """Each a size, the ends of a range, or None for any size."""


def describe(name: str, element: str, ranges: list[tuple[int, int]] | None) -> TensorInfo:
    def size_of(least: int, bound: int) -> int | tuple[int, int] | None:
        if bound == _UNBOUNDED:
            return None
        return bound if least == bound else (least, bound)

    shape = None if ranges is None else tuple(size_of(*each) for each in ranges)
    return TensorInfo(name, None if element == "unknown" else dtype_of(element), shape)


class DeviceTensor:
    """An output that stays in the memory of its device, to be the input of a later call."""

    def __init__(self, tensor: _native.Tensor) -> None:
        self._tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._tensor.shape())

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self._tensor.element())

    def numpy(self) -> Array:
        """A copy on the host."""
        raw = np.empty(math.prod(self.shape) * self.dtype.itemsize, np.uint8)
        self._tensor.read_into(raw)
        return raw.view(self.dtype).reshape(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor on a device can only be copied to the host")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"DeviceTensor(shape={self.shape}, dtype={self.dtype})"


def _wrap_array(array: Array) -> _native.Tensor:
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    if name := _EXTRA_NAMES.get(array.dtype):
        return _native.wrap(array.view(f"u{array.itemsize}"), name)
    if array.dtype.kind not in "biuf":
        raise _native.Error(f"there are no tensors of {array.dtype}")
    return _native.wrap(array)


def _wrap_foreign(tensor: Any) -> _native.Tensor:
    # DLPack cannot say that PyTorch has put off negating a tensor.
    if hasattr(tensor, "resolve_neg"):
        tensor = tensor.resolve_neg()
    try:
        return _native.wrap(tensor)
    except TypeError:
        # NumPy lacks some of DLPack's types, but can gather what is strided, or say why not.
        return _wrap_array(np.from_dlpack(tensor))


def _is_of_kind(array: Array, dtype: np.dtype[Any]) -> bool:
    are_integers = array.dtype.kind in "iu" and dtype.kind in "iu"
    return array.size == 0 or are_integers or np.can_cast(array.dtype, dtype, "same_kind")


def to_native(value: object, info: TensorInfo) -> _native.Tensor:
    """Python's own numbers and lists take the input's type, if that is of their kind."""
    try:
        if isinstance(value, np.ndarray | np.generic):
            return _wrap_array(np.asarray(value))
        if isinstance(value, DeviceTensor):
            return value._tensor
        if hasattr(value, "__dlpack__"):
            return _wrap_foreign(value)
        array = np.asarray(value)
        if info.dtype is not None and _is_of_kind(array, info.dtype):
            array = np.asarray(value, info.dtype)
        return _wrap_array(array)
    except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise _native.Error(
            f"input '{info.name}' must be an array of {info.dtype} in the host's memory, "
            f"which this {type(value).__name__} is not: {error}"
        ) from None


def to_array(tensor: _native.Tensor) -> Array:
    return tensor.view_bytes().view(dtype_of(tensor.element())).reshape(tensor.shape())
