"""The plugins and devices that models share."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tenon import _native

FilePath = str | os.PathLike[str]

_KINDS = "host", "accelerator", "gpu", "software-gpu", "simulator"
"""By their values in the ABI."""


class TenonWarning(UserWarning):
    """What the command line would say as a warning, such as that a node fell back to the host."""


@dataclass(frozen=True)
class Target:
    name: str
    description: str
    kind: str
    unavailable: str | None
    """Why no device here runs its code, if none does."""


def give_warnings() -> None:
    for message in _native.take_warnings():
        warnings.warn(message, TenonWarning, stacklevel=2)


@contextmanager
def giving_warnings() -> Iterator[None]:
    try:
        yield
    finally:
        give_warnings()


@functools.cache
def _open_runtime(flags: tuple[str, ...], _process: int) -> _native.Runtime:
    """A forked process needs its own, as it lacks the threads of its parent's."""
    with giving_warnings():
        return _native.Runtime(flags)


def runtime_for(threads: int | None, plugins: Iterable[FilePath]) -> _native.Runtime:
    flags = [f"--plugin={os.fspath(plugin)}" for plugin in plugins]
    if threads is not None:
        flags.append(f"--threads={threads}")
    return _open_runtime(tuple(flags), os.getpid())


def targets(plugins: Iterable[FilePath] = ()) -> list[Target]:
    """Those of the installed plugins and of `plugins`, as `tenon targets` lists them."""
    with giving_warnings():
        found = runtime_for(None, plugins).targets()
    return [Target(name, text, _KINDS[kind], why) for name, text, kind, why in found]
