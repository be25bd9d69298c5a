"""The lit suite. lit.site.cfg.py, in the build folder, sets the paths and then loads this file."""

import os
import platform
import shlex
from pathlib import Path

import lit.formats

source = Path(config.source_dir)
build = Path(config.build_dir)

config.name = "Tenon"
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(source / "tests" / "lit")
config.test_exec_root = str(build / "tests" / "lit")
# Every test starts with nothing at %t, and with an empty kernel cache of its own.
config.test_format = lit.formats.ShTest(
    preamble_commands=["rm -rf %t %t.cache", "export TENON_CACHE_DIR=%t.cache"]
)
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), config.llvm_tools_dir, config.environment["PATH"]]
)
# The tests expect the GPUs in software, whatever others the machine has.
config.environment["VK_ICD_FILENAMES"] = (
    f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
)
config.environment["OCL_ICD_VENDORS"] = "pocl.icd"
validation = (source / "tests" / "vulkan-validation.env").read_text().split()


def command(*words):
    return shlex.join(map(str, words))


helpers = source / "tests" / "lit" / "Inputs"
config.substitutions += [
    # lit expands its own paths after these, and would split them at a space.
    *((path, f'"{path}"') for path in ("%s", "%S", "%t")),
    ("%{build}", command(build)),
    ("%{source}", command(source)),
    ("%{plugins}", command(config.plugin_dir)),
    ("%{test-plugins}", command(build / "tests" / "plugins")),
    ("%{digits}", command(source / "examples" / "digits" / "digits.onnx")),
    ("%{python}", command(config.python)),
    ("%{cmake}", command(config.cmake)),
    ("%{cc}", command(config.c_compiler)),
    ("%{cxx}", command(config.cxx_compiler)),
    ("%{with-models}", command("env", f"PYTHONPATH={helpers}", config.python, "-B")),
    ("%{onnx}", command(config.python, helpers / "make_model.py")),
    ("%{tensor}", command(config.python, helpers / "tensor.py")),
    ("%{validated}", command("env", *validation)),
    ("%{exits}", command("bash", helpers / "exits.sh")),
]
