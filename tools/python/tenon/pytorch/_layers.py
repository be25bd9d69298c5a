"""Translations of ATen's products, convolutions and pools, and of their gradients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from tenon.pytorch._elementwise import scaled
from tenon.pytorch._onnx import OnnxGraph, Operand, Scalar, Tensor, require, translates

aten = torch.ops.aten
Sizes = Sequence[int]


@translates(aten.mm.default, aten.bmm.default)
def _multiply(g: OnnxGraph, x: Tensor, y: Tensor) -> str:
    return g.add("MatMul", x, y)


@translates(aten.addmm.default)
def _multiply_add(
    g: OnnxGraph, bias: Tensor, x: Tensor, y: Tensor, beta: Scalar = 1, alpha: Scalar = 1
) -> str:
    is_plain = alpha == 1 and beta in (0, 1)
    require(is_plain or x.example.dtype != torch.float16, "factors that float16 may not hold")
    product = scaled(g, g.add("MatMul", x, y), alpha)
    return product if beta == 0 else g.add("Add", product, scaled(g, bias.name, beta))


def _for_each_axis(sizes: int | Sizes, rank: int) -> list[int]:
    each = [sizes] if isinstance(sizes, int) else list(sizes)
    return each * rank if len(each) == 1 else each


def _window(
    x: Tensor, stride: Sizes, padding: int | Sizes, dilation: int | Sizes
) -> dict[str, Any]:
    """As the attributes of an ONNX node."""
    rank = x.rank - 2
    return {
        "strides": _for_each_axis(stride, rank),
        "pads": _for_each_axis(padding, rank) * 2,
        "dilations": _for_each_axis(dilation, rank),
    }


def _swap_leading(g: OnnxGraph, x: Operand, rank: int) -> str:
    return g.add("Transpose", x, perm=[1, 0, *range(2, rank)])


def _spread_back(
    g: OnnxGraph, grad: Tensor, x: Tensor, weight: str, taps: Sizes, groups: int, **window: Any
) -> str:
    """The gradient of a convolution's input."""
    axes = zip(x.shape[2:], grad.shape[2:], taps, *window.values(), strict=False)
    unread = [
        size + 2 * pad - (count - 1) * stride - (tap - 1) * dilation - 1
        for size, count, tap, stride, pad, dilation in axes
    ]
    return g.add("ConvTranspose", grad, weight, group=groups, output_padding=unread, **window)


