"""Checks that MiniLM matches ONNX Runtime at 100 lengths, for at most three compilations."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.numpy_helper

from tests.models.runners import TOLERANCE, open_reference
from tests.models.zoo import CASES, sentence_inputs

CALLS = 100
LONGEST = 128
MOST_COMPILATIONS = 3


def write_case(folder: Path, lengths: list[int]) -> None:
    """Writes an ONNX test case with a data set for each length, in that order."""
    case = CASES["minilm-128"]
    reference = open_reference(case)
    (folder / "model.onnx").symlink_to(case.model())
    magnitudes = []
    for number, length in enumerate(lengths):
        inputs = sentence_inputs(length)
        outputs = reference.run(None, inputs)
        magnitudes += [float(np.abs(output).max()) for output in outputs]
        data_set = folder / f"test_data_set_{number:03}"
        data_set.mkdir()
        in_order = [inputs[declared.name] for declared in reference.get_inputs()]
        for kind, arrays in (("input", in_order), ("output", outputs)):
            for index, array in enumerate(arrays):
                tensor = onnx.numpy_helper.from_array(array)
                onnx.save_tensor(tensor, data_set / f"{kind}_{index}.pb")
    (folder / "data.json").write_text(json.dumps({"rtol": 0, "atol": TOLERANCE * min(magnitudes)}))


def check(tenon: Path, order: str, lengths: list[int]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        write_case(Path(folder), lengths)
        command = [str(tenon), "check", folder, "--target", "cpu"]
        report = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    found = re.match(r"pass .*: ((\d+) compilations? for .*)", report)
    passed = found is not None and int(found[2]) <= MOST_COMPILATIONS
    print(f"minilm, {order:<10}{'ok' if passed else 'FAILED':<8}{found[1] if found else report}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    tenon = parser.parse_args().tenon

    lengths = np.linspace(1, LONGEST, CALLS).round().astype(int)
    orders = {"rising": lengths, "shuffled": np.random.default_rng(0).permutation(lengths)}
    results = [check(tenon, name, order.tolist()) for name, order in orders.items()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
