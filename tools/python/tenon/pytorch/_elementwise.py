"""Translations of ATen's elementwise ops and reductions."""

import math
from collections.abc import Sequence
from functools import partial

import torch

from tenon.pytorch._onnx import OnnxGraph, Scalar, Tensor, in_float32, require, translates

aten = torch.ops.aten
Number = Tensor | Scalar


def _apply(op: str, g: OnnxGraph, *operands: Number) -> str:
    require(g.result.dtype != torch.bool, "bools")
    return g.add(op, *(g.cast(x) for x in operands))


def _round(op: str, g: OnnxGraph, x: Tensor) -> str:
    return g.add(op, x) if x.example.is_floating_point() else x.name


def _compare(op: str, g: OnnxGraph, x: Tensor, y: Number) -> str:
    dtype = torch.result_type(x.example, y.example if isinstance(y, Tensor) else y)
    dtype = torch.uint8 if dtype == torch.bool else dtype
    return g.add(op, g.cast(x, dtype), g.cast(y, dtype))


def _logical(op: str, g: OnnxGraph, *operands: Number) -> str:
    prefix = "" if g.result.dtype == torch.bool else "Bitwise"
    return g.add(prefix + op, *(g.cast(x) for x in operands))


for _name in (
    *("Abs", "Neg", "Relu"),
    *("Erf", "Exp", "Log", "Reciprocal", "Sigmoid", "Sqrt"),
    *("Acos", "Asin", "Atan", "Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh"),
):
    translates(getattr(aten, _name.lower()).default)(partial(_apply, _name))
for _name in "Ceil", "Floor", "Round":
    translates(getattr(aten, _name.lower()).default)(partial(_round, _name))
for _packet, _name in (
    (aten.eq, "Equal"),
    (aten.lt, "Less"),
    (aten.le, "LessOrEqual"),
    (aten.gt, "Greater"),
    (aten.ge, "GreaterOrEqual"),
):
    translates(_packet.Tensor, _packet.Scalar)(partial(_compare, _name))
translates(aten.mul.Tensor, aten.mul.Scalar)(in_float32(partial(_apply, "Mul")))
translates(aten.div.Tensor, aten.div.Scalar)(in_float32(partial(_apply, "Div")))
translates(aten.maximum.default)(partial(_apply, "Max"))
translates(aten.minimum.default)(partial(_apply, "Min"))
for _power in aten.pow.Tensor_Scalar, aten.pow.Tensor_Tensor, aten.pow.Scalar:
    translates(_power)(in_float32(partial(_apply, "Pow")))
translates(aten.logical_not.default, aten.bitwise_not.default)(partial(_logical, "Not"))
translates(aten.logical_and.default, aten.bitwise_and.Tensor)(partial(_logical, "And"))
translates(aten.logical_or.default, aten.bitwise_or.Tensor)(partial(_logical, "Or"))
translates(aten.logical_xor.default, aten.bitwise_xor.Tensor)(partial(_logical, "Xor"))


def scaled(g: OnnxGraph, x: str, factor: Scalar) -> str:
    return x if factor == 1 else g.add("Mul", x, g.cast(factor))


def _sum(op: str, g: OnnxGraph, x: Number, y: Number, alpha: Scalar = 1) -> str:
    require(g.result.dtype != torch.bool, "bools")
    return g.add(op, g.cast(x), scaled(g, g.cast(y), alpha))


translates(aten.add.Tensor, aten.add.Scalar)(in_float32(partial(_sum, "Add")))
translates(aten.sub.Tensor, aten.sub.Scalar)(in_float32(partial(_sum, "Sub")))


@translates(aten.ne.Tensor, aten.ne.Scalar)
def _not_equal(g: OnnxGraph, x: Tensor, y: Number) -> str:
    return g.add("Not", _compare("Equal", g, x, y))


@translates(aten.isnan.default)
def _is_nan(g: OnnxGraph, x: Tensor) -> str:
    return g.add("Not", _compare("Equal", g, x, x))


@translates(aten.sign.default)
def _sign(g: OnnxGraph, x: Tensor) -> str:
    return g.add("Where", _is_nan(g, x), g.cast(0), _apply("Sign", g, x))


