import os
import platform

import pytest

# The tests expect the GPUs in software, whatever others the machine has.
os.environ["VK_ICD_FILENAMES"] = f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
os.environ["OCL_ICD_VENDORS"] = "pocl.icd"


@pytest.fixture(params=["cpu", "npu", "vulkan", "opencl"])
def target(request):
    return request.param


@pytest.fixture
def mlir(tmp_path):
    """Writes text to a new .mlir file."""

    def write(text):
        path = tmp_path / f"model{len(list(tmp_path.iterdir()))}.mlir"
        path.write_text(text.lstrip("\n"))
        return path

    return write
