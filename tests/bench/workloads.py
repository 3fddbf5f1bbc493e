"""The recordings that the benchmark reads. Each is made when it is first needed, and kept."""

import itertools
import os
import random
import shutil
import struct
from pathlib import Path
from typing import Callable

from tests import builder
from tests.bench.measure import PDATA, output

SOURCES = Path(__file__).resolve().parent
SAMPLE, FIRST_USER_TYPE = 9, 64
JIT_PID = 4194305  # Past the largest that Linux gives out.


def may_sample_kernel() -> bool:
    return os.geteuid() == 0 or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2


class Workloads:
    def __init__(self, folder: Path):
        self.folder = folder
        self.event = "-e cpu-clock" if may_sample_kernel() else "-e cpu-clock:u"
        self.perf_record = f"perf record -q --no-bpf-event {self.event}"
        folder.mkdir(parents=True, exist_ok=True)
        for name in "mix.sh", "unit.cc":
            shutil.copy(SOURCES / name, folder)
        self.hot = self.keep(
            "hot", lambda to: output(f"cc -O1 -g -fno-omit-frame-pointer {SOURCES}/hot.c -o {to}")
        )

    def keep(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            unfinished = path.with_name(name + ".part")
            make(unfinished)
            unfinished.rename(path)
        return path

    def record(self, name: str, arguments: str) -> Path:
        """perf leaves the kernel's symbols in ~/.debug, where pdata finds them."""
        # With random addresses, perf often unwinds by the maps from before an exec.
        command = f"cd {self.folder} && setarch -R {self.perf_record}"
        return self.keep(name, lambda to: output(f"{command} -o {to} {arguments}"))

    def chains(self) -> Path:
        return self.record("fp.data", "-F 25000 -g ./mix.sh 84")

    def dwarf(self) -> Path:
        return self.record("dwarf.data", "-F 999 --call-graph dwarf ./mix.sh 18")

    def processes(self) -> Path:
        loop = "for _ in $(seq 10000); do ./hot 1000; done"
        return self.record("processes.data", f"-F 25000 -g sh -c '{loop}'")

    def repeated(self, times: int) -> Path:
        source = self.chains()
        return self.keep(f"fp-{times}.data", lambda to: repeat(source, to, times))

    def converted(self, source: Path, flag: str) -> Path:
        name = f"{source.stem}-{flag.strip('-')}.data"
        return self.keep(name, lambda to: output(f"{PDATA} convert {flag} -i {source} -o {to}"))

    def jit(self) -> Path:
        """The caller removes jit_map() afterwards."""
        lines = (f"{(1 << 40) + 256 * n:x} 100 JS:*function{n} app.js:{n}\n" for n in range(100000))
        jit_map().write_text("".join(lines))
        return self.keep("jit.data", build_jit)


def jit_map() -> Path:
    return Path(f"/tmp/perf-{JIT_PID}.map")


def build_jit(path: Path) -> None:
    """700,000 samples in 100,000 functions, of which the nth is sampled 1/n as often."""
    choose = random.Random(1)
    weights = list(itertools.accumulate(1 / n for n in range(1, 100001)))
    places = [(1 << 40) + 256 * n + 16 for n in choose.sample(range(100000), 100000)]
    callers = [choose.choices(places, cum_weights=weights, k=14) for _ in range(5000)]
    recording = builder.Recording(sample_type=builder.CALLCHAIN)
    recording.comm(JIT_PID, "engine")
    recording.mmap(JIT_PID, 1 << 40, 1 << 30, "//anon")
    for time, ip in enumerate(choose.choices(places, cum_weights=weights, k=700000), 1):
        chain = [builder.CONTEXT_USER, ip, *callers[(ip >> 8) % len(callers)]]
        recording.sample(ip, JIT_PID, time * 40000, period=40000, chain=chain)
    recording.write(path)


def build_jitdump(path: Path, count: int = 250000) -> None:
    """One sample in each of so many functions. A jitdump beside it uses each address five times."""
    recording = builder.Recording(tail=bytes(44) + struct.pack("<i", 1))
    name, attr, sample_type = recording.events[0]
    with_clock = struct.pack("<Q", 1 << 18 | 1 << 25)
    recording.events[0] = (name, attr[:40] + with_clock + attr[48:], sample_type)
    dump_path = path.with_name(f"jit-{JIT_PID}.dump")
    recording.mmap(JIT_PID, 1 << 40, 1 << 30, "//anon")
    recording.mmap(JIT_PID, 4096, 4096, dump_path)
    with dump_path.open("wb") as dump:
        dump.write(struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, JIT_PID, 0, 0))
        for n in range(count):
            at, rest = (1 << 40) + n % (count // 5) * 256, b"JS:*f%d\0" % n + bytes(128)
            head = 0, 56 + len(rest), 2 * n + 1, JIT_PID, JIT_PID, at, at, 128, n
            dump.write(struct.pack("<IIQII4Q", *head) + rest)
            recording.sample(at + 8, JIT_PID, 2 * n + 2)
    recording.write(path)


def time_words(records: bytearray) -> list[int]:
    """The indexes of the words that hold times, where perf recorded one event of one command."""
    indexes, at = [], 0
    while at < len(records):
        kind, _, size = struct.unpack_from("=IHH", records, at)
        if kind < FIRST_USER_TYPE:
            indexes.append(at // 8 + 3 if kind == SAMPLE else (at + size) // 8 - 1)
        at += size
    return indexes


def repeat(source: Path, target: Path, times: int) -> None:
    """Write a recording whose records are the source's, again and again at later times."""
    whole = source.read_bytes()
    start, size = struct.unpack_from("=QQ", whole, 40)
    head, records, tail = (
        bytearray(p) for p in (whole[:start], whole[start:][:size], whole[start + size :])
    )
    struct.pack_into("=Q", head, 48, size * times)
    for at in range(0, 16 * sum(bin(byte).count("1") for byte in head[72:104]), 16):
        struct.pack_into("=Q", tail, at, struct.unpack_from("=Q", tail, at)[0] + size * (times - 1))

    words = memoryview(records).cast("Q")
    timed = [index for index in time_words(records) if words[index]]
    length = max(words[index] for index in timed) - min(words[index] for index in timed) + 1
    with target.open("wb") as out:
        out.write(head)
        for _ in range(times):
            out.write(records)
            for index in timed:
                words[index] += length
        out.write(tail)
