"""BTF from clang."""

import re

from support import ROOT, need, run


def elf_section(path, name):
    headers = run(need("readelf"), "-SW", path).stdout
    offset, size = re.search(rf" {re.escape(name)} +\w+ +\w+ +(\w+) +(\w+)", headers).groups()
    return path.read_bytes()[int(offset, 16) :][: int(size, 16)]


def compile_payload(folder, order):
    """The object file of programs/payload.c."""
    path, target = folder / "payload.o", "bpfel" if order == "<" else "bpfeb"
    run(need("clang"), "-target", target, "-g", "-c", ROOT / "tests/programs/payload.c", "-o", path)
    return path
