"""Times `report --itrace=i1000i` against perf's, on 100 MB of Intel PT or as many as are given.

The trace is that of a single-stepped program, with its calls into the C library, over and over.
"""

import json
import sys
import tempfile
from pathlib import Path

from support import compile_program
from tracing import Pt, Steps, path_of, pt_recording

from tests.bench.branches import print_race
from tests.bench.measure import PDATA, measure, output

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


def main(megabytes: float) -> None:
    folder = Path(tempfile.gettempdir()) / "pdata-bench" / "traces"
    folder.mkdir(parents=True, exist_ok=True)
    data = folder / "trace.data"
    count = build(folder / "branchy", data, megabytes * 1e6)
    report = f"report --itrace=i1000i -i {data}"
    samples = json.loads(output(f"{PDATA} {report} --json"))["events"][-1]["samples"]
    if samples != count // 1000:
        raise SystemExit(f"the report has {samples} samples of {count} instructions")
    print(f"{data.name}: {data.stat().st_size / 1e6:.0f} MB, {count:,} instructions\n")
    print("| Job | Peer | pdata | Times faster | Times less CPU | Target |\n" + "|---" * 6 + "|")
    ours, theirs = (measure(f"{each} {report} --stdio", budget=2) for each in (PDATA, "perf"))
    print_race("`report --itrace=i1000i`", ours, theirs, 3)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 100)
