"""The ATen ops that are written in terms of others before they are translated."""

import math

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions

aten = torch.ops.aten


def _attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _output: Tensor,
    _log_sums: Tensor,
    _dropout: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, ...]:
    """Computes the weights again, since the decomposed forward op does not give their log sums."""
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    sharers = query.shape[1] // key.shape[1]
    keys, values = (
        x.unsqueeze(2).expand(-1, -1, sharers, -1, -1).flatten(1, 2) for x in (key, value)
    )
    scores = query @ keys.mT * scale
    if is_causal:
        rows, columns = (torch.arange(size) for size in scores.shape[-2:])
        scores = scores.masked_fill(columns > rows[:, None], -math.inf)
    if attn_mask is not None:
        scores = scores + attn_mask
    weights = aten._safe_softmax(scores, -1).to(query.dtype)
    weighed = weights * (grad @ values.mT)
    scores_grad = (weighed - weights * weighed.sum(-1, keepdim=True)) * scale
    shared = (
        x.unflatten(1, (-1, sharers)).sum(2) for x in (scores_grad.mT @ query, weights.mT @ grad)
    )
    # The op that this replaces gives its heads side by side, and views of its results rely on that.
    return tuple(
        x.transpose(1, 2).contiguous().transpose(1, 2) for x in (scores_grad @ keys, *shared)
    )


DECOMPOSITIONS = {
    **core_aten_decompositions(),
    **get_decompositions(
        [
            aten._native_batch_norm_legit,
            aten._native_batch_norm_legit_functional,
            aten._native_batch_norm_legit_no_training,
            aten.native_batch_norm_backward,
            aten.native_dropout,
            aten.native_group_norm,
            aten.native_layer_norm,
        ]
    ),
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
}