@translates(aten.rsqrt.default)
@in_float32
def _reciprocal_root(g: OnnxGraph, x: Tensor) -> str:
    return g.add("Reciprocal", _apply("Sqrt", g, x))


@translates(aten.where.self)
def _where(g: OnnxGraph, condition: Tensor, x: Number, y: Number) -> str:
    return g.add("Where", condition, g.cast(x), g.cast(y))


@translates(aten.clamp.default, aten.clamp.Tensor)
def _clamp(g: OnnxGraph, x: Tensor, min: Number | None = None, max: Number | None = None) -> str:
    raised = g.cast(x) if min is None else _apply("Max", g, x, min)
    return raised if max is None else g.add("Min", raised, g.cast(max))


@translates(aten.hardtanh.default)
def _hard_tanh(g: OnnxGraph, x: Tensor, min_val: Scalar = -1, max_val: Scalar = 1) -> str:
    return str(_clamp(g, x, min_val, max_val))


@translates(aten.leaky_relu.default)
@in_float32
def _leaky_relu(g: OnnxGraph, x: Tensor, negative_slope: Scalar = 0.01) -> str:
    return g.add("Where", _compare("Greater", g, x, 0), x, scaled(g, x.name, negative_slope))


@translates(aten.gelu.default)
def _gelu(g: OnnxGraph, x: Tensor, approximate: str = "none") -> str:
    return g.add("Gelu", x, approximate=approximate)


def _softmax(op: str, g: OnnxGraph, x: Tensor, dim: int, _half_to_float: bool) -> str:
    require(x.rank > 0, "a scalar")
    return g.add(op, g.cast(x), axis=dim)


translates(aten._softmax.default)(partial(_softmax, "Softmax"))
translates(aten._log_softmax.default)(partial(_softmax, "LogSoftmax"))


def _reduce(
    op: str,
    g: OnnxGraph,
    x: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> str:
    """No dimensions stand for all."""
    axes = [dim] if isinstance(dim, int) else list(dim or range(x.rank))
    return g.add(op, g.cast(x), g.constant(axes), keepdims=int(keepdim)) if x.rank else g.cast(x)


translates(aten.sum.default, aten.sum.dim_IntList)(partial(_reduce, "ReduceSum"))
translates(aten.mean.default, aten.mean.dim)(partial(_reduce, "ReduceMean"))
translates(aten.amax.default, aten.max.default)(partial(_reduce, "ReduceMax"))
translates(aten.amin.default, aten.min.default)(partial(_reduce, "ReduceMin"))


@translates(aten.any.default, aten.any.dim)
def _any(g: OnnxGraph, x: Tensor, dim: int | None = None, keepdim: bool = False) -> str:
    require(g.result.dtype == torch.bool, "bytes")
    return _reduce("ReduceMax", g, x, dim, keepdim)


@translates(aten.cumsum.default)
@in_float32
def _running_sum(g: OnnxGraph, x: Tensor, dim: int, dtype: torch.dtype | None = None) -> str:
    return g.add("CumSum", g.cast(x), g.constant(dim)) if x.rank else g.cast(x)


@translates(aten.var_mean.correction)
@in_float32
def _variance_and_mean(
    g: OnnxGraph,
    x: Tensor,
    dim: Sequence[int] | None = None,
    correction: Scalar | None = None,
    keepdim: bool = False,
) -> list[str]:
    require(x.rank > 0 and x.example.numel() > 0, "a scalar or no elements")
    axes = list(dim or range(x.rank))
    mean = g.add("ReduceMean", x, g.constant(axes))
    deviations = g.add("Sub", x, mean)
    squares = g.add("ReduceSum", g.add("Mul", deviations, deviations), g.constant(axes))
    count = math.prod(x.shape[axis] for axis in axes) - (1 if correction is None else correction)
    variance = g.add("Div", squares, g.constant(max(count, 0), x.example.dtype))
    shape = (g.result if torch.is_tensor(g.result) else g.result[0]).shape
    return [g.reshape(variance, shape), g.reshape(mean, shape)]


@translates(aten.var.correction)
def _variance(g: OnnxGraph, *arguments: object, **keywords: object) -> str:
    return str(_variance_and_mean(g, *arguments, **keywords)[0])
