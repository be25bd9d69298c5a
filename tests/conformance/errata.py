"""Node tests whose stored outputs contradict the specification, with the outputs that it asks for.

Such a case never counts as passed, but Tenon must give the corrected outputs.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.conformance.reports import Report, check


def inverse_dft(x, _axis=1):
    """The stored zeros are a float32 FFT's rounding errors, which exceed the absolute tolerance."""
    y = np.fft.ifft(x.astype(np.float64).view(np.complex128)[..., 0], axis=1)
    return np.stack([y.real, y.imag], axis=-1).astype(x.dtype)


def quantized_product(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero):
    """The stored outputs wrap around where the specification saturates."""
    product = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    y = np.rint(product * (a_scale.item() * b_scale.item() / y_scale.item())) + y_zero
    return y.clip(-128, 127).astype(np.int8)


ERRATA = {
    "test_dft_inverse": inverse_dft,
    "test_dft_inverse_opset19": inverse_dft,
    "test_qlinearmatmul_2D_int8_float16": quantized_product,
    "test_qlinearmatmul_2D_int8_float32": quantized_product,
    "test_qlinearmatmul_3D_int8_float16": quantized_product,
    "test_qlinearmatmul_3D_int8_float32": quantized_product,
}


def reconsider(tenon: Path, target: str, folder: Path, report: Report) -> Report:
    """Checks a wrong case of the errata again, against its corrected output."""
    if report.verdict != "wrong" or report.case not in ERRATA:
        return report
    with tempfile.TemporaryDirectory() as scratch:
        case = shutil.copytree(folder / report.case, Path(scratch) / report.case)
        for data in case.glob("test_data_set_*"):
            files = sorted(data.glob("input_*.pb"))
            inputs = (numpy_helper.to_array(onnx.load_tensor(str(file))) for file in files)
            output = numpy_helper.from_array(ERRATA[report.case](*inputs))
            onnx.save_tensor(output, str(data / "output_0.pb"))
        (again,) = check(tenon, target, Path(scratch))
    return replace(again, verdict="corrected") if again.verdict == "pass" else again
