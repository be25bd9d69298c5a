"""Writes an ONNX file from a model in ONNX's text syntax."""

import argparse
from pathlib import Path

import onnx
import onnx.numpy_helper
import onnx.parser

DEFAULT_HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", type=Path, help="without a <...> header, the opset is 17")
parser.add_argument("model", type=Path)
parser.add_argument("--external-data", action="store_true", help="put the weights in MODEL.data")
args = parser.parse_args()

lines = args.text.read_text().splitlines()
text = "\n".join(line for line in lines if not line.lstrip().startswith(("//", "#"))).lstrip()
model = onnx.parser.parse_model(text if text.startswith("<") else DEFAULT_HEADER + text)

if args.external_data:
    # Only raw data can be external, and the parser fills the typed fields.
    for weight in model.graph.initializer:
        weight.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight), weight.name)
        )

onnx.save_model(
    model,
    str(args.model),
    save_as_external_data=args.external_data,
    location=f"{args.model.name}.data",
    size_threshold=0,
)
