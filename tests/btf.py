"""BTF from clang, and the pdata sections that carry it."""

import ctypes
import re
import struct

from builder import padded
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


def event_section(btf, type_id):
    return struct.pack("<IIQ4III", 0, 0, 0, 0, 0, 0, 0, type_id, len(btf)) + btf


def section_chunk(kind, content):
    """The body of a type-65 record that carries one whole section."""
    xxhash = ctypes.CDLL("libxxhash.so.0").XXH64
    xxhash.restype = ctypes.c_uint64
    checksum = xxhash(content, ctypes.c_size_t(len(content)), ctypes.c_uint64(0))
    head = struct.pack("<HHIQQQQ", 1, 1, kind, 0, len(content), checksum, len(content))
    return padded(b"\x89PDATA\r\n" + head + content)
