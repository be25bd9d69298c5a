"""Generates text with GPT-2, whose KV cache stays on the device from one token to the next.

usage: generate.py PROMPT [TARGET]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer, DynamicCache, GPT2LMHeadModel

import tenon

NAME = "openai-community/gpt2"
MOST_TOKENS = 128


class Step(torch.nn.Module):  # type: ignore[misc]
    """From one token and each layer's keys and values, to the next token and the longer ones."""

    def __init__(self, network: GPT2LMHeadModel) -> None:
        super().__init__()
        self.network = network

    def forward(self, token: torch.Tensor, past: list[torch.Tensor]) -> list[torch.Tensor]:
        cache = DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        logits = self.network(token, past_key_values=cache).logits
        present = [each for layer in cache.layers for each in (layer.keys, layer.values)]
        return [logits.argmax(-1), *present]


def compile_step(network: GPT2LMHeadModel, folder: Path, target: str) -> tenon.Model:
    config = network.config
    heads, width = config.n_head, config.n_embd // config.n_head
    names = [f"past_{index}" for index in range(2 * config.n_layer)]
    length = torch.export.Dim("length")
    torch.onnx.export(
        Step(network).eval(),
        (torch.zeros(1, 1, dtype=torch.int64), [torch.zeros(1, heads, 3, width) for _ in names]),
        folder / "step.onnx",
        input_names=["token", *names],
        dynamic_shapes=(None, [{2: length}] * len(names)),
        verbose=False,
    )
    shape = 1, heads, (0, MOST_TOKENS), width
    return tenon.compile(folder / "step.onnx", target, shapes=dict.fromkeys(names, shape))


def generate(step: tenon.Model, prompt: list[int]) -> Iterator[int]:
    cache = [output.name for output in step.outputs[1:]]
    _, heads, _, width = step.inputs[1].shape or ()
    past: list[Any] = [np.zeros(np.array([1, heads, 0, width]), np.float32)] * len(cache)
    tokens = list(prompt)
    for position in range(MOST_TOKENS):
        following, *past = step.run([[[tokens[position]]], *past], keep=cache)
        if position + 1 == len(tokens):
            tokens.append(following.item())
            yield tokens[-1]


def main(prompt: str, target: str = "cpu") -> None:
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    with tempfile.TemporaryDirectory() as folder:
        step = compile_step(GPT2LMHeadModel.from_pretrained(NAME), Path(folder), target)
        print(prompt, end="")
        for token in generate(step, tokenizer.encode(prompt)):
            print(tokenizer.decode(token), end="", flush=True)
    print()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not sys.argv[1]:
        sys.exit(__doc__)
    main(*sys.argv[1:])
