"""Runs node tests with their inputs' dimensions bounded, and room to spare past each extent."""

import shutil
import tempfile
from pathlib import Path

import onnx

from tests.conformance.reports import Report, check

SPARE = 3


def bound_inputs(model: onnx.ModelProto, axes: slice) -> list[str]:
    """Names the dimensions on `axes` by their sizes, and returns the options that bound them."""
    options = []
    for declared in model.graph.input:
        tensor = declared.type.tensor_type
        dimensions = list(tensor.shape.dim)
        sizes = [dimension.dim_value for dimension in dimensions]
        # A list of integers is likely to be a shape, and a size of 1 to broadcast.
        is_list = len(sizes) == 1 and tensor.elem_type == onnx.TensorProto.INT64
        if is_list or not all(sizes) or all(size == 1 for size in sizes[axes]):
            continue
        words = list(map(str, sizes))
        for axis in range(len(sizes))[axes]:
            if sizes[axis] > 1:
                dimensions[axis].dim_param = f"n{sizes[axis]}"
                words[axis] = f"1..{sizes[axis] + SPARE}"
        options += ["--shape", f"{declared.name}={'x'.join(words)}"]
    return options


def check_case(tenon: Path, case: Path) -> Report:
    """Bounds every axis or, if that is refused, only the first."""
    for axes in (slice(None), slice(1)):
        with tempfile.TemporaryDirectory() as folder:
            file = shutil.copytree(case, Path(folder) / case.name) / "model.onnx"
            model = onnx.load(file)
            options = bound_inputs(model, axes)
            onnx.save(model, file)
            (report,) = check(tenon, "cpu", Path(folder), options)
        if report.verdict != "refused":
            break
    return report


def check_bounded(tenon: Path, folder: Path) -> list[Report]:
    """Checks one case for each way of using an op, since each needs a process of its own."""
    chosen: dict[tuple[str, ...], Path] = {}
    for case in sorted(folder.iterdir()):
        model = onnx.load(case / "model.onnx")
        node, *others = model.graph.node
        if not others and bound_inputs(model, slice(None)):
            names = sorted(attribute.name for attribute in node.attribute)
            chosen.setdefault((node.op_type, str(len(node.input)), *names), case)
    return [check_case(tenon, case) for case in chosen.values()]
