"""Recordings of memory accesses and of counters, such as only real hardware would make."""

import random
import re

from builder import ADDR, USER, Recording
from stepping import build_id
from support import need, run

WEIGHT, DATA_SRC = 1 << 14, 1 << 15
LOAD, STORE = 2, 4
HIT, MISS, L1, LFB, L2, L3, RAM, REMOTE_RAM, _, REMOTE_CACHE = (2 << n for n in range(10))
SNOOP_NONE, SNOOP_HIT, HITM = 2, 4, 16
PID, HEAP = 100, 0x7F0000000000


def source(operation, levels, snoop=SNOOP_NONE, locked=False, tlb=2 | 8):
    return operation | levels << 5 | snoop << 19 | locked << 25 | tlb << 26


def describe_machine(recording):
    """Four CPUs: two sockets, each a node with one core of two threads."""

    def strings(*texts):
        return recording.pack("I", len(texts)) + b"".join(map(recording.string, texts))

    halves = "0-1", "2-3"
    recording.features[7] = recording.pack("II", 4, 4)
    places = b"".join(recording.pack("II", 0, cpu // 2) for cpu in range(4))
    dies = strings(*halves) + bytes(16)
    recording.features[13] = strings(*halves) + strings(*halves) + places + dies
    recording.features[14] = recording.pack("I", 2) + b"".join(
        recording.pack("IQQ", node, 1 << 20, 1 << 19) + recording.string(cpus)
        for node, cpus in enumerate(halves)
    )


class Accesses(Recording):
    """Of a program that was linked at a fixed address, mapped as the kernel would map it."""

    def __init__(self, program, order="<"):
        events = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"
        super().__init__(order, events=events, sample_type=ADDR | WEIGHT | DATA_SRC, kind=4)
        describe_machine(self)
        listing = run(need("nm"), program).stdout
        self.symbols = {name: int(at, 16) for at, name in re.findall(r"(\w+) \w (\w+)\n", listing)}
        self.program = program
        self.build_id(program, build_id(program))
        self.start(PID, "reader", "writer")

    def start(self, pid, *threads):
        for n, name in enumerate(threads):
            self.comm(pid, name, pid + n)
        headers = run(need("readelf"), "-lW", self.program).stdout
        for *numbers, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)", headers):
            offset, address, stored, size = (int(number, 16) for number in numbers)
            start, end, last = address & -4096, -(-(address + stored) & -4096), address + size
            prot = 5 if "E" in flags else 3
            self.mmap(pid, start, end - start, self.program, offset & -4096, prot=prot, inode=7)
            if last > end:
                self.mmap(pid, end, -(-last & -4096) - end, "//anon", end, prot=3)
        self.mmap(pid, HEAP, 1 << 30, "//anon", HEAP, prot=3)

    def access(self, ip, address, data_src, weight, tid=PID, cpu=0, pid=PID):
        event = 2 if data_src & STORE else 1
        words = event, ip, pid, tid, 1000 + len(self.records), address, cpu, 0, 1, weight, data_src
        self.record(9, self.pack("QQiiQQIIQQQ", *words), USER)


def false_sharing(program, order="<"):
    """Each thread loads and stores its own half of `statistics`, and both only read `limit`."""
    recording = Accesses(program, order)
    symbols, chance = recording.symbols, random.Random(1)
    for turn in range(300):
        thread = turn % 3 % 2
        code = symbols["count_writes" if thread else "count_reads"]
        own = symbols["statistics"] + 8 * thread
        where = {"tid": PID + thread, "cpu": 2 * thread + turn % 2}
        level, cycles = (REMOTE_CACHE, 300) if turn % 5 == 0 else (L3, 100)
        hitm = source(LOAD, HIT | level, HITM)
        recording.access(code + 20, own, hitm, cycles + chance.randrange(40), **where)
        recording.access(code + 31, own, source(STORE, L1 | chance.choice([HIT, MISS])), 0, **where)
        recording.access(code, symbols["limit"], source(LOAD, HIT | L1), 7, **where)
        if turn % 10 == 0:
            far = source(LOAD, HIT | RAM, tlb=4 | 16)
            recording.access(symbols["main"], HEAP + 4096 * turn, far, 250 + turn, **where)
    return recording


COUNTERS = {
    "task-clock": (1, 1, 100_000_000),
    "cycles": (0, 0, 290_000_000),
    "instructions": (0, 1, 410_000_000),
    "branches": (0, 4, 80_000_000),
    "branch-misses": (0, 5, 1_700_000),
}


def counted_run(rounds=1, order="<", aggregates=True):
    """As `perf stat record -a` writes, with -I if there are several rounds.

    The counters of branches each have the hardware for only a part of the time.
    """
    recording, chance = Recording(order, events=()), random.Random(2)
    for name, (kind, config, _) in COUNTERS.items():
        recording.event(name, kind=kind, config=config, read_format=3)
    describe_machine(recording)
    words = "perf", "stat", "record", "-a", "./server"
    recording.features[11] = recording.pack("I", 5) + b"".join(map(recording.string, words))
    recording.features[19] = b""
    recording.record(78, recording.pack("QQ8s", 0, 1, b"msec"))
    recording.record(78, recording.pack("QQd", 1, 1, 1e-6))
    recording.record(73, recording.pack("Qq16x", 1, -1))
    recording.record(74, recording.pack("6H4x", 0, 4, 0, 1, 2, 3))
    recording.record(75, recording.pack("7Q", 3, 0, aggregates, 1, 100 if rounds > 1 else 0, 2, 1))
    totals = {}
    for turn in range(1, rounds + 1):
        for number, (name, (kind, _, usual)) in enumerate(COUNTERS.items(), 1):
            for cpu in range(4):
                part = {"branches": 0.5, "branch-misses": 0.25}.get(name, 1)
                count = usual * part * (chance.uniform(0.9, 1.1) if kind == 0 else 1)
                value, running = totals.get((name, cpu), (0, 0))
                value, running = totals[name, cpu] = value + int(count), running + int(1e8 * part)
                reading = number, cpu, 0, value, turn * 10**8, running
                recording.record(76, recording.pack("QIIQQQ", *reading))
        recording.record(77, recording.pack("QQ", rounds == 1, turn * 10**8))
    return recording
