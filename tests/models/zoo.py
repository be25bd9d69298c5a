"""The real models that Tenon is tested and measured on, and the inputs they are given.

Each model is fetched or exported once, into build/models.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MODELS_DIR = Path(__file__).resolve().parents[2] / "build" / "models"

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Model:
    name: str
    write: Callable[[Path], None]
    """Writes the model to the given file, and any external data beside it."""

    def path(self) -> Path:
        """Returns the model's ONNX file, which is made on first use."""
        folder = MODELS_DIR / self.name
        if not folder.exists():
            print(f"Preparing {self.name} in {folder}", file=sys.stderr)
            MODELS_DIR.mkdir(parents=True, exist_ok=True)
            # The folder appears whole or not at all, so an interrupted run is simply repeated.
            with tempfile.TemporaryDirectory(dir=MODELS_DIR) as scratch:
                staged = Path(scratch) / self.name
                staged.mkdir()
                self.write(staged / "model.onnx")
                staged.rename(folder)
        return folder / "model.onnx"


@dataclass(frozen=True)
class Case:
    """A model with one set of inputs."""

    name: str
    model: Model
    inputs: Tensors
    needs_no_fallback: bool = False
    """Whether each target must run every op itself."""


def export_resnet50(path: Path) -> None:
    # These take seconds to import, and only the first run needs them.
    import timm
    import torch

    network = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    example = torch.zeros(1, 3, 224, 224)
    torch.onnx.export(
        network, (example,), path, input_names=["image"], output_names=["logits"], verbose=False
    )


def fetch_minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


RESNET50 = Model("resnet50", export_resnet50)
MINILM = Model("minilm", fetch_minilm)


def image_inputs() -> Tensors:
    return {"image": np.random.default_rng(0).standard_normal((1, 3, 224, 224), dtype=np.float32)}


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
        Case("resnet50", RESNET50, image_inputs(), needs_no_fallback=True),
        Case("minilm-37", MINILM, sentence_inputs(37)),
        Case("minilm-128", MINILM, sentence_inputs(128)),
    )
}
