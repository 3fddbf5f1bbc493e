"""Machine code for tests: what objdump makes of it, and recordings that map it."""

import hashlib
import re
import struct

from builder import Recording
from support import need, run

MAP_BASE = 0x10000000
# By uname's name: the ELF machine, the word size and the byte order.
MACHINES = {
    "x86_64": (62, 8, "<"),
    "i386": (3, 4, "<"),
    "aarch64": (183, 8, "<"),
    "arm": (40, 4, "<"),
    "s390x": (22, 8, ">"),
    "ppc64le": (21, 8, "<"),
    "riscv64": (243, 8, "<"),
}


def objdump(path, *options):
    """{address: text} of each instruction, with single spaces."""
    listing = run(need("objdump"), "-dz", "--no-show-raw-insn", *options, path).stdout
    lines = re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.M)
    return {int(address, 16): " ".join(text.split()) for address, text in lines}


def text_section(path):
    """The address and the bytes of an ELF file's .text."""
    headers = run(need("objdump"), "-h", path).stdout
    fields = re.search(r" \.text +(\w+) +(\w+) +\w+ +(\w+)", headers).groups()
    size, address, offset = (int(field, 16) for field in fields)
    return address, path.read_bytes()[offset : offset + size]


def build_id(path):
    notes = run(need("readelf"), "-n", path).stdout
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])


def symbols(path):
    """{name: (address, size)}"""
    rows = (line.split() for line in run(need("nm"), "-S", path).stdout.splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def write_elf(path, arch, code, address=0x1000, name="f", thumb=False):
    """A library whose only function is the code, at an address that is also its offset."""
    machine, word, order = MACHINES[arch]

    def pack(layout, *values):
        return struct.pack(order + layout.replace("W", "Q" if word == 8 else "I"), *values)

    note = pack("III4s", 4, 20, 3, b"GNU") + hashlib.sha1(code).digest()
    strings = b"\0.text\0.note\0.symtab\0.strtab\0" + name.encode() + b"\0"
    if word == 8:
        symbol = pack("IBBHWW", 29, 0x12, 0, 1, address, len(code))
        segment = pack("IIWWWWWW", 1, 5, 0, 0, 0, address + len(code), address + len(code), 4096)
    else:
        symbol = pack("IWWBBH", 29, address | thumb, len(code), 0x12, 0, 1)
        segment = pack("8I", 1, 0, 0, 0, address + len(code), address + len(code), 5, 4096)
    sections = [
        pack("IIWWWWIIWW", *fields)
        for fields in [
            (0,) * 10,
            (1, 1, 6, address, address, len(code), 0, 0, 1, 0),
            (7, 7, 2, 0x300, 0x300, len(note), 0, 0, 4, 0),
            (13, 2, 0, 0, 0x340, 2 * len(symbol), 4, 1, word, len(symbol)),
            (21, 3, 0, 0, 0x380, len(strings), 0, 0, 1, 0),
        ]
    ]
    header = b"\x7fELF" + bytes([word // 4, 1 + (order == ">"), 1]) + bytes(9)
    header += pack("HHIWWWIH", 3, machine, 1, 0, 0x40, 0x100, 0, 40 + 3 * word)
    header += pack("5H", len(segment), 1, len(sections[0]), len(sections), 4)
    image = b""
    parts = [header, segment, b"".join(sections), note, bytes(len(symbol)) + symbol, strings, code]
    for offset, part in zip([0, 0x40, 0x100, 0x300, 0x340, 0x380, address], parts):
        image = image.ljust(offset, b"\0") + part
    path.write_bytes(image)
    return path


def recording_of(path, arch="x86_64", **options):
    """A recording in which process 1 maps the whole of a file at MAP_BASE."""
    recording = Recording(MACHINES[arch][2], arch, **options)
    recording.comm(1, "test")
    recording.mmap(1, MAP_BASE, 1 << 24, path, build_id=build_id(path))
    return recording
