"""Carries out docs/tutorial.md against an installation, in a folder outside the checkout.

`sh` blocks run in one shell. Each line of a `text` block must be in what the last of them printed,
whatever the spaces. In a `diff` block, each hunk's old lines must occur once in its file.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def apply_hunk(file, hunk):
    lines = hunk.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    text = file.read_text()
    assert text.count(old) == 1, f"{file.name} has this {text.count(old)} times:\n{old}"
    file.write_text(text.replace(old, new))


class Reader:
    def __init__(self, folder, environment):
        self.folder, self.environment, self.printed = folder, environment, ""

    def sh(self, commands):
        """The folder and the environment carry over to the next block."""
        with tempfile.NamedTemporaryFile("r") as state:
            script = f'{commands}env -0 > "{state.name}"'
            result = subprocess.run(
                ["bash", "-ec", script],
                cwd=self.folder,
                env=self.environment,
                text=True,
                stdout=subprocess.PIPE,
            )
            print(commands, result.stdout, sep="", flush=True)
            assert result.returncode == 0, "a command failed"
            self.environment = dict(entry.split("=", 1) for entry in state.read().split("\0")[:-1])
        self.folder, self.printed = Path(self.environment["PWD"]), result.stdout

    def text(self, lines):
        for line in lines.splitlines():
            assert " ".join(line.split()) in " ".join(self.printed.split()), f"not printed: {line}"

    def diff(self, changes):
        for name, hunks in re.findall(r"^--- (\S+)\n(.*?)(?=^--- |\Z)", changes, re.M | re.S):
            for hunk in hunks.split("@@\n"):
                apply_hunk(self.folder / name, hunk)


def main(cmake, build):
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / "tenon"
        subprocess.run(
            [cmake, "--install", build, "--prefix", prefix], check=True, capture_output=True
        )
        folders = [prefix / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        settings = {
            "PATH": os.pathsep.join(map(str, folders)),
            "TUTORIAL": str(ROOT / "examples/tutorial"),
        }
        reader = Reader(Path(scratch), os.environ | settings)
        blocks = re.findall(
            r"^```(\w+)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S
        )
        assert blocks
        for language, body in blocks:
            getattr(reader, language)(body)


if __name__ == "__main__":
    main(*sys.argv[1:])
