"""A program in several forms, and a module."""

import sys
from pathlib import Path

from support import compile_program

SMALL = ["-nostdlib", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro"]

folder = Path(sys.argv[1])
compile_program("stacks.c", folder / "plain", *SMALL)
compile_program("stacks.c", folder / "compressed", *SMALL, "-gz", "-gdwarf-4")
compile_program("stacks.c", folder / "stripped", *SMALL, "-s")
compile_program("kernel_code.c", folder / "module", "-r")
compile_program("module.c", folder / "module-with-calls", "-r")
