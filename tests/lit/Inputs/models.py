"""For tests that build models which ONNX's text syntax cannot express, or many small ones."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

IMPORTS = '"" : 18, "local" : 1'


def function(text, imports=IMPORTS):
    """A function of the domain `local`."""
    return model(f'g () => () {{}} <domain: "local", opset_import: [{imports}]> {text}').functions[
        0
    ]


def model(graph, *functions):
    parsed = onnx.parser.parse_model(f"<ir_version: 8, opset_import: [{IMPORTS}]> {graph}")
    parsed.functions.extend(functions)
    return parsed


def add_field(message, number, value):
    """Adds a string or a message by its number in onnx.proto, as Debian's ONNX lacks newer ones."""
    data = value.encode() if isinstance(value, str) else value.SerializeToString()
    # A field's length and bytes are encoded alike, whatever its number.
    encoded = onnx.AttributeProto(s=data).SerializeToString()[1:]
    message.MergeFromString(bytes([number << 3 | 2]) + encoded)
    return message


def run(proto, *options):
    """Prints the outputs or the error of `tenon run`, and the exit status if it is not 0."""
    Path("model.onnx").write_bytes(proto.SerializeToString())
    result = subprocess.run(
        ["tenon", "run", "model.onnx", *options], capture_output=True, text=True
    )
    for line in result.stdout.splitlines():
        if line.startswith("output"):
            print(line)
    if result.returncode:
        print(f"status {result.returncode}: {result.stderr.strip()}")


def expect(proto, inputs, outputs, *options, warning=None):
    """Fails unless `tenon run` gives `outputs` for the named `inputs`, and only that warning."""
    Path("model.onnx").write_bytes(proto.SerializeToString())
    np.savez("inputs.npz", **inputs)
    command = ["tenon", "run", "model.onnx", "--input", "inputs.npz", "--output-dir", "out"]
    result = subprocess.run([*command, *options], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert warning in result.stderr if warning else "warning" not in result.stderr, result.stderr
    assert len(outputs) == len(proto.graph.output)
    for index, wanted in enumerate(outputs):
        got = np.load(f"out/output_{index}.npy")
        assert got.shape == np.shape(wanted), (index, got.shape, np.shape(wanted))
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
