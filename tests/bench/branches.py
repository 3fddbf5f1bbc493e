"""Times `report -b` and the profile for clang against perf's and llvm-profgen's.

The branch stacks are walks through pdata's own machine code. Each conditional jump has a bias of
its own, the nth hottest function starts 1/n of the walks, and the cycles of a range vary a little.
"""

import json
import random
import re
import shutil
from pathlib import Path
from typing import Iterator

from stepping import PID, add_stack, branch_recording, build_id, disassembly, flag_word

from tests.bench.measure import PDATA, Cost, measure, output

STACKS, WALKS, DEPTH = 128_000, 16_000, 32
BASE = 0x555555554000
Stack = list[tuple[int, int, int]]


class Code:
    def __init__(self, program: Path):
        listing = disassembly(program)
        self.offset, first = next(iter(listing.items()))
        self.start = first.address
        self.chance = random.Random(1)
        self.instructions = {}
        self.functions = []
        for each in listing.values():
            name, *operands = each.text.split()
            direct = re.match(r"[0-9a-f]+$", operands[0]) if operands else None
            target = int(direct[0], 16) if direct and "@" not in each.text else None
            bias = self.chance.choice([0.02, 0.1, 0.5, 0.9])
            self.instructions[each.address] = name, len(each.bytes), target, bias
            if name == "call" and target:
                self.functions.append(target)
        self.functions = self.chance.sample(sorted({*self.functions}), 1000)

    def walk(self, function: int) -> Stack:
        """It ends early at an indirect branch, and starts again when the function returns."""
        stack: Stack = []
        callers: list[int] = []
        address, length = function, 0
        while len(stack) < DEPTH and address in self.instructions:
            name, size, target, bias = self.instructions[address]
            length += 1
            if name == "ret":
                target = callers.pop() if callers else function
            elif name == "call":
                callers.append(address + size)
            elif name not in ("jmp", "notrack", "ud2") and (
                name[0] != "j" or self.chance.random() > bias
            ):
                address += size
                continue
            if not target:
                break
            cycles = length // 2 + self.chance.randint(1, 3)
            stack.append((BASE + address, BASE + target, flag_word(bias == 0.5, cycles)))
            address, length = target, 0
        return stack


def build(program: Path, path: Path) -> None:
    shutil.copy(PDATA, program)
    code, recording = Code(program), branch_recording()
    recording.comm(PID, program.name, is_exec=True)
    size = max(code.instructions) + 4096
    recording.mmap(PID, BASE + (code.start & -4096), size, program, code.offset & -4096)
    recording.build_id(program, build_id(program))
    weights = [1 / n for n in range(1, len(code.functions) + 1)]
    walks: list[Stack] = []
    while len(walks) < WALKS:
        tried = map(code.walk, code.chance.choices(code.functions, weights, k=WALKS))
        walks += [stack for stack in tried if len(stack) == DEPTH]
    for turn, stack in enumerate(code.chance.choices(walks, k=STACKS)):
        add_stack(recording, stack, time=1000 + turn)
        if turn % 1000 == 0:
            recording.record(68)  # FINISHED_ROUND, without which perf keeps every sample.
    recording.write(path)


def races(folder: Path, alone: bool) -> Iterator[tuple[str, Cost, Cost | None, str]]:
    """Each job, its cost for pdata and for the peer, and the target."""
    program, data = folder / "walked", folder / "branches.data"
    if not data.exists():
        build(program, data)
    (event,) = json.loads(output(f"{PDATA} report -b -s dso_from --json -i {data}"))["events"]
    if event["samples"] != STACKS * DEPTH:
        raise SystemExit(f"the report has {event['samples']} branches")

    report = f"report -b --stdio -i {data}"
    theirs = None if alone else measure(f"perf {report}")
    job = f"`report -b`, {data.stat().st_size / 1e6:.0f} MB of branch stacks"
    yield job, measure(f"{PDATA} {report}", budget=2), theirs, "30"

    script = folder / "branches.txt"
    peer = (
        f"sh -c 'perf script -F ip,brstack --show-mmap-events -i {data} >{script} && "
        f"llvm-profgen-19 --perfscript={script} --binary={program} "
        f"--format=text --output={folder}/walked.prof'"
    )
    theirs = None if alone else measure(peer)
    script.unlink(missing_ok=True)
    ours = measure(f"{PDATA} export --format llvm-sample -i {data} --binary {program}", budget=2)
    yield "`llvm-sample`, against `perf script` and llvm-profgen", ours, theirs, "10"
