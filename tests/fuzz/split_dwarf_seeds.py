"""A program with the sections of its package added, in both versions of DWARF."""

import re
import sys
import tempfile
from pathlib import Path

from support import ROOT, run

SMALL = ["-nostdlib", "-shared", "-fuse-ld=lld", "-Wl,-z,norelro"]

for version in "45":
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-O2", "-fPIC", f"-gdwarf-{version}", "-gsplit-dwarf"]
        run("clang", *flags, "-c", ROOT / "tests/programs/stacks.c", cwd=scratch)
        run("clang", *SMALL, "stacks.o", "-o", "app", cwd=scratch)
        run("llvm-dwp", "stacks.dwo", "-o", "package", cwd=scratch)
        listing = run("readelf", "-SW", "package", cwd=scratch).stdout
        for name in re.findall(r"\.debug_\S+", listing):
            run("llvm-objcopy", f"--dump-section={name}=part", "package", cwd=scratch)
            run("llvm-objcopy", f"--add-section={name}=part", "app", cwd=scratch)
        (Path(sys.argv[1]) / version).write_bytes((Path(scratch) / "app").read_bytes())
