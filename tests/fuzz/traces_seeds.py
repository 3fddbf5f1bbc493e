"""A small trace of each kind, with its code embedded."""

import sys
from pathlib import Path

from sections import WHOLE_FILE, code, object_section
from tracing import CYC, MTC, PID, TSC, UNFORMATTED, Etm, Pt, Step, Traced
from tracing import etm_recording, frames, pt_recording, spe_record, spe_recording

START = 0x401000
# Each calls a function that only returns, and branches back.
X86 = bytes.fromhex("e80600000075f9ffe00f05c3")
ARM64 = bytes.fromhex("03000094e1ffff54010000d4c0035fd6")


def with_code(recording: Traced, text: bytes, machine: int) -> Traced:
    recording.mmap(PID, START - 0x1000, 0x2000, "/code")
    lists = {"segments": WHOLE_FILE, "code": [code(0x1000, text)]}
    recording.section(4, object_section(b"/code", machine=machine, **lists))
    recording.switch_in(1)
    return recording


def main(folder: Path) -> None:
    seeds = {"spe": spe_recording(0x410FD0C0)}
    records = spe_record(START, 5, 0x7FC, 9, PID, load=8) + spe_record(START, 6, 128, target=8)
    seeds["spe"].trace(records, 0, 9)

    turn = [Step(START, 5, "call"), Step(START + 11, 1, "return")]
    turn.append(Step(START + 5, 2, "conditional"))
    for name, snapshots in ("pt", False), ("snapshots", True):
        pt = Pt(sync_period=60, timing=TSC | MTC | CYC).run(turn * 20, START)
        seeds[name] = with_code(pt_recording(pt.timing, snapshots=snapshots), X86, 62)
        seeds[name].trace(pt.data[:160], time=pt.now)
        seeds[name].trace(pt.data[80 if snapshots else 160 :], time=pt.now + 1)

    etm = Etm(START, PID, 5000)
    for _ in range(3):
        etm.atoms(True, True)
        etm.address(START + 4)
        etm.atoms(True)
    etm.exception(14, START)
    for name, data, flags in ("etm", frames([(0x10, etm.data)]), 0), ("raw", etm.data, UNFORMATTED):
        seeds[name] = with_code(etm_recording(clock=True), ARM64, 183)
        seeds[name].trace(data, 0, 9000, flags)
    for name, recording in seeds.items():
        recording.write(folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
