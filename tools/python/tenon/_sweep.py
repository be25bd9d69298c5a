"""Simulates a model for every combination of some of a target's options."""

import itertools
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from tenon import _native
from tenon._model import Inputs, compile
from tenon._options import Options, checked
from tenon._sources import Source

Setting = bool | int | float | str


@dataclass(frozen=True)
class SweepRow:
    point: dict[str, Setting]
    status: str
    """As in `tenon sweep`: "pareto", "dominated", "fallback" or "failed"."""
    stats: dict[str, Any]
    """As `Model.simulate` gives them; empty if it failed."""
    error: str | None


def _simulate(
    model: Source, target: str, inputs: Inputs | None, options: Options
) -> dict[str, Any] | str:
    """Runs on a worker. A machine that is impossible is a result, and gives its message."""
    try:
        return compile(model, target, **options).simulate(inputs)
    except _native.Error as error:
        return str(error)


def _outcome(stats: dict[str, Any]) -> tuple[dict[str, int], list[str]]:
    counters = {key: stats.get(key, 0) for key in ("cycles", "energy_pj", "area_um2")}
    uncounted = [layer for layer in stats["layers"] if "cycles" not in layer]
    nodes = [f"{node['node']} {node['op']}" for layer in uncounted for node in layer["nodes"]]
    return counters, [""] * len(uncounted) + nodes


def sweep(
    model: Source,
    target: str,
    vary: Mapping[str, Iterable[Setting]],
    *,
    executor: Executor | None = None,
    inputs: Inputs | None = None,
    **options: Unpack[Options],
) -> list[SweepRow]:
    """Returns a row for each combination, with the last key changing fastest.

    A key of `vary` is one of the target's options. Each combination is a task for `executor`, by
    default a thread for each core. Its workers need Tenon and, for a path, the same file.
    """
    if executor is None:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return sweep(model, target, vary, executor=threads, inputs=inputs, **options)
    options = checked(options)
    if any(isinstance(values, Setting) for values in vary.values()):
        raise TypeError("each key of `vary` takes a list of values")
    if isinstance(model, str | os.PathLike):
        model = Path(model).absolute()
    plugin = target.partition(":")[0]
    points = [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]

    tasks = []
    for point in points:
        settings = {f"{plugin}.{k.removeprefix(plugin + '.')}": v for k, v in point.items()}
        own = options.copy()
        own["target_options"] = {**options.get("target_options", {}), **settings}
        tasks.append(executor.submit(_simulate, model, target, inputs, own))
    try:
        results = [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.cancel()

    if results and all(isinstance(result, str) for result in results):
        raise _native.Error(f"every row failed; the first: {results[0]}")
    standings = _native.rank([None if isinstance(r, str) else _outcome(r) for r in results])
    return [
        SweepRow(point, status, {}, result)
        if isinstance(result, str)
        else SweepRow(point, status, result, None)
        for point, status, result in zip(points, standings, results, strict=True)
    ]
