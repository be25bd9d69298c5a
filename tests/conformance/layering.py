"""Holds the sources and the built libraries to the dependency rules in docs/architecture.md."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TENON_BUILD_DIR"])

LLVM = r"(llvm|llvm-c|mlir|mlir-c|lld)/"
SIM = r"(tenon/)?sim/"
# The C++ library's headers have neither folder nor suffix.
STANDARD = r"[a-z_]+$|(stddef|stdint|string|stdbool)\.h$"

FORBIDDEN_INCLUDES = {
    "hal": rf"{LLVM}|{SIM}|(core|plugins|tools)/",
    "core": rf"{SIM}|(plugins|tools)/",
    "sim": rf"{LLVM}|(core|hal|plugins|tools)/",
    "tools/tenon": rf"{LLVM}|{SIM}|(core|plugins)/",
}


def lines_of(folder):
    """Yields each line of each file under the folder, with its place."""
    files = [path for path in (ROOT / folder).rglob("*") if path.is_file()]
    assert files, f"{folder} has no files"
    for path in files:
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            yield f"{path.relative_to(ROOT)}:{number}", line


def includes_of(folder):
    for place, line in lines_of(folder):
        if match := re.match(r'\s*#?\s*include\s*[<"](.+?)[>"]', line):
            yield place, match[1].replace("../", "")


def includes_matching(folder, pattern):
    return [f"{place}: {name}" for place, name in includes_of(folder) if re.match(pattern, name)]


def libraries_loaded_by(binary):
    return subprocess.run(["ldd", BUILD / binary], check=True, capture_output=True).stdout.decode()


class Sources(unittest.TestCase):
    maxDiff = None

    def test_core_and_hal_name_no_target(self):
        # A name counts inside an identifier too, as in `isNpu` or `CPU_COUNT`, but not in "input".
        names = ["cpu", "npu", "vulkan", "opencl"]
        pattern = "|".join(f"(?<![a-zA-Z]){n}|{n.title()}|(?<![A-Z]){n.upper()}" for n in names)
        for folder in ("core", "hal"):
            found = [place for place, line in lines_of(folder) if re.search(pattern, line)]
            self.assertEqual(found, [])

    def test_parts_include_only_what_is_below_them(self):
        for folder, forbidden in FORBIDDEN_INCLUDES.items():
            self.assertEqual(includes_matching(folder, forbidden), [])

    def test_plugins_include_neither_the_host_nor_each_other(self):
        for plugin in filter(Path.is_dir, (ROOT / "plugins").iterdir()):
            forbidden = rf"(core|hal|tools)/|plugins/(?!{plugin.name}/)"
            self.assertEqual(includes_matching(plugin, forbidden), [])

    def test_the_plugin_api_needs_only_the_standard_library(self):
        foreign = includes_matching("plugin_api/include", rf"(?!tenon/(abi|sdk)/|{STANDARD})")
        native_header = re.compile(rf"\S*/Native\w*\.h:\d+: {LLVM}")
        self.assertEqual([line for line in foreign if not native_header.match(line)], [])


class Binaries(unittest.TestCase):
    def test_only_compiling_needs_llvm(self):
        plugins = list((BUILD / "lib/tenon/plugins").glob("*.so"))
        self.assertTrue(any("npu" in plugin.name for plugin in plugins))
        for binary in ["bin/tenon", "lib/libtenon.so", *plugins]:
            self.assertNotRegex(libraries_loaded_by(binary), "libLLVM|libMLIR", binary)
        self.assertIn("libMLIR", libraries_loaded_by("bin/tenon-opt"))

    def test_plugins_link_nothing_of_the_host(self):
        for plugin in (BUILD / "lib/tenon").rglob("*.so"):
            self.assertNotRegex(libraries_loaded_by(plugin), r"libtenon([-_]compiler)?\.so", plugin)


if __name__ == "__main__":
    unittest.main()
