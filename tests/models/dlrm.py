"""A deep learning recommendation model (Naumov et al., 2019), which no model library provides."""

from itertools import pairwise

import torch

WIDTH = 64
"""The length of each feature's vector."""


def perceptron(*sizes: int) -> torch.nn.Sequential:
    layers = torch.nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        layers.extend([torch.nn.Linear(inputs, outputs), torch.nn.ReLU()])
    return layers


class Dlrm(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, dense_features: int, tables: int, rows: int) -> None:
        super().__init__()
        self.tables = torch.nn.ModuleList(torch.nn.Embedding(rows, WIDTH) for _ in range(tables))
        self.bottom = perceptron(dense_features, 512, 256, WIDTH)
        # Each distinct pair among the tables' vectors and the dense features' one.
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, offset=-1))
        self.top = perceptron(WIDTH + self.pairs.shape[1], 512, 256)
        self.score = torch.nn.Linear(256, 1)

    def forward(self, dense: torch.Tensor, sparse: torch.Tensor) -> torch.Tensor:
        """`sparse` holds a bag of rows for each sample and table."""
        summary = self.bottom(dense)
        bags = [table(sparse[:, index]).sum(dim=1) for index, table in enumerate(self.tables)]
        vectors = torch.stack([summary, *bags], dim=1)
        products = (vectors @ vectors.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        return torch.sigmoid(self.score(self.top(torch.cat([summary, products], dim=1))))
