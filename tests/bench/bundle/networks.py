"""The bundle's models in PyTorch, from which they are exported and beside which they are timed."""

from typing import Any

import torch
from torch import nn

MOBILENET_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
"""The expansion, channels, blocks and stride of each, from Sandler et al. (2018)."""


class Product(nn.Module):  # type: ignore[misc]
    def forward(self, a: Any, b: Any) -> Any:
        return a @ b


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return x + super().forward(x)


def convolution(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    """As it is deployed, with its batch normalization folded in."""
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)
    nn.init.kaiming_normal_(layer.weight, a=0.5)
    return layer


def mobilenet_v2() -> Any:
    layers, width = [convolution(3, 32, 3, 2), nn.ReLU6()], 32
    for expansion, channels, blocks, first_stride in MOBILENET_STAGES:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = width * expansion
            block = [convolution(width, wide, 1), nn.ReLU6()] if expansion > 1 else []
            block += [
                convolution(wide, wide, 3, stride, wide),
                nn.ReLU6(),
                convolution(wide, channels, 1),
            ]
            layers.append((Residual if (stride, width) == (1, channels) else nn.Sequential)(*block))
            width = channels
    head = [convolution(width, 1280, 1), nn.ReLU6(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, *head, nn.Linear(1280, 1000))


def bert_layer() -> Any:
    return nn.TransformerEncoderLayer(768, 12, 3072, 0.0, "gelu", 1e-12, batch_first=True)


NETWORKS = {"matmul": Product, "mobilenet-v2": mobilenet_v2, "bert-layer": bert_layer}


def build(name: str) -> Any:
    """With random weights."""
    torch.manual_seed(0)
    return NETWORKS[name]().eval()
