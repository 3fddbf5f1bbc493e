#!/usr/bin/python3
"""Makes the recordings in tests/fixtures/ with build/pdata. They hold no code but the project's.

make_fixture.py bpf        bpf.data: a system-wide capture with call chains, of a program with a
                           subprogram, fentry and fexit programs, and two XDP programs
make_fixture.py waits      waits.data: the switches, system calls and lock waits of waiter.c
make_fixture.py format N   format-N/: every kind of section and both forms
"""

import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import guest
import guest_programs
import xxhash

PDATA = guest_programs.ROOT / "build/pdata"
FIXTURES = guest_programs.ROOT / "tests/fixtures"

BPF_JOB = """
bpf_workload load:hot_main load:on_entry load:on_return load:xdp_length load:xdp_count \\
    link:xdp_length touch:/tmp/loaded await:/tmp/go spin:1200 xdp:xdp_count:300 touch:/tmp/ran \\
    await:/tmp/never &
until [ -e /tmp/loaded ]; do sleep 0.5; done
sleep 2 # For the trampoline that the fexit program replaced to go.
pdata capture -a -g -e cpu-clock -F 499 -z -o made.data -- \\
    sh -c 'touch /tmp/go; until [ -e /tmp/ran ]; do sleep 0.5; done'
"""
WAITS_JOB = """
until [ -b /dev/nvme0n1 ]; do sleep 0.1; done
pdata capture --off-cpu -a -e cpu-clock -F 99 -e lock:contention_begin -e lock:contention_end \\
    -e 'raw_syscalls:*' --filter 'comm ~ "w*" || comm == "sleeper"' -o made.data -- \\
    waiter /dev/nvme0n1
"""
FORMAT_JOB = """
pdata capture --call-graph dwarf,4096 -e syscalls:sys_enter_write --filter 'count == 1' \\
    -o made.data -- writer
"""

CHUNK = struct.Struct("<IHH8sHHIQQQQ")  # With the record's header; see SPEC.md.
MAGIC, SECTION, OBJECT, PIECE_SIZE = b"\x89PDATA\r\n", 1, 4, 60000


def pdata(*words: object) -> bytes:
    return subprocess.run([PDATA, *map(str, words)], check=True, stdout=subprocess.PIPE).stdout


def u32(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 4], "little")


def past_places(section: bytes, at: int, flags_size: int = 0) -> int:
    """The end of a list whose items are two LEB128 numbers, counted bytes, and perhaps flags."""
    count, at = u32(section, at), at + 4
    for _ in range(count):
        for _ in range(2):
            while section[at] & 0x80:
                at += 1
            at += 1
        at += 4 + u32(section, at) + flags_size
    return at


def without_code(section: bytes) -> bytes:
    segments = 4 + u32(section, 0)
    if b"/usr/local/bin/" in section[:segments]:
        return section
    symbols = segments + 4 + 24 * u32(section, segments)
    code = past_places(section, past_places(section, symbols, flags_size=1))
    return section[:code] + bytes(4) + section[past_places(section, code) :]


def object_chunks(section: bytes) -> Iterator[bytes]:
    whole = len(section), xxhash.xxh64_intdigest(section)
    for at in range(0, len(section), PIECE_SIZE):
        piece = section[at : at + PIECE_SIZE]
        padded = piece + bytes(-len(piece) % 8)
        head = 65, 0, CHUNK.size + len(padded), MAGIC, 1, SECTION, OBJECT, at
        yield CHUNK.pack(*head, *whole, len(piece)) + padded


def own_code_only(pipe: bytes) -> Iterator[bytes]:
    """The kernel's, the C library's and busybox's code is not the project's to distribute."""
    yield pipe[:16]
    at, section = 16, b""
    while at < len(pipe):
        kind, _, size = struct.unpack_from("<IHH", pipe, at)
        size += u32(pipe, at + 8) if kind == 66 else 0
        record, at = pipe[at : at + size], at + size
        if record[8:16] != MAGIC or CHUNK.unpack_from(record)[5:7] != (SECTION, OBJECT):
            yield record
            continue
        total_size, _, piece_size = CHUNK.unpack_from(record)[8:]
        section += record[CHUNK.size : CHUNK.size + piece_size]
        if len(section) == total_size:
            yield from object_chunks(without_code(section))
            section = b""


def strip(recording: Path) -> None:
    recording.write_bytes(b"".join(own_code_only(pdata("convert", recording, "-o", "-"))))
    # The checksums are still those of the whole.
    pdata("repair", recording, "-o", recording.with_suffix(".mended"))
    recording.with_suffix(".mended").replace(recording)


def capture(folder: Path, job: str, program: str) -> Path:
    programs = [PDATA, guest_programs.program(program, folder)]
    guest.run(job, folder, programs, [guest_programs.bpf_object("workload", folder)])
    strip(folder / "made.data")
    return folder / "made.data"


def make_format(folder: Path, frozen: Path) -> None:
    made = capture(folder, FORMAT_JOB, "writer")
    frozen.mkdir()  # It must not exist: a released format's files are never made again.
    pdata("convert", made, "--pipe", "-z", "-o", frozen / "pipe.data")
    shutil.copyfile(FIXTURES / "bpf.data", frozen / "bpf.data")
    redact = ["--file-only", "--redact", "--note", "frozen"]
    pdata("archive", made, *redact, "-o", frozen / "redacted.data")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        match sys.argv[1:]:
            case ["bpf"]:
                made = capture(Path(temporary), BPF_JOB, "bpf_workload")
                pdata("convert", made, "-z", "-o", FIXTURES / "bpf.data")
            case ["waits"]:
                made = capture(Path(temporary), WAITS_JOB, "waiter")
                pdata("convert", made, "-z", "-o", FIXTURES / "waits.data")
            case ["format", version]:
                make_format(Path(temporary), FIXTURES / f"format-{version}")
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
