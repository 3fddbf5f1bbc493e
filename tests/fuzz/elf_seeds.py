"""A program in several forms, and a module."""

import struct
import sys
from pathlib import Path

from naming import drop_section_headers
from support import ROOT, compile_program, run

SMALL = ["-nostdlib", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro"]

folder = Path(sys.argv[1])
compile_program("stacks.c", folder / "plain", *SMALL)
compile_program("stacks.c", folder / "compressed", *SMALL, "-gz", "-gdwarf-4")
compile_program("stacks.c", folder / "stripped", *SMALL, "-s")
compile_program("kernel_code.c", folder / "module", "-r")
compile_program("module.c", folder / "module-with-calls", "-r")
drop_section_headers(folder / "plain", folder / "without-sections")

arm = ["--target=armv7-linux-gnueabihf", "-fuse-ld=lld", "-nostdlib", "-shared"]
run("clang", *arm, ROOT / "tests/programs/frames_arm.S", "-o", folder / "arm")

# A table as Go 1.16 wrote it: one function of 32 bytes at 0x400, on line 9 of one file.
table = struct.pack("<IHBB7Q", 0xFFFFFFFA, 0, 1, 8, 1, 1, 64, 72, 76, 84, 96)
table += (
    b"main.a\0\0" + bytes(4) + b"a.go\0\0\0\0" + bytes([0, 2, 32, 0, 20, 32, 0]).ljust(12, b"\0")
)
table += struct.pack("<4Q8I4x", 0x400, 24, 0x420, 0x400, 0, 0, 0, 1, 1, 4, 0, 0)
(folder / "table").write_bytes(table)
run("objcopy", f"--add-section=.gopclntab={folder}/table", folder / "stripped", folder / "go")
(folder / "table").unlink()
