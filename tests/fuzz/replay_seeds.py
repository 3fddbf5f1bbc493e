"""Small recordings with each kind of record, stack and section that replay heeds."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import scenes
from builder import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, RAW, READ, Recording
from crowds import crowded
from section_crowds import SECTION_CROWDS

BPF = 0xFFFFFFFFC0001000
CHAIN = [CONTEXT_KERNEL, BPF + 4, 0xFFFFFFFF81000010, CONTEXT_USER, 0x1010, 0x5010]
BRANCH_STACK, REGS_USER, STACK_USER = 1 << 11, 1 << 12, 1 << 13


def populate(recording: Recording, **sample: bytes) -> Recording:
    recording.mmap(-1, 0xFFFFFFFF81000000, 1 << 24, "[kernel.kallsyms]_text")
    recording.ksymbol(BPF, 64, "bpf_prog_0000000000000001_f")
    recording.comm(1, "shell")
    recording.mmap(1, 0x1000, 0x2000, "/bin/shell", build_id=bytes(range(20)))
    recording.mmap(1, 0x5000, 0x1000, "//anon")
    for pid in range(2, 6):
        time = pid * 10**9
        recording.fork(pid, 1, time=time)
        recording.comm(pid, "tool", time=time + 2, is_exec=True)
        recording.sample(BPF + 4, pid, time + 3, chain=CHAIN, **sample)
        recording.sample(0x1010, pid, time + 1, chain=[*CHAIN[:3], 2**64 - 640, 7], **sample)
        recording.side(22, recording.pack("3Q", 7, 1, 0x1010), pid=pid, time=time + 4)
        recording.exit(pid, time=time + 5)
    recording.side(2, recording.pack("QQ", 1, 3))
    return recording


def main(folder: Path) -> None:
    group = Recording(events=("a", "b"), sample_type=CALLCHAIN | READ, read_format=12)
    lbr = Recording(sample_type=CALLCHAIN | BRANCH_STACK, tail=struct.pack("<24xQ", 1 << 11))
    dwarf = Recording(sample_type=REGS_USER | STACK_USER, tail=struct.pack("<32xQI", 0x1C0, 32))
    saved = struct.pack("<10Q", 2, 0x9000, 0x9000, 0x1010, 32, 0x9010, 0x1020, 0, 0x1030, 32)
    seeds = {
        "chains": populate(Recording(sample_type=CALLCHAIN)).file(),
        "output": populate(Recording(">", sample_type=RAW, config=10), raw=b"text").pipe(),
        "group": populate(group, read=struct.pack("<5Q", 2, 9, 1, 8, 2)).file(),
        "lbr": populate(lbr, rest=struct.pack("<4Q", 1, 0x1010, 0x5000, 0)).file(),
        "dwarf": populate(dwarf, rest=saved).file(),
        "tracepoint": scenes.tracepoint().file(),
    }
    seeds |= {crowd.__name__: crowded(crowd, 3).file() for crowd in SECTION_CROWDS}
    for name, content in seeds.items():
        (folder / name).write_bytes(content)
    cut = ["convert", "tests/fixtures/bpf.data", "--time", "50%-52%", "-o", str(folder / "bpf")]
    subprocess.run([os.environ["PDATA"], *cut], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
