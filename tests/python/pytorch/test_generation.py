import runpy
from itertools import islice

import torch
from support import DIGITS
from transformers import AutoTokenizer, GPT2LMHeadModel

example = runpy.run_path(DIGITS.parents[1] / "generate" / "generate.py")


def test_gpt2_generates_the_tokens_of_transformers(tmp_path):
    network = GPT2LMHeadModel.from_pretrained(example["NAME"])
    prompt = AutoTokenizer.from_pretrained(example["NAME"]).encode("A joint that holds is")
    expected = network.generate(torch.tensor([prompt]), max_new_tokens=32, do_sample=False)

    step = example["compile_step"](network, tmp_path, "cpu")
    assert list(islice(example["generate"](step, prompt), 32)) == expected[0, -32:].tolist()
    assert step.compilations == 1
