"""Translations of the ATen ops that make tensors, or only move their elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import Node

from tenon.pytorch._onnx import OnnxGraph, Scalar, Tensor, require, translates

aten = torch.ops.aten


@translates(
    aten._to_copy.default,
    aten.alias.default,
    aten.clone.default,
    aten.detach.default,
    aten.lift_fresh_copy.default,
)
def _copy(g: OnnxGraph, x: Tensor, **_: Any) -> str:
    return g.cast(x)


@translates(aten.copy.default)
def _overwrite(g: OnnxGraph, _target: Tensor, source: Tensor, *_: Any) -> str:
    return g.expand(g.cast(source), g.result.shape)


@translates(
    aten._unsafe_view.default,
    aten.squeeze.dim,
    aten.squeeze.dims,
    aten.unsqueeze.default,
    aten.view.default,
)
def _reshape(g: OnnxGraph, x: Tensor, *_: Any) -> str:
    return g.reshape(x, g.result.shape)


def only_reshapes(as_strided: Node) -> bool:
    """Whether it gives just its input's elements, in order, wherever in its storage that starts."""
    x, result = as_strided.all_input_nodes[0].meta["val"], as_strided.meta["val"]
    is_dense = x.is_contiguous() and result.is_contiguous() and x.numel() == result.numel()
    return bool(is_dense) and all(offset is None for offset in as_strided.args[3:])


@translates(aten.as_strided.default)
def _restride(g: OnnxGraph, x: Tensor, *_: Any) -> str:
    require(only_reshapes(g.node), "strides that do more than reshape")
    return g.reshape(x, g.result.shape)


@translates(aten.expand.default)
def _expand(g: OnnxGraph, x: Tensor, *_: Any, **__: Any) -> str:
    return g.expand(x, g.result.shape)


@translates(aten.permute.default)
def _permute(g: OnnxGraph, x: Tensor, dims: Sequence[int]) -> str:
    return g.add("Transpose", x, perm=[dim % x.rank for dim in dims]) if dims else x.name


