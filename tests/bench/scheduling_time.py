"""Measures the CPU time of the stages that fuse, schedule and tile."""

import statistics
import tempfile
from pathlib import Path

from tests.bench.cycles import TARGETS, verdict
from tests.bench.scaling import Graph
from tests.bench.timing import time_reference
from tests.models.exports import Tensors
from tests.models.runners import run_statistics
from tests.models.zoo import CASES, Case, normal

STAGES = ("fuse", "schedule")
ROUNDS = 3
MODELS = ("resnet50", "bert")
MOST_INFERENCES = 10

LAYER_COUNTS = (8, 16, 32, 64)
TOKENS, WIDTH, HIDDEN, HIDDEN_STEP = 128, 256, 512, 16


def scheduling_seconds(tenon: Path, case: Case, target: str) -> float:
    stages = run_statistics(tenon, case, *TARGETS[target])["stages"]
    return float(sum(stages[stage]["cpu_s"] for stage in STAGES))


def compare_with_inference(tenon: Path, targets: list[str], models: list[str] | None) -> None:
    row = "{:<14}{:<8}{:>12}{:>12}{:>8}  {}"
    print(
        "\nMedian CPU seconds to fuse and schedule, and of a single-thread ONNX Runtime inference:"
    )
    print(row.format("model", "target", "scheduling", "inference", "ratio", ""), flush=True)
    for model in models or MODELS:
        ours: dict[str, list[float]] = {target: [] for target in targets}
        theirs = []
        for _ in range(ROUNDS):
            theirs += time_reference(CASES[model], threads=1)
            for target in targets:
                ours[target].append(scheduling_seconds(tenon, CASES[model], target))
        inference = statistics.median(theirs) / 1000
        for target in targets:
            seconds = statistics.median(ours[target])
            ratio = seconds / inference
            cells = [f"{seconds:.3f}", f"{inference:.3f}", f"{ratio:.1f}"]
            print(
                row.format(
                    model, target, *cells, verdict(ratio <= MOST_INFERENCES, MOST_INFERENCES)
                )
            )


def add_encoder_layer(g: Graph, x: str, hidden: int) -> str:
    """One head of attention, and then two products with `hidden` features between them."""
    query, key, value = (g.add("MatMul", x, g.weight(WIDTH, WIDTH)) for _ in range(3))
    weights = g.add("Softmax", g.add("MatMul", query, g.add("Transpose", key)))
    x = g.add("Add", x, g.add("MatMul", weights, value))
    x = g.add("LayerNormalization", x, g.weight(WIDTH))
    y = g.add("Relu", g.add("Add", g.add("MatMul", x, g.weight(WIDTH, hidden)), g.weight(hidden)))
    x = g.add("Add", x, g.add("MatMul", y, g.weight(hidden, WIDTH)))
    return g.add("LayerNormalization", x, g.weight(WIDTH))


def encoder_case(layers: int, store: Path) -> Case:
    """No two layers have the same hidden size, so none can reuse all of another's schedules."""

    def encoder(path: Path, example: Tensors) -> None:
        g, y = Graph(), "x"
        for layer in range(layers):
            y = add_encoder_layer(g, y, HIDDEN + layer * HIDDEN_STEP)
        g.save(path, {"x": example["x"].shape}, y)

    return Case("encoder", encoder, {"x": normal(TOKENS, WIDTH)}, store=store)


def measure_growth(tenon: Path, targets: list[str]) -> None:
    row = "{:>8}" + "{:>10}{:>14}" * len(targets)
    print("\nMedian CPU seconds to fuse and schedule an encoder whose layers all differ:")
    print(row.format("layers", *(cell for target in targets for cell in (target, "ms a layer"))))
    for layers in LAYER_COUNTS:
        cells = []
        with tempfile.TemporaryDirectory() as store:
            case = encoder_case(layers, Path(store))
            for target in targets:
                samples = [scheduling_seconds(tenon, case, target) for _ in range(ROUNDS)]
                seconds = statistics.median(samples)
                cells += [f"{seconds:.3f}", f"{1000 * seconds / layers:.1f}"]
        print(row.format(layers, *cells), flush=True)
