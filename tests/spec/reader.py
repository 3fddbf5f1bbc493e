"""Lists a recording's samples and BPF images. It follows SPEC.md and shares nothing with pdata.

    reader.py FILE
"""

import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

MAGIC = bytes.fromhex("89504441 54410d0a")
SAMPLE, HEADER_ATTR, CHUNK, TRACING_DATA, AUXTRACE, COMPRESSED, COMPRESSED2 = (
    9,
    64,
    65,
    66,
    71,
    81,
    83,
)
IP, TID, TIME, ADDR, ID, IDENTIFIER = (1 << bit for bit in (0, 1, 2, 3, 6, 16))
BPF_BTF = 26
IMAGE = 2


def unzstd(data: bytes) -> bytes:
    """Gives all that it can of a frame that is not closed."""
    return subprocess.run(["zstd", "-d"], input=data, capture_output=True).stdout


class Recording:
    def __init__(self, image: bytes) -> None:
        self.image = image
        self.order = {b"PERFILE2": "<", b"2ELIFREP": ">"}[image[:8]]
        self.events: list[tuple[int, tuple[int, ...]]] = []
        self.tail = b""
        data = image[16:] if self.unpack("Q", image, 8) == (16,) else self.read_header()
        self.records = list(self.split(data))
        self.records += self.split(unzstd(b"".join(self.compressed())))
        for body in self.bodies(HEADER_ATTR):
            self.add_event(body, body[self.unpack("I", body, 4)[0] :])

    def unpack(self, layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
        return struct.unpack_from(self.order + layout, data, offset)

    def extent(self, at: int) -> bytes:
        offset, size = self.unpack("QQ", self.image, at)
        return self.image[offset : offset + size]

    def add_event(self, attr: bytes, ids: bytes) -> None:
        self.events.append((self.unpack("Q", attr, 24)[0], self.unpack(f"{len(ids) // 8}Q", ids)))

    def read_header(self) -> bytes:
        """Takes the events and the tail, and gives the records."""
        stride, attrs_at, attrs_size = self.unpack("3Q", self.image, 16)
        for at in range(attrs_at, attrs_at + attrs_size, stride):
            self.add_event(self.image[at : at + stride], self.extent(at + stride - 16))
        feature = self.feature(BPF_BTF)
        if feature.endswith(MAGIC):
            self.tail = feature[-int.from_bytes(feature[-32:-24], "little") :]
        return self.extent(40)

    def feature(self, bit: int) -> bytes:
        """Of the file form. Empty if it is missing."""
        data_at, data_size, _, _, bits = self.unpack("5Q", self.image, 40)
        index = (bits & (1 << bit) - 1).bit_count()
        return self.extent(data_at + data_size + 16 * index) if bits >> bit & 1 else b""

    def split(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        at = 0
        while at < len(data):
            kind, _, size = self.unpack("IHH", data, at)
            body = data[at + 8 : at + size]
            yield kind, body
            payload = {TRACING_DATA: "I", AUXTRACE: "Q"}.get(kind)
            at += size + (self.unpack(payload, body)[0] if payload else 0)

    def bodies(self, kind: int) -> list[bytes]:
        return [body for each, body in self.records if each == kind]

    def compressed(self) -> Iterator[bytes]:
        for kind, body in self.records:
            if kind == COMPRESSED:
                yield body
            elif kind == COMPRESSED2:
                yield body[8:][: self.unpack("Q", body)[0]]

    def sample_type(self, body: bytes) -> int:
        first = self.events[0][0]
        if len(self.events) == 1:
            return first
        place = 0 if first & IDENTIFIER else (first & (IP | TID | TIME | ADDR)).bit_count()
        (number,) = self.unpack("Q", body, 8 * place)
        return next((mask for mask, ids in self.events if number in ids), first)

    def samples(self) -> Iterator[str]:
        """PID TID TIME IP, with a dash for what was not sampled."""
        for body in self.bodies(SAMPLE):
            mask = self.sample_type(body)
            at = 8 if mask & IDENTIFIER else 0
            words = {IP: "-", TID: "- -", TIME: "-"}
            for bit, layout, form in (IP, "Q", "{:x}"), (TID, "ii", "{} {}"), (TIME, "Q", "{}"):
                if mask & bit:
                    words[bit] = form.format(*self.unpack(layout, body, at))
                    at += 8
            yield f"{words[TID]} {words[TIME]} {words[IP]}"

    def tail_sections(self) -> Iterator[tuple[int, bytes]]:
        (count,) = struct.unpack("<I", self.tail[-24:-20])
        directory = self.tail[-32 - 40 * count : -32]
        for kind, flags, offset, stored_size, _, _ in struct.iter_unpack("<II4Q", directory):
            stored = self.tail[offset : offset + stored_size]
            yield kind, unzstd(stored) if flags & 1 else stored

    def chunk_sections(self) -> Iterator[tuple[int, bytes]]:
        whole = b""
        for body in self.bodies(CHUNK):
            if not body.startswith(MAGIC):
                continue
            _, content, kind, offset, total, _, size = struct.unpack_from("<HHI4Q", body, 8)
            whole = whole[:offset] + body[48 : 48 + size]
            if content == 1 and len(whole) == total:
                yield kind, whole

    def images(self) -> Iterator[str]:
        """NAME ADDRESS CODE."""
        for kind, section in self.tail_sections() if self.tail else self.chunk_sections():
            if kind != IMAGE:
                continue
            _, _, address, _, offset = struct.unpack_from("<IIQQI", section)
            rest, fields = section[28:], []
            for _ in "name", "target", "reason", "code":
                end = 4 + int.from_bytes(rest[:4], "little")
                fields.append(rest[4:end])
                rest = rest[end:]
            yield f"{fields[0].decode()} {address + offset:x} {fields[3].hex()}"


if __name__ == "__main__":
    recording = Recording(Path(sys.argv[1]).read_bytes())
    for line in recording.samples():
        print("sample", line)
    for line in recording.images():
        print("image", line)
