"""The command line's options, as keyword arguments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from tenon._runtime import FilePath

ShapeLike = str | Sequence[int | tuple[int, int]]
"""Such as "1x1..512", or (1, (1, 512)). Both ends of a range are included."""


class Options(TypedDict, total=False):
    shapes: Mapping[str, ShapeLike]
    precision: Literal["fp32", "fp16", "bf16"]
    fusion: Literal["none", "loop", "stitch", "all"]
    prefer: Literal["latency", "energy"]
    fallback: bool | str
    """False makes an op that the target declines an error. A name chooses the host."""
    pins: Mapping[str, str]
    """From a pattern for nodes to a target."""
    target_options: Mapping[str, bool | int | float | str]
    """By "TARGET.KEY"."""
    operators: Sequence[Any]
    """Files of functions that define custom ops, or instances of `onnx.FunctionProto`."""
    dump_ir: FilePath
    threads: int
    plugins: Sequence[FilePath]


def checked(options: Mapping[str, Any]) -> Options:
    """Without those that are None, which stands for the default."""
    known = Options.__annotations__
    if unknown := options.keys() - known.keys():
        raise TypeError(f"there is no option '{min(unknown)}'; there are {', '.join(known)}")
    given = {key: value for key, value in options.items() if value is not None}
    for key, value in given.items():
        if key in ("shapes", "pins", "target_options") and not isinstance(value, Mapping):
            raise TypeError(f"the option '{key}' must be a dict")
        if key in ("operators", "plugins") and not isinstance(value, list | tuple):
            raise TypeError(f"the option '{key}' must be a list")
    return cast(Options, given)


def _spell_shape(shape: ShapeLike) -> str:
    if isinstance(shape, str):
        return shape
    if not isinstance(shape, Iterable):
        raise TypeError(f"a shape is text or a list of sizes, not {shape!r}")
    sizes = (f"{size[0]}..{size[1]}" if isinstance(size, tuple) else str(size) for size in shape)
    return "x".join(sizes) or "scalar"


def spell(targets: Sequence[str], options: Options) -> Iterator[str]:
    """The flags for all but `operators`, and those that belong to a runtime."""
    yield from (f"--target={target}" for target in targets)
    for name, shape in options.get("shapes", {}).items():
        yield f"--shape={name}={_spell_shape(shape)}"
    for key, value in options.items():
        if key in ("precision", "fusion", "prefer", "dump_ir"):
            yield f"--{key.replace('_', '-')}={value}"
    if (fallback := options.get("fallback", True)) is not True:
        yield f"--fallback={fallback}" if fallback else "--no-fallback"
    yield from (f"--pin={nodes}={target}" for nodes, target in options.get("pins", {}).items())
    for key, setting in options.get("target_options", {}).items():
        yield f"--option={key}={str(setting).lower() if isinstance(setting, bool) else setting}"
