"""Writes each real model as an ONNX file, with any external data beside it.

PyTorch and the model libraries take seconds to import, so each function imports its own.
"""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Writer = Callable[[Path, Tensors], None]

DLRM_ROWS = 10_000
"""The length of each embedding table."""


def export(network: Any, path: Path, example: Tensors) -> None:
    """Exports a PyTorch module as its users do, for the shapes of the example."""
    import torch

    arguments = {name: torch.from_numpy(value) for name, value in example.items()}
    torch.onnx.export(network.eval(), (), path, kwargs=arguments, verbose=False)


def export_timm(network: Any, path: Path, example: Tensors) -> None:
    import torch

    torch.onnx.export(
        network.eval(),
        (torch.from_numpy(example["image"]),),
        path,
        input_names=["image"],
        output_names=["logits"],
        verbose=False,
    )


def resnet50(path: Path, example: Tensors) -> None:
    import timm

    export_timm(timm.create_model("resnet50.a1_in1k", pretrained=True), path, example)


def resnet50_batch8(path: Path, example: Tensors) -> None:
    resnet50(path, example)


def quantize(write: Writer, path: Path, example: Tensors, form: str, activations: str) -> None:
    """With ONNX Runtime's tool, a scale for each channel, and the example as calibration data."""
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    batches = iter([example])
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        source = Path(scratch) / path.name
        write(source, example)
        quantize_static(
            source,
            path,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            quant_format=QuantFormat[form],
            activation_type=QuantType[activations],
            per_channel=True,
        )


def resnet50_qdq(path: Path, example: Tensors) -> None:
    quantize(resnet50, path, example, "QDQ", "QInt8")


def resnet50_qoperator(path: Path, example: Tensors) -> None:
    quantize(resnet50, path, example, "QOperator", "QUInt8")


def mobilenet_v2(path: Path, example: Tensors) -> None:
    """With random weights, and batch statistics that keep the activations from fading."""
    import timm
    import torch

    torch.manual_seed(0)
    network = timm.create_model("mobilenetv2_100", bn_momentum=1.0)
    with torch.no_grad():
        network.train()(torch.randn(4, *example["image"].shape[1:]))
    export_timm(network, path, example)


def mobilenet_v2_int8(path: Path, example: Tensors) -> None:
    quantize(mobilenet_v2, path, example, "QDQ", "QInt8")


def minilm(path: Path, _example: Tensors) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def minilm_quantized(path: Path, _example: Tensors) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), path)


def bert(path: Path, example: Tensors) -> None:
    from transformers import BertModel

    export(BertModel.from_pretrained("google-bert/bert-base-uncased"), path, example)


def bert_batch8(path: Path, example: Tensors) -> None:
    bert(path, example)


def gpt2(path: Path, example: Tensors) -> None:
    from transformers import GPT2LMHeadModel

    export(GPT2LMHeadModel.from_pretrained("openai-community/gpt2", use_cache=False), path, example)


def vit(path: Path, example: Tensors) -> None:
    from transformers import ViTForImageClassification

    export(ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"), path, example)


def dlrm(path: Path, example: Tensors) -> None:
    """With random weights."""
    import torch

    from tests.models.dlrm import Dlrm

    torch.manual_seed(0)
    export(Dlrm(example["dense"].shape[1], example["sparse"].shape[1], DLRM_ROWS), path, example)


def product(path: Path, example: Tensors) -> None:
    """Of the matrices `a` and `b`, neither of which is a weight."""
    from onnx import TensorProto, helper, save

    a, b = example["a"], example["b"]
    element = helper.np_dtype_to_tensor_dtype(a.dtype)
    is_float = a.dtype.kind == "f"
    op, result = ("MatMul", element) if is_float else ("MatMulInteger", TensorProto.INT32)
    graph = helper.make_graph(
        [helper.make_node(op, ["a", "b"], ["y"])],
        op,
        [helper.make_tensor_value_info(name, element, x.shape) for name, x in example.items()],
        [helper.make_tensor_value_info("y", result, (a.shape[0], b.shape[1]))],
    )
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)


def detr(path: Path, example: Tensors) -> None:
    from transformers import DetrForObjectDetection

    export(DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50"), path, example)


def whisper_encoder(path: Path, example: Tensors) -> None:
    from transformers import WhisperModel

    export(WhisperModel.from_pretrained("openai/whisper-tiny").encoder, path, example)


def whisper_decoder(path: Path, example: Tensors) -> None:
    from transformers import WhisperModel

    whisper = WhisperModel.from_pretrained("openai/whisper-tiny", use_cache=False)
    export(whisper.decoder, path, example)
