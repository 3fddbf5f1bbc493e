"""Times `report --itrace=i1000i` against perf's, on 100 MB of Intel PT.

The trace is that of a single-stepped program, with its calls into the C library, over and over.
"""

import json
from pathlib import Path
from typing import Iterator

from support import compile_program
from tracing import Pt, Steps, path_of, pt_recording

from tests.bench.measure import PDATA, Cost, measure, output

COPY_SIZE = 2**22


def build(program: Path, path: Path, size: float) -> int:
    """Gives the number of instructions."""
    steps = Steps(compile_program("branchy.c", program), 100)
    ran, then = path_of(steps)
    once = Pt(timing=0).run(ran, then).data
    rounds = int(size / len(once))
    trace, recording = bytes(once) * rounds, pt_recording(0, per_cpu=False)
    steps.describe(recording)
    for at in range(0, len(trace), COPY_SIZE):
        recording.trace(trace[at : at + COPY_SIZE], -1, 1 + at)
    recording.write(path)
    return len(ran) * rounds


def races(
    folder: Path, alone: bool, megabytes: float = 100
) -> Iterator[tuple[str, Cost, Cost | None, str]]:
    """The job, its cost for pdata and for perf, and the target."""
    data = folder / "trace.data"
    count = build(folder / "branchy", data, megabytes * 1e6)
    report = f"report --itrace=i1000i -i {data}"
    samples = json.loads(output(f"{PDATA} {report} --json"))["events"][-1]["samples"]
    if samples != count // 1000:
        raise SystemExit(f"the report has {samples} samples of {count} instructions")
    theirs = None if alone else measure(f"perf {report} --stdio")
    job = f"`report --itrace=i1000i`, {megabytes:.0f} MB of Intel PT"
    yield job, measure(f"{PDATA} {report} --stdio", budget=2), theirs, "3"
