"""The `tenon` command of an installed wheel."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "tenon"
    os.execv(program, [str(program), *sys.argv[1:]])
