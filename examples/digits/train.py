"""Trains the demo's digit classifier, and writes digits.onnx and samples.txt beside this file.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine
Learning Repository, CC BY 4.0), in the copy that scikit-learn bundles: 1,797 images of 8 by 8
pixels, each from 0 to 16. README.md says how to run this script.
"""

from pathlib import Path

import onnx
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

HERE = Path(__file__).parent
EPOCHS = 20
BATCH_SIZE = 32
WHITE = 16


def make_network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 8, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 16, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * 2 * 2, 10),
    )


def train(network: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(network(images[batch]), labels[batch])
            torch.autograd.backward(loss)
            optimizer.step()


def export(network: nn.Module, example: Tensor) -> None:
    path = HERE / "digits.onnx"
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=["image"],
        output_names=["scores"],
        dynamic_shapes=({0: "batch"},),
        external_data=False,
        verbose=False,
    )
    # The exporter records Python stack traces, which name the folders of whoever ran it.
    model = onnx.load(path)
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        part.ClearField("metadata_props")
    onnx.save(model, path)


def write_samples(images: Tensor, labels: Tensor) -> None:
    """Writes the first image of each digit, a line each: its label, then its 64 pixels."""
    with (HERE / "samples.txt").open("w") as samples:
        for digit in range(10):
            pixels = (images[labels == digit][0] * WHITE).int().flatten().tolist()
            print(digit, *pixels, file=samples)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images / WHITE, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    seen, held_out = train_test_split(range(len(labels)), test_size=0.2, random_state=0)

    network = make_network()
    train(network, images[seen], labels[seen])
    network.eval()
    correct = int((network(images[held_out]).argmax(1) == labels[held_out]).sum())
    print(f"{correct} of {len(held_out)} held-out digits are classified correctly")

    export(network, images[:2])
    write_samples(images[held_out], labels[held_out])


if __name__ == "__main__":
    main()