@translates(aten.slice.Tensor)
def _slice(
    g: OnnxGraph,
    x: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> str:
    first, last, _ = slice(start, end).indices(x.shape[dim])
    return g.add("Slice", x, *(g.constant([number]) for number in (first, last, dim, step)))


@translates(aten.select.int)
def _select(g: OnnxGraph, x: Tensor, dim: int, index: int) -> str:
    first = index % x.shape[dim]
    return g.reshape(_slice(g, x, dim, first, first + 1), g.result.shape)


@translates(aten.split_with_sizes.default)
def _split(g: OnnxGraph, x: Tensor, sizes: Sequence[int], dim: int = 0) -> list[str]:
    return g.add_many("Split", len(sizes), x, g.constant(sizes), axis=dim)


@translates(aten.cat.default)
def _concatenate(g: OnnxGraph, parts: Sequence[Tensor], dim: int = 0) -> str:
    # PyTorch lets an empty list join anything.
    return g.add("Concat", *(g.cast(x) for x in parts if x.rank == g.result.dim()), axis=dim)


@translates(aten.slice_scatter.default)
def _replace_slice(
    g: OnnxGraph,
    x: Tensor,
    part: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> str:
    first, last, _ = slice(start, end).indices(x.shape[dim])
    if step > 1:
        sources = np.arange(x.shape[dim])
        sources[first:last:step] = x.shape[dim] + np.arange(part.shape[dim])
        both = g.add("Concat", x, g.cast(part), axis=dim)
        return g.add("Gather", both, g.constant(sources), axis=dim)
    before, after = _slice(g, x, dim, 0, first), _slice(g, x, dim, first + part.shape[dim])
    return g.add("Concat", before, g.cast(part), after, axis=dim)


@translates(aten.select_scatter.default)
def _replace_index(g: OnnxGraph, x: Tensor, part: Tensor, dim: int, index: int) -> str:
    example = part.example.unsqueeze(dim)
    first = index % x.shape[dim]
    return str(_replace_slice(g, x, Tensor(g.reshape(part, example.shape), example), dim, first))


@translates(aten.constant_pad_nd.default)
def _pad(g: OnnxGraph, x: Tensor, pad: Sequence[int], value: Scalar = 0) -> str:
    untouched = [0] * (x.rank - len(pad) // 2)
    amounts = [*untouched, *pad[-2::-2], *untouched, *pad[::-2]]
    return g.add("Pad", x, g.constant(amounts), g.cast(value))


@translates(aten.repeat.default)
def _repeat(g: OnnxGraph, x: Tensor, counts: Sequence[int]) -> str:
    return g.add("Tile", g.reshape(x, [1] * (len(counts) - x.rank) + x.shape), g.constant(counts))


@translates(aten.embedding.default)
def _embed(g: OnnxGraph, table: Tensor, indices: Tensor, *_: Any) -> str:
    g.check_indices(indices, table.shape[0])
    return g.add("Gather", table, indices)


@translates(aten.index_select.default)
def _select_indices(g: OnnxGraph, x: Tensor, dim: int, indices: Tensor) -> str:
    require(x.rank > 0, "a scalar")
    g.check_indices(indices, x.shape[dim])
    return g.reshape(g.add("Gather", x, indices, axis=dim), g.result.shape)


@translates(aten.index.Tensor)
def _index(g: OnnxGraph, x: Tensor, indices: Sequence[Tensor | None]) -> str:
    given = [(axis, index) for axis, index in enumerate(indices) if index]
    require(
        len(given) == 1 and given[0][1].example.dtype == torch.int64, "masks or several indices"
    )
    ((axis, index),) = given
    g.check_indices(index, x.shape[axis], counts_back=True)
    return g.add("Gather", x, index, axis=axis)


@translates(aten.gather.default)
def _gather(g: OnnxGraph, x: Tensor, dim: int, indices: Tensor, **_: Any) -> str:
    require(x.rank == indices.rank > 0, "a scalar")
    g.check_indices(indices, x.shape[dim])
    return g.add("GatherElements", x, indices, axis=dim)


def _scatter(g: OnnxGraph, x: Tensor, dim: int, indices: Tensor, values: str, how: str) -> str:
    require(x.rank == indices.rank > 0, "a scalar")
    require(how == "none" or x.example.dtype != torch.bool, "bools")
    g.check_indices(indices, x.shape[dim])
    return g.add("ScatterElements", x, indices, values, axis=dim, reduction=how)


@translates(aten.scatter.value)
def _scatter_number(g: OnnxGraph, x: Tensor, dim: int, indices: Tensor, value: Scalar) -> str:
    return _scatter(g, x, dim, indices, g.expand(g.cast(value), indices.shape), "none")


@translates(aten.scatter_add.default)
def _scatter_sums(g: OnnxGraph, x: Tensor, dim: int, indices: Tensor, values: Tensor) -> str:
    return _scatter(g, x, dim, indices, g.crop(values, indices.shape), "add")


@translates(aten.index_put.default)
def _put_rows(
    g: OnnxGraph, x: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
) -> str:
    require(
        len(indices) == 1 and indices[0].example.dtype == torch.int64, "masks or several indices"
    )
    require(not accumulate or x.example.dtype != torch.bool, "bools")
    g.check_indices(indices[0], x.shape[0], counts_back=True)
    rows = g.reshape(indices[0], [*indices[0].shape, 1])
    updates = g.expand(g.cast(values), indices[0].shape + x.shape[1:])
    return g.add("ScatterND", x, rows, updates, reduction="add" if accumulate else "none")


@translates(aten.full.default, aten.full_like.default)
def _fill(g: OnnxGraph, _like: Any, value: Scalar, **_: Any) -> str:
    return g.expand(g.cast(value), g.result.shape)


@translates(aten.empty.memory_format, aten.empty_permuted.default, aten.empty_strided.default)
def _empty(g: OnnxGraph, *_: Any, **__: Any) -> str:
    return str(_fill(g, None, 0))


@translates(aten.scalar_tensor.default)
def _scalar(g: OnnxGraph, value: Scalar, **_: Any) -> str:
    return g.cast(value)


@translates(aten.arange.start_step)
def _range(g: OnnxGraph, start: Scalar, _end: Scalar, step: Scalar = 1, **_: Any) -> str:
    return g.constant(start + step * np.arange(g.result.numel()), g.result.dtype)
