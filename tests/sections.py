"""Builds pdata's own sections from the SPEC, for tests."""

import ctypes
import functools
import struct

IMAGE, PROGRAM, OBJECT, EVENT, ORIGIN, NOTE = range(2, 8)
OBJECT_LISTS = (
    "segments symbols data_names code masks unwind_rows strings lines source_lines shortfalls"
).split()
MAGIC = b"\x89PDATA\r\n"
X86_64 = 62
WHOLE_FILE = [struct.pack("<QQQ", 0, 0, 1 << 30)]  # As segments.


def sized(*fields):
    return b"".join(struct.pack("<I", len(field)) + field for field in fields)


def counted(items):
    return struct.pack("<I", len(items)) + b"".join(items)


def ulebs(*numbers):
    data = bytearray()
    for number in numbers:
        while number > 0x7F:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


@functools.cache
def xxh64():
    function = ctypes.CDLL("libxxhash.so.0").XXH64
    function.restype = ctypes.c_uint64
    return function


def checksum(data):
    return xxh64()(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(0))


def section_chunk(kind, content):
    """The body of a type-65 record that carries one whole section."""
    size = len(content)
    head = struct.pack("<HHI4Q", 1, 1, kind, 0, size, checksum(content), size)
    return MAGIC + head + content + bytes(-size % 8)


def sections_tail(sections):
    """From the kind and content of each section."""
    directory, at = bytearray(), 0
    for kind, content in sections:
        directory += struct.pack("<I4x4Q", kind, at, len(content), len(content), checksum(content))
        at += len(content)
    listing = bytes(directory) + struct.pack("<QII", at + len(directory) + 32, len(sections), 1)
    stored = b"".join(content for _, content in sections)
    return stored + listing + struct.pack("<Q", checksum(listing)) + MAGIC


def image_section(address, name, code, time=0, kind=1, offset=0):
    return struct.pack("<IIQQI", kind, 0, address, time, offset) + sized(name, b"target", b"", code)


def program_info(program_id, address):
    """An entry of BPF_PROG_INFO with one function of two bytes."""
    data = struct.pack("<QI", address, 2) + b"\x90\xc3"
    info = struct.pack("<II8xIIQQ24x16s24xIIQQI", 6, program_id, 2, 0, 12, 0, b"f", 1, 1, 0, 8, 1)
    return struct.pack("<IIQ", 232, len(data), 0b11001) + info.ljust(232, b"\0") + data


def program_section(program_id, target):
    maps = counted([struct.pack("<II", 1, 2) + sized(b"map")])
    return struct.pack("<II", program_id, 0) + sized(target, b"") + maps


def event_section(btf, type_id, event=0):
    return struct.pack("<IIQ4II", event, 0, 0, 0, 0, 0, 0, type_id) + sized(btf)


def function(advance, size, name):
    return ulebs(advance, size) + sized(name.encode()) + b"\0"


def code(advance, data):
    return ulebs(advance, len(data)) + sized(data)


def object_section(path, kind=0, machine=X86_64, build_id=b"", inode=0, version=None, **lists):
    """Takes OBJECT_LISTS as encoded items. `version` is pid, start, size, from and until."""
    pid, start, size, since, until = version or (0, 0, 0, 0, 2**64 - 1)
    heading = struct.pack("<HHI", kind, machine, 0) + sized(path)
    heading += 2 * (bytes([len(build_id)]) + build_id)
    heading += struct.pack("<8xQ8xiQQ8xQQ", inode, pid, start, size, since, until)
    return sized(heading) + b"".join(counted(lists.get(name, ())) for name in OBJECT_LISTS)
