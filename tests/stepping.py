"""The true path of a program, from single-stepping it, and recordings made from that path."""

import functools
import os
import platform
import re
import struct
from collections import namedtuple
from pathlib import Path

import pytest
from builder import Recording
from support import compile_program, need, run

PID = 100
BRANCH_STACK = 1 << 11
BRANCH_USER, BRANCH_ANY, BRANCH_ANY_CALL = 1, 8, 16
MISPREDICTED, PREDICTED = 1, 2

Map = namedtuple("Map", "start size offset path")
# `address` is the one in the file; `text` is objdump's.
Instruction = namedtuple("Instruction", "path address bytes text")
# `count` is how many instructions ran since the branch before, this one included.
Branch = namedtuple("Branch", "source target count")


@functools.lru_cache
def disassembly(path):
    """A file's instructions by file offset."""
    listing = run(need("objdump"), "-d", "-F", "--insn-width=16", path).stdout
    found, bias = {}, 0
    for line in listing.splitlines():
        if heading := re.match(r"(\w+) <.*\(File Offset: (\w+)\):$", line):
            bias = int(heading[2], 16) - int(heading[1], 16)
        elif row := re.match(r" *(\w+):\t([0-9a-f ]+)\t(.*)", line):
            address = int(row[1], 16)
            found[address + bias] = Instruction(path, address, bytes.fromhex(row[2]), row[3])
    return found


def build_id(path):
    return bytes.fromhex(re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", path).stdout)[1])


class Steps:
    """One call of `function`: the executable `maps`, and the `addresses` that ran, in order."""

    def __init__(self, program, *arguments, function="main"):
        if platform.machine() != "x86_64":
            pytest.skip("the stepper is for x86-64")
        self.program = Path(program)
        stepper = compile_program("stepper.c", self.program.with_name("stepper"))
        start = re.search(rf"(\w+) [Tt] {function}\n", run(need("nm"), program).stdout)[1]
        (entry,) = struct.unpack_from("<Q", self.program.read_bytes(), 24)
        output = self.program.with_suffix(".steps")
        run(stepper, output, int(start, 16) - entry, program, *arguments, env={"LD_BIND_NOW": "1"})
        maps, addresses = output.read_text().split("\n\n")
        self.addresses = [int(address, 16) for address in addresses.split()]
        self.maps = [
            Map(int(start, 16), int(end, 16) - int(start, 16), int(offset, 16), path)
            for start, end, offset, path in re.findall(r"(\w+)-(\w+) r-xp (\w+) .* (/.*)", maps)
        ]

    def instruction(self, address):
        (held,) = [each for each in self.maps if 0 <= address - each.start < each.size]
        return disassembly(held.path)[address - held.start + held.offset]

    def branches(self):
        """The taken branches, oldest first."""
        sizes = {
            address: len(self.instruction(address).bytes) for address in {*self.addresses[:-1]}
        }
        taken, count = [], 0
        for here, after in zip(self.addresses, self.addresses[1:]):
            count += 1
            if after not in (here + sizes[here], here):
                taken.append(Branch(here, after, count))
                count = 0
        return taken

    def describe(self, recording):
        """Give a recording the process's name, maps and build ids."""
        recording.comm(PID, self.program.name[:15], is_exec=True)
        for each in self.maps:
            recording.mmap(PID, each.start, each.size, each.path, each.offset)
            recording.build_id(each.path, build_id(each.path))


def branch_recording(wanted=BRANCH_ANY | BRANCH_USER, order="<", sample_type=0):
    """An empty recording of cycles with branch stacks."""
    tail = bytes(24) + struct.pack(order + "Q", wanted)
    return Recording(
        order, events=["cycles"], sample_type=BRANCH_STACK | sample_type, kind=0, tail=tail
    )


def add_stack(recording, entries, ip=None, pid=PID, **more):
    """Add a sample whose stack has these (from, to, flags), given oldest first."""
    words = [word for entry in reversed(entries) for word in entry]
    rest = recording.pack(f"Q{len(words)}Q", len(entries), *words)
    recording.sample(ip or entries[-1][1], pid, rest=rest, **more)


def stepped_recording(steps, depth=32, order="<"):
    """Stacks that overlap by one branch, so that each range of the path is in exactly one.

    A branch takes one cycle for each instruction, and every seventh is mispredicted.
    """
    recording = branch_recording(order=order)
    steps.describe(recording)
    entries = [
        (branch.source, branch.target, flag_word(n % 7 == 0, branch.count, order))
        for n, branch in enumerate(steps.branches())
    ]
    for start in range(0, len(entries) - 1, depth - 1):
        add_stack(recording, entries[start : start + depth], time=1000 + start)
    return recording


def flag_word(mispredicted=False, cycles=0, order="<"):
    if order == ">":
        return 1 << (63 if mispredicted else 62) | cycles << 44
    return (MISPREDICTED if mispredicted else PREDICTED) | cycles << 4


HARDWARE = {
    "lbr-autofdo-test": ("hardware/lbr-autofdo-test/test.lbr.zst", "test.binary"),
    "lbr-hier": ("corpus/autofdo-lbr-6.8.data", "hierarchical_discriminator_test"),
    "lbr-propeller-1": (
        "hardware/lbr-propeller-1/propeller_sample_1.perfdata1.zst",
        "propeller_sample_1.bin.gen",
    ),
}


def outside_binary(name):
    """The folder $PDATA_SYMFS, and in it the binary of a recording from real hardware."""
    folder = os.environ.get("PDATA_SYMFS")
    found = list(Path(folder).rglob(HARDWARE[name][1])) if folder else []
    if not found:
        pytest.skip(f"{HARDWARE[name][1]} is not under $PDATA_SYMFS")
    return folder, found[0]
