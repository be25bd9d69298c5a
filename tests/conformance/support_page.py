"""Writes the page that lists support by op and target, from the results of the node tests."""

import re
import subprocess
import tempfile
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

import onnx
from onnx import helper

from tests.conformance.reports import Report, summarize

INTRODUCTION = """\
# Operators

<!-- Written by `tools/dev test --onnx --update`. Do not edit. -->

These are the results of ONNX {version}'s node tests. [ONNX models](onnx.md) has the limits that
hold for every op, and [Quantized models](quantization.md) the ops of `com.microsoft`.

{totals}

A corrected case is one whose stored output contradicts the specification, and where Tenon gives the
output that `tests/conformance/errata.py` computes instead. It does not count as passed.

## Supported

An op's cases are those that use no other op, constants aside. A target's column counts the cases
that pass on it, and in brackets those that pass only with a fallback to the host. The last column
is the commonest reason why the others do not pass.
"""


def unsupported_among(tenon: Path, ops: list[str]) -> set[str]:
    """Tenon lists all of a model's unsupported ops at once, so one model with every op tells."""
    nodes = [helper.make_node(op, [], [op]) for op in ops]
    graph = helper.make_graph(nodes, "all", [], [helper.make_empty_tensor_value_info(ops[0])])
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        onnx.save(helper.make_model(graph), model)
        message = subprocess.run([tenon, "run", model], capture_output=True, text=True).stderr
    if "unsupported op" not in message:
        raise SystemExit(f"tenon did not list its unsupported ops, but said: {message}")
    return set(re.findall(r"(\w+) \(node", message))


def cases_by_op(folder: Path) -> dict[str, set[str]]:
    cases = defaultdict(set)
    for model in folder.glob("*/model.onnx"):
        ops = {node.op_type for node in onnx.load(model).graph.node}
        ops = ops - {"Constant"} or ops
        if len(ops) == 1:
            cases[ops.pop()].add(model.parent.name)
    return cases


def count_passes(reports: list[Report]) -> str:
    passed = sum(report.verdict == "pass" for report in reports)
    fell_back = passed - sum(report.runs_whole for report in reports)
    return f"{passed} ({fell_back})" if fell_back else str(passed)


def commonest_reason(reports: list[Report]) -> str:
    reasons = Counter(
        re.sub(r"^node '.*?' \(\w+\): | '.*?'(?= (has|is not) )", "", report.detail)
        for report in reports
        if report.verdict == "refused"
    )
    if any(report.verdict == "corrected" for report in reports):
        return "Corrected cases"
    return "".join(f"`{reason}`".replace("|", r"\|") for reason, _ in reasons.most_common(1))


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def render(tenon: Path, folder: Path, results: dict[str, list[Report]]) -> str:
    """`results` are by target. The reasons are the first target's."""
    ops = sorted(schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain)
    unsupported = unsupported_among(tenon, ops)
    cases = cases_by_op(folder)

    totals = "\n".join(f"- `{target}`: {summarize(each)}." for target, each in results.items())
    lines = [
        INTRODUCTION.format(version=onnx.__version__, totals=totals),
        row("Op", "Cases", *(f"`{target}`" for target in results), "The others"),
        row(*["---"] * (len(results) + 3)),
    ]
    for op in ops:
        if op not in unsupported:
            own = [[each for each in run if each.case in cases[op]] for run in results.values()]
            lines.append(row(op, len(cases[op]), *map(count_passes, own), commonest_reason(own[0])))
    lines += ["", "## Not supported", "", textwrap.fill(", ".join(sorted(unsupported)) + ".", 100)]
    return "\n".join(lines) + "\n"
