"""Runs clang-format, clang-tidy, ruff and mypy. `tools/dev lint` prepares what this needs."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_FORMAT = "clang-format-22"
CLANG_TIDY = "clang-tidy-22"
C_FAMILY = {".c", ".cpp", ".h", ".hpp"}
# What was released is never edited, whatever the rules have become.
FROZEN = ROOT / "tests" / "frozen" / "v1"
# Tests carry no annotations, but the model checks and benchmarks beside them are programs.
UNTYPED_FOLDERS = [ROOT / "tests" / name for name in ("conformance", "lit", "python", "unit")]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [ROOT / name for name in names.split("\0") if (ROOT / name).is_file()]


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


class ClangTidy:
    """Checks translation units, skipping those that passed before with the same inputs."""

    def __init__(self, build: Path) -> None:
        self._build = build
        self._passed = build / "clang-tidy-passed"
        self._passed.mkdir(exist_ok=True)
        self._settings = output_of(CLANG_TIDY, "--version") + (ROOT / ".clang-tidy").read_text()
        entries = json.loads((build / "compile_commands.json").read_text())
        self._commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
        self._inputs = self._read_inputs()

    def check(self, files: list[Path]) -> bool:
        """Checks the given sources, and each header through the sources that include it."""
        wanted = set(files)
        units = [
            source
            for source, inputs in self._inputs.items()
            if wanted & inputs and not any(map(source.is_relative_to, (self._build, FROZEN)))
        ]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return all(list(pool.map(self._check_unit, units)))

    def _read_inputs(self) -> dict[Path, set[Path]]:
        """Maps each compiled source to the files that it read, from Ninja's record of the build."""
        resolve = functools.cache(lambda name: (self._build / name).resolve())
        inputs: dict[Path, set[Path]] = {}
        for record in output_of("ninja", "-C", self._build, "-t", "deps").split("\n\n"):
            files = {resolve(line.strip()) for line in record.splitlines() if line.startswith(" ")}
            for source in files & self._commands.keys():
                inputs.setdefault(source, set()).update(filter(Path.exists, files))
        return inputs

    def _check_unit(self, source: Path) -> bool:
        key = hashlib.sha256((self._settings + self._commands[source]).encode())
        for path in sorted(self._inputs[source]):
            key.update(digest_of(path))
        stamp = self._passed / key.hexdigest()
        if stamp.exists():
            return True
        plugin = self._build / "tools" / "lint" / "libtenon_lint_plugin.so"
        command = [CLANG_TIDY, "--quiet", f"--load={plugin}", f"-p={self._build}", str(source)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        stamp.touch()
        return True


def passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("files", type=Path, nargs="*", help="by default, all of the project's")
    args = parser.parse_args()
    files = [path.resolve() for path in args.files] or project_files()
    for path in files:
        if not path.is_file():
            parser.error(f"{path} is not a file")

    files = [path for path in files if not path.is_relative_to(FROZEN)]
    scripts = [path for path in files if path.suffix == ".js"]
    c_family = [path for path in files if path.suffix in C_FAMILY]
    python = [path for path in files if path.suffix in (".py", ".pyi")]
    typed = [path for path in python if not any(map(path.is_relative_to, UNTYPED_FOLDERS))]
    module = [sys.executable, "-m"]
    results = {
        "clang-format": passes([CLANG_FORMAT, "--dry-run", "--Werror"], c_family + scripts),
        "ruff check": passes([*module, "ruff", "check", "--quiet"], python),
        "ruff format": passes([*module, "ruff", "format", "--quiet", "--diff"], python),
        "mypy": passes([*module, "mypy", "--no-error-summary"], typed),
        "clang-tidy": ClangTidy(args.build.resolve()).check(c_family),
    }
    for name, passed in results.items():
        print(f"{name:<14}{'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
