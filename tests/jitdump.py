"""Builds small jitdumps, and recordings of their process, for tests."""

import struct

from builder import Recording

PID = 5_000_000  # Above any real pid, so /tmp has no map for it.
CODE = 0x7F00_0000_0000


class Jitdump:
    def __init__(self, order="<"):
        self.order = order
        self.data = bytearray(struct.pack(order + "6I2Q", 0x4A695444, 1, 40, 62, 0, PID, 0, 0))

    def add(self, kind, time, layout, *values, rest=b""):
        body = struct.pack(self.order + layout, *values) + rest
        self.data += struct.pack(self.order + "IIQ", kind, 16 + len(body), time) + body

    def load(self, time, offset, name, code, index=0):
        address = CODE + offset
        rest = name.encode() + b"\0" + code
        self.add(0, time, "II4Q", PID, PID, address, address, len(code), index, rest=rest)

    def lines(self, offset, rows):
        entries = [
            struct.pack(self.order + "QII", CODE + at, line, 0) + file + b"\0"
            for at, line, file in rows
        ]
        self.add(2, 0, "QQ", CODE + offset, len(rows), rest=b"".join(entries))

    def write(self, folder):
        (folder / f"jit-{PID}.dump").write_bytes(self.data)


def reusing_dump(order="<"):
    dump = Jitdump(order)
    dump.lines(0, [(0, 10, b"app.js"), (1, 12, b"\xff")])
    dump.load(10, 0, "A", b"\x55\x90\xc3")
    dump.load(15, 0x100, "Ljava/lang/String;indexOf(I[J)I", b"\xc3", index=1)
    dump.load(20, 0, "B", b"\x53\x5b\xc3", index=2)
    dump.add(1, 30, "II5Q", PID, PID, 0, CODE, CODE + 0x200, 3, 2)
    dump.data += b"\0\0\0\0\xff"  # The process was killed.
    return dump


def jit_recording(samples=((0x3F, 1), (0x40, 2), (0xE0, 3)), monotonic=False, folder="/gone"):
    recording = Recording(tail=bytes(44) + struct.pack("<i", 1))
    if monotonic:
        name, attr, sample_type = recording.events[0]
        flags = struct.pack("<Q", 1 << 18 | 1 << 25)
        recording.events[0] = (name, attr[:40] + flags + attr[48:], sample_type)
    recording.mmap(PID, CODE, 1 << 30, "//anon")
    recording.mmap(PID, 0x1000, 0x1000, f"{folder}/jit-{PID}.dump")
    for offset, time in samples:
        recording.sample(CODE + offset, pid=PID, time=time)
    return recording
