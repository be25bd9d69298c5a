"""The real models that Tenon is tested and measured on, and the inputs they are given.

Each model is fetched or exported once, into build/models.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.models import exports
from tests.models.exports import Tensors, Writer

MODELS_DIR = Path(__file__).resolve().parents[2] / "build" / "models"


@dataclass(frozen=True)
class Case:
    """A model with one set of inputs."""

    name: str
    write: Writer
    """Writes the model to a file, given example inputs."""
    inputs: Tensors
    is_quantized: bool = False
    store: Path = MODELS_DIR
    folder: str = ""
    """By default the writer's name, so that cases with one writer share the file."""

    def model(self) -> Path:
        """Returns the model's ONNX file, which is made on first use."""
        folder = self.store / (self.folder or self.write.__name__)
        if not folder.exists():
            print(f"Preparing {folder}", file=sys.stderr)
            self.store.mkdir(parents=True, exist_ok=True)
            # The folder appears whole or not at all, so an interrupted run is simply repeated.
            with tempfile.TemporaryDirectory(dir=self.store) as scratch:
                staged = Path(scratch) / folder.name
                staged.mkdir()
                self.write(staged / "model.onnx", self.inputs)
                staged.rename(folder)
        return folder / "model.onnx"


def normal(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def indices(end: int, *shape: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(0, end, shape)


def product(name: str, a: NDArray[Any], b: NDArray[Any]) -> Case:
    return Case(name, exports.product, {"a": a, "b": b}, folder=name)


def sentence_inputs(length: int) -> Tensors:
    """Random words between BERT's start and end tokens, with the last quarter padded and masked."""
    start_token, end_token, first_word, vocabulary = 101, 102, 1000, 30522
    used = length - length // 4
    ids = np.zeros((1, length), dtype=np.int64)
    ids[0, :used] = np.random.default_rng(length).integers(first_word, vocabulary, used)
    ids[0, 0], ids[0, used - 1] = start_token, end_token
    return {
        "input_ids": ids,
        "attention_mask": (ids != 0).astype(np.int64),
        "token_type_ids": np.zeros_like(ids),
    }


CASES = {
    case.name: case
    for case in (
        Case("resnet50", exports.resnet50, {"image": normal(1, 3, 224, 224)}),
        Case("resnet50-batch8", exports.resnet50_batch8, {"image": normal(8, 3, 224, 224)}),
        Case("minilm-37", exports.minilm, sentence_inputs(37)),
        Case("minilm-128", exports.minilm, sentence_inputs(128)),
        Case(
            "resnet50-qdq",
            exports.resnet50_qdq,
            {"image": normal(1, 3, 224, 224)},
            is_quantized=True,
        ),
        Case(
            "resnet50-qop",
            exports.resnet50_qoperator,
            {"image": normal(1, 3, 224, 224)},
            is_quantized=True,
        ),
        Case("minilm-int8", exports.minilm_quantized, sentence_inputs(128), is_quantized=True),
        Case("mobilenet-v2", exports.mobilenet_v2, {"image": normal(1, 3, 224, 224)}),
        Case(
            "mobilenet-v2-int8",
            exports.mobilenet_v2_int8,
            {"image": normal(1, 3, 224, 224)},
            is_quantized=True,
        ),
        Case("bert", exports.bert, sentence_inputs(128)),
        Case(
            "bert-batch8",
            exports.bert_batch8,
            {name: np.repeat(row, 8, axis=0) for name, row in sentence_inputs(128).items()},
        ),
        Case("gpt2", exports.gpt2, {"input_ids": indices(50257, 1, 128)}),
        Case("vit", exports.vit, {"pixel_values": normal(1, 3, 224, 224)}),
        Case(
            "dlrm",
            exports.dlrm,
            {"dense": normal(128, 13), "sparse": indices(exports.DLRM_ROWS, 128, 26, 4)},
        ),
        product("matmul-1024", normal(1024, 1024), normal(1024, 1024).T.copy()),
        product("matmul-1001", normal(1001, 1003), normal(1003, 999)),
        Case("detr", exports.detr, {"pixel_values": normal(1, 3, 320, 416)}),
        Case("whisper-encoder", exports.whisper_encoder, {"input_features": normal(1, 80, 3000)}),
        Case(
            "whisper-decoder",
            exports.whisper_decoder,
            {"input_ids": indices(51865, 1, 16), "encoder_hidden_states": normal(1, 1500, 384)},
        ),
    )
}

CORE_CASES = ("resnet50", "minilm-37", "minilm-128")
"""The cases that are checked on the NPU simulator as well."""
