"""Runs programs under Vulkan's validation layer, which reports on their standard output."""

import os
import re
from pathlib import Path

_SETTINGS = Path(__file__).with_name("vulkan-validation.env").read_text().split()

ENVIRONMENT = {**os.environ, **dict(setting.split("=") for setting in _SETTINGS)}


def complaints(output: str) -> list[str]:
    return re.findall(r"^.*Validation (?:Error|Warning).*$", output, re.MULTILINE)
