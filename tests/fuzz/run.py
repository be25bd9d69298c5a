"""Runs libFuzzer targets, from seeds that are made out of ONNX's node tests.

Each target's corpus and findings stay in the build folder. Other options go to libFuzzer.
"""

import argparse
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
MOST_SEED_BYTES = 2048
MOST_CONSTANT_ELEMENTS = 8
SEEDS_FOR_EACH_KIND = 4
MOST_ARTIFACT_BYTES = 32768
ARTIFACT_CASES = (
    ("test_relu", "--target=cpu", "--target=npu"),
    ("test_if", "--target=cpu"),
    ("test_gather_0", "--target=cpu"),
    ("test_nonzero_example", "--target=cpu"),
    ("test_mish", "--target=npu", "--pin=Mish=cpu"),
)
TARGETS = ("importer", "tensors", "artifact")


def with_constant_lists(case: Path) -> onnx.ModelProto:
    """The importer reads short lists, such as shapes and axes, so those go into the model."""
    model = onnx.load(case / "model.onnx")
    for index, value in reversed(list(enumerate(model.graph.input))):
        if value.type.tensor_type.elem_type in (onnx.TensorProto.INT64, onnx.TensorProto.FLOAT):
            tensor = onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb")
            array = numpy_helper.to_array(tensor)
            if index > 0 and array.ndim <= 1 and array.size <= MOST_CONSTANT_ELEMENTS:
                constant = helper.make_tensor(value.name, tensor.data_type, array.shape, array)
                model.graph.initializer.append(constant)
                del model.graph.input[index]
    for output in model.graph.output:
        output.ClearField("type")
    return model


def model_seeds() -> Iterator[tuple[object, bytes]]:
    for case in sorted(CASES.iterdir()):
        model = with_constant_lists(case)
        last = model.graph.node[-1]
        kind = last.op_type, len(last.input), *(attribute.name for attribute in last.attribute)
        yield kind, model.SerializeToString()


def tensor_seeds() -> Iterator[tuple[object, bytes]]:
    for file in sorted(CASES.glob("test_cast*/test_data_set_0/*.pb")):
        yield onnx.load_tensor(file).data_type, file.read_bytes()
    for code in "?", "i1", ">u2", "<i8", "f2", ">f4", "f8":
        array = np.arange(6).reshape(2, 3).astype(code)
        for save in np.save, np.savez, np.savez_compressed:
            for layout in array, array.T:
                stream = io.BytesIO()
                save(stream, layout)
                yield (code, save), stream.getvalue()


def artifact_seeds(tenon: Path) -> Iterator[tuple[object, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        artifact = Path(scratch) / "seed.tnn"
        for case, *options in ARTIFACT_CASES:
            command = [tenon, "compile", CASES / case / "model.onnx", "-o", artifact, *options]
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
            yield case, artifact.read_bytes()


def write_seeds(seeds: Iterator[tuple[object, bytes]], most_bytes: int, corpus: Path) -> None:
    kinds: dict[object, list[bytes]] = {}
    for kind, seed in seeds:
        if len(seed) <= most_bytes:
            kinds.setdefault(kind, []).append(seed)
    corpus.mkdir(parents=True, exist_ok=True)
    chosen = (seed for alike in kinds.values() for seed in alike[:SEEDS_FOR_EACH_KIND])
    for number, seed in enumerate(chosen):
        (corpus / f"seed-{number}").write_bytes(seed)


def fuzz(tenon: Path, build: Path, target: str, seconds: int, options: list[str]) -> bool:
    seeds, most_bytes = {
        "importer": (model_seeds(), MOST_SEED_BYTES),
        "tensors": (tensor_seeds(), MOST_SEED_BYTES),
        "artifact": (artifact_seeds(tenon), MOST_ARTIFACT_BYTES),
    }[target]
    folder = build / "findings" / target
    write_seeds(seeds, most_bytes, folder / "corpus")
    limits = [f"-max_total_time={seconds}", f"-max_len={2 * most_bytes}", "-timeout=60"]
    program = build.resolve() / "bin" / f"fuzz_{target}"
    return subprocess.run([str(program), *limits, *options, "corpus"], cwd=folder).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("tenon", type=Path, help="the tenon executable, which compiles seeds")
    parser.add_argument("build", type=Path, help="the build folder of the `fuzz` preset")
    parser.add_argument("--target", action="append", choices=TARGETS, help="by default, all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    args, options = parser.parse_known_args()
    targets = args.target or TARGETS
    if failed := [
        name for name in targets if not fuzz(args.tenon, args.build, name, args.seconds, options)
    ]:
        sys.exit(f"See {args.build}/findings for the inputs that fail: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
