"""Writes OBJECT sections with an item in every list, for x86-64 and arm64."""

import struct
import sys
from pathlib import Path

from sections import counted, sized


def section(machine: int, code: bytes) -> bytes:
    heading = struct.pack("<HHI", 0, machine, 0) + sized(b"/bin/a") + b"\2id\2id" + bytes(68)
    place = bytes([0x10, len(code)])
    return b"".join(
        [
            sized(heading),
            counted([struct.pack("<QQQ", 0, 0, 0x1000)]),
            counted([place + sized(b"main") + b"\0", b"\2\2" + sized(b"inner") + b"\1"]),
            counted([b"\x70\1" + sized(b"total")]),
            counted([place + sized(code)]),
            counted([b"\x10\4" + sized(b"callee")]),
            counted([b"\x10\1" + sized(b"row"), b"\1\1" + sized(b"row")]),
            counted([sized(b"a.c"), sized(b"inlined")]),
            counted([place + b"\2\0" + b"\2\1\7\3" + b"\0\1\x09\0"]),
            counted([b"\1\7" + sized(b"return 0;")]),
            counted([b"\0" + sized(b"stripped") + sized(b"")]),
        ]
    )


folder = Path(sys.argv[1])
(folder / "x86_64").write_bytes(section(62, bytes.fromhex("48b8001020304050607fe800001000c3")))
(folder / "arm64").write_bytes(section(183, bytes.fromhex("0a2080920a30a0f240013fd600100094")))
