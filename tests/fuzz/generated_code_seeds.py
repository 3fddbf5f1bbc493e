"""A program with a subprogram and a map, a trampoline, and a poke."""

import struct
import sys
import tempfile
from pathlib import Path

from btf import compile_payload, elf_section
from sections import sized

PROGRAM, SUBPROGRAM, TRAMPOLINE = (0xFFFFFFFFC0000000 + 64 * n for n in range(3))


def piece(kind: int, data: bytes) -> bytes:
    return struct.pack("<BH", kind, len(data)) + data


def record(kind: int, time: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 8) + struct.pack("<Q", time)
    return piece(0, struct.pack("<IHH", kind, 0, 8 + len(body)) + body)


def ksymbol(time: int, address: int, size: int, name: bytes, flags: int = 0) -> bytes:
    return record(17, time, struct.pack("<QIHH", address, size, 1, flags) + name + b"\0")


def program_info() -> bytes:
    arrays = [
        b"\x48\xbf" + struct.pack("<Q", 0xFFFF888000000000) + b"\xc3\x90\xc3",
        struct.pack("<BBhiQ", 0x18, 0x21, 0, 1, 0) + struct.pack("<QQ", 0x95, 0x95),
        struct.pack("<QQ", PROGRAM, SUBPROGRAM),
        struct.pack("<II", 11, 2),
        struct.pack("<4I", 0, 1, 3, 2),
        b"".join(struct.pack("<4I", index, 1, 7, (index + 1) << 10) for index in (0, 2, 3)),
        struct.pack("<3Q", PROGRAM, PROGRAM + 10, SUBPROGRAM),
        bytes(range(16)),
    ]
    at = [sum(map(len, arrays[:n])) for n in range(len(arrays))]
    info = struct.pack("<II8xIIQQ24x16s24x", 6, 1, 13, 32, at[0], at[1], b"main")
    info += struct.pack(
        "<IIQQIIQIIQQIIIIQ", 2, 2, at[2], at[3], 1, 8, at[4], 2, 3, at[5], at[6], 3, 16, 8, 2, at[7]
    )
    data = b"".join(arrays)
    return struct.pack("<IIIQ", 1, 232, len(data), 0x1FB) + info.ljust(232, b"\0") + data


with tempfile.TemporaryDirectory() as folder:
    btf = elf_section(compile_payload(Path(folder), "<"), ".BTF")
image = struct.pack("<IIQQI", 1, 0, TRAMPOLINE, 20, 0) + sized(
    b"bpf_trampoline_1", b"f", b"", b"\x55\x90\xc3"
)
maps = struct.pack("<III", 1, 1, 2) + sized(b"p.data")
pieces = [
    piece(5, b"x86_64"),
    ksymbol(10, PROGRAM, 11, b"bpf_prog_0000000000000000_main"),
    record(18, 12, struct.pack("<HHIQ", 1, 0, 1, 0)),
    ksymbol(20, TRAMPOLINE, 4096, b"bpf_trampoline_1"),
    piece(6, b""),
    piece(1, program_info()),
    piece(2, struct.pack("<II", 1, 1) + sized(btf)),
    piece(3, image),
    piece(4, struct.pack("<II", 1, 0) + sized(b"f", b"") + maps),
    record(20, 30, struct.pack("<QHH", TRAMPOLINE + 1, 1, 1) + b"\x90\xcc"),
    ksymbol(40, TRAMPOLINE, 4096, b"bpf_trampoline_1", 1),
]
(Path(sys.argv[1]) / "seed").write_bytes(b"".join(pieces))
