"""Measures how the memory and the time of one attention layer grow with the sequence's length."""

import argparse
import sys
from pathlib import Path

import numpy as np

from tests.bench.cycles import TARGETS
from tests.bench.scaling import Graph
from tests.models.exports import Tensors
from tests.models.runners import TOLERANCE, TenonError, relative_error, run_statistics, run_tenon
from tests.models.zoo import Case

LENGTHS = (512, 1024, 2048, 4096, 5120)
HEADS, FEATURES = 12, 64
SCALE = FEATURES**-0.5
SHAPES = dict.fromkeys(("query", "key", "value"), (1, HEADS, "tokens", FEATURES))
MOST_GROWTH = 1.1
"""Of the arena's bytes for each token at the longest length, over the most at any shorter one."""

ROW = "{:>7}{:>12}{:>10}{:>13}{:>12}{:>10}{:>9}{:>10}{:>11}{:>13}"


def attention_op(path: Path, _example: Tensors) -> None:
    g = Graph()
    g.save(path, SHAPES, g.add("Attention", *SHAPES), opset=23)


def attention_written_out(path: Path, _example: Tensors) -> None:
    g = Graph()
    scores = g.add("MatMul", "query", g.add("Transpose", "key", perm=[0, 1, 3, 2]))
    weights = g.add("Softmax", g.add("Mul", scores, g.constant(np.float32(SCALE))))
    g.save(path, SHAPES, g.add("MatMul", weights, "value"))


FORMS = {"written-out": attention_written_out, "op": attention_op}


def attention_case(form: str, length: int) -> Case:
    random = np.random.default_rng(length)
    shape = (1, HEADS, length, FEATURES)
    return Case(
        form, FORMS[form], {name: random.standard_normal(shape, np.float32) for name in SHAPES}
    )


def error_of_last_head(case: Case, result: np.typing.NDArray[np.float32]) -> float:
    query, key, value = (case.inputs[name][0, -1] for name in SHAPES)
    weights = np.exp(query @ key.T * SCALE)
    expected = weights @ value / weights.sum(axis=1, keepdims=True)
    return relative_error([result[0, -1]], [expected])


def measure(tenon: Path, form: str, length: int) -> list[float]:
    """Prints one row of the table, and returns each target's bytes of arena for a token."""
    case = attention_case(form, length)
    npu = run_statistics(tenon, case, *TARGETS["npu"])
    plain = run_statistics(tenon, case, *TARGETS["npu"], "--fusion", "loop")
    (result,), cpu = run_tenon(tenon, case, *TARGETS["cpu"])
    error = error_of_last_head(case, result)

    cells: list[object] = [length]
    for stats, time in ((npu, f"{npu['cycles']:,}"), (cpu, f"{cpu['run_ms']:.0f}")):
        cells += [f"{stats['arena_bytes'] / 2**20:.1f}", stats["arena_bytes"] // length, time]
    print(
        ROW.format(
            *cells, f"{error:.1e}", f"{plain['arena_bytes'] / 2**20:.1f}", f"{plain['cycles']:,}"
        ),
        flush=True,
    )
    if error > TOLERANCE:
        sys.exit(f"The CPU's output differs from NumPy's by more than {TOLERANCE:g}.")
    return [stats["arena_bytes"] / length for stats in (npu, cpu)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="the tenon executable")
    parser.add_argument("--form", action="append", choices=FORMS, help="by default, both")
    parser.add_argument("--length", action="append", type=int, help=f"by default, {LENGTHS}")
    args = parser.parse_args()

    print(f"{HEADS} heads of {FEATURES} features: in fp16 on npu:datacenter, and in fp32 on cpu.")
    print("The last two columns are the NPU's with --fusion loop, which stores all the scores.")
    headings = ["npu MiB", "B/token", "cycles", "cpu MiB", "B/token", "ms", "error"]
    headings += ["loop MiB", "cycles"]
    growth = 0.0
    try:
        for form in args.form or FORMS:
            print(f"\n{form}:\n{ROW.format('tokens', *headings)}", flush=True)
            rows = [measure(args.tenon, form, length) for length in sorted(args.length or LENGTHS)]
            growth = max(growth, np.divide(rows[-1], np.max(rows[:-1] or rows, axis=0)).max())
    except TenonError as failure:
        sys.exit(f"tenon failed with {failure}")
    if growth > MOST_GROWTH:
        sys.exit(f"The arena's bytes for each token still grow {growth:.2f} times.")


if __name__ == "__main__":
    main()
