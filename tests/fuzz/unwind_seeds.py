"""Rows and an .eh_frame, each with a stack that leads back into the code that they cover."""

import struct
import sys
from pathlib import Path

STACK = struct.pack("<8Q", 0x111, 0x121, 0x120, 0x131, 0, 0x141, 0x151, 0)
COMMON = b"\0\0\0\0\1zR\0\1\x78\x10\1\3" + bytes.fromhex("0c0708 9001 0000")
INSTRUCTIONS = bytes.fromhex("0a 0e10 8602 50 0b 50 0f03770806 1006027700 2e00")
ENTRY = struct.pack("<IIIB", len(COMMON) + 8, 0x100, 0x100, 0) + INSTRUCTIONS
SEEDS = {
    "row": b"\0" + STACK + bytes.fromhex("0010 030710 060170 100178"),
    "expression": b"\0" + STACK + bytes.fromhex("0110 050b770880003f1a3b2a332422 1004027700"),
    "arm64": b"\2" + STACK + bytes.fromhex("021e 031f10 1d0170 1e0178"),
    "eh_frame": b"\0" + STACK + b"".join(struct.pack("<I", len(e)) + e for e in (COMMON, ENTRY)),
}

for name, seed in SEEDS.items():
    (Path(sys.argv[1]) / name).write_bytes(seed)
