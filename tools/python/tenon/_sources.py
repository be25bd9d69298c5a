"""Models and functions that may be in memory, as the files that the compiler reads."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Protocol

from tenon._runtime import FilePath


class Message(Protocol):
    """Such as an `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Source = FilePath | bytes | Message


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Files:
    """The files that it writes last as long as it does."""

    def path_of(self, source: Source) -> Path:
        if isinstance(source, str | os.PathLike):
            return Path(source).absolute()
        if not isinstance(source, bytes) and not hasattr(source, "SerializeToString"):
            raise TypeError(f"expected a path, bytes or an ONNX model, not {type(source).__name__}")
        folder = tempfile.mkdtemp(prefix="tenon-")
        weakref.finalize(self, _remove, folder, os.getpid())
        file = Path(folder) / "model.onnx"
        file.write_bytes(source if isinstance(source, bytes) else source.SerializeToString())
        return file

    def library_of(self, source: Source) -> Path:
        if type(source).__name__ != "FunctionProto":
            return self.path_of(source)
        from onnx import helper

        graph = helper.make_graph([], "library", [], [])
        return self.path_of(helper.make_model(graph, functions=[source]))