@translates(aten.convolution.default)
def _convolve(
    g: OnnxGraph,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> str:
    window = _window(x, stride, padding, dilation)
    if transposed:
        window["output_padding"] = _for_each_axis(output_padding, x.rank - 2)
    operands = [x, weight, bias] if bias else [x, weight]
    return g.add("ConvTranspose" if transposed else "Conv", *operands, group=groups, **window)


def _weight_gradient(
    g: OnnxGraph, grad: Tensor, x: Tensor, weight: Tensor, groups: int, window: dict[str, Any]
) -> str:
    """A convolution of the input by the gradient, with images and channels exchanged."""
    batch, channels, *sizes = x.shape
    by_group = g.reshape(x, [batch, groups, channels // groups, *sizes])
    swapped = g.add("Transpose", by_group, perm=[2, 1, 0, *range(3, x.rank + 1)])
    products = g.add(
        "Conv",
        g.reshape(swapped, [channels // groups, groups * batch, *sizes]),
        _swap_leading(g, grad, x.rank),
        group=groups,
        strides=window["dilations"],
        dilations=window["strides"],
        pads=window["pads"],
    )
    return g.crop(_swap_leading(g, products, x.rank), weight.shape)


@translates(aten.convolution_backward.default)
def _convolve_backward(
    g: OnnxGraph,
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    _bias_sizes: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    _output_padding: Sizes,
    groups: int,
    wanted: Sequence[bool],
) -> list[str | None]:
    window = _window(x, stride, padding, dilation)
    results: list[str | None] = [None] * 3
    if wanted[0] and transposed:
        results[0] = g.crop(g.add("Conv", grad, weight, group=groups, **window), x.shape)
    elif wanted[0]:
        results[0] = _spread_back(g, grad, x, weight.name, weight.shape[2:], groups, **window)
    if wanted[1]:
        ends = (x, grad) if transposed else (grad, x)
        results[1] = _weight_gradient(g, *ends, weight, groups, window)
    if wanted[2]:
        results[2] = g.add("ReduceSum", grad, g.constant([0, *range(2, x.rank)]), keepdims=0)
    return results


def _pool_window(
    x: Tensor, kernel: Sizes, stride: Sizes, padding: int | Sizes, dilation: int | Sizes = 1
) -> dict[str, Any]:
    require(x.rank == 4, "no batch")
    return {
        "kernel_shape": _for_each_axis(kernel, 2),
        **_window(x, stride or kernel, padding, dilation),
    }


@translates(aten.max_pool2d_with_indices.default)
def _max_pool(
    g: OnnxGraph,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes = (),
    padding: int | Sizes = 0,
    dilation: int | Sizes = 1,
    ceil_mode: bool = False,
) -> list[str | None]:
    window = _pool_window(x, kernel_size, stride, padding, dilation)
    if not g.wants(1):
        return [g.add("MaxPool", x, ceil_mode=int(ceil_mode), **window), None]
    values, positions = g.add_many("MaxPool", 2, x, ceil_mode=int(ceil_mode), **window)
    # ONNX counts through the whole tensor, and PyTorch through each plane.
    planes = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], 1, 1)
    return [values, g.add("Sub", positions, g.constant(planes * math.prod(x.shape[2:])))]


@translates(aten.max_pool2d_with_indices_backward.default)
def _max_pool_backward(g: OnnxGraph, grad: Tensor, x: Tensor, *rest: Any) -> str:
    planes = math.prod(x.shape[:-2])
    positions, values = (
        g.reshape(y, [planes, math.prod(grad.shape[-2:])]) for y in (rest[-1], grad)
    )
    zeros = g.expand(g.cast(0), [planes, math.prod(x.shape[-2:])])
    sums = g.add("ScatterElements", zeros, positions, values, axis=1, reduction="add")
    return g.reshape(sums, x.shape)


@translates(aten.avg_pool2d.default)
def _average_pool(
    g: OnnxGraph,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes = (),
    padding: int | Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> str:
    require(divisor_override is None, "a divisor of its own")
    modes = {"ceil_mode": int(ceil_mode), "count_include_pad": int(count_include_pad)}
    return g.add("AveragePool", x, **modes, **_pool_window(x, kernel_size, stride, padding))


@translates(aten.avg_pool2d_backward.default)
def _average_pool_backward(
    g: OnnxGraph,
    grad: Tensor,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes,
    padding: int | Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> str:
    window = _pool_window(x, kernel_size, stride, padding)
    is_even = count_include_pad or not any(window["pads"])
    require(is_even and not ceil_mode and divisor_override is None, "windows that weigh unequally")
    taps = window.pop("kernel_shape")
    weight = g.expand(g.cast(1 / math.prod(taps)), [x.shape[1], 1, *taps])
    return _spread_back(g, grad, x, weight, taps, x.shape[1], **window)


def _even_kernel(x: Tensor, counts: Sizes) -> list[int]:
    pairs = list(zip(x.shape[-2:], counts, strict=True))
    require(all(size % count == 0 for size, count in pairs), "windows of different sizes")
    return [size // count for size, count in pairs]


@translates(aten._adaptive_avg_pool2d.default)
def _adaptive_pool(g: OnnxGraph, x: Tensor, counts: Sizes) -> str:
    return str(_average_pool(g, x, _even_kernel(x, counts)))


@translates(aten._adaptive_avg_pool2d_backward.default)
def _adaptive_pool_backward(g: OnnxGraph, grad: Tensor, x: Tensor) -> str:
    return str(_average_pool_backward(g, grad, x, _even_kernel(x, grad.shape[-2:]), ()))
