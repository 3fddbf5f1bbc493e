"""Times `report -b` and the profile for clang against perf's and llvm-profgen's.

The branch stacks are windows on the path that pdata itself takes through a report, found by
single-stepping it. The cycles of a range vary from one window to the next.
"""

import json
import random
import shutil
import tempfile
from pathlib import Path

from stepping import Steps, add_stack, branch_recording, flag_word

from tests.bench.measure import PDATA, Cost, measure, output

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "counters.data"
STACKS, DEPTH = 125_000, 32


def build(program: Path, path: Path) -> None:
    shutil.copy(PDATA, program)
    steps = Steps(program, "stat", "report", "--threads=1", "--summary", FIXTURE)
    taken, chance = steps.branches(), random.Random(1)
    variants = [
        [
            (source, target, flag_word(chance.random() < 0.03, count // 2 + chance.randint(1, 3)))
            for source, target, count in taken
        ]
        for _ in range(3)
    ]
    recording = branch_recording()
    steps.describe(recording)
    for turn in range(STACKS):
        start = chance.randrange(len(taken) - DEPTH)
        add_stack(recording, variants[turn % 3][start : start + DEPTH], time=1000 + turn)
        if turn % 1000 == 0:
            recording.record(68)  # FINISHED_ROUND, without which perf keeps every sample.
    recording.write(path)


def print_race(job: str, ours: Cost, theirs: Cost, target: int) -> None:
    times, cpu = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    print(f"| {job} | {theirs} | {ours} | {times:.1f} | {cpu:.1f} | {target} |", flush=True)


def main() -> None:
    folder = Path(tempfile.gettempdir()) / "pdata-bench" / "branches"
    folder.mkdir(parents=True, exist_ok=True)
    program, data = folder / "stepped", folder / "branches.data"
    if not data.exists():
        build(program, data)
    (event,) = json.loads(output(f"{PDATA} report -b -s from,to --json -i {data}"))["events"]
    if event["samples"] != STACKS * DEPTH:
        raise SystemExit(f"the report has {event['samples']} branches")
    size, distinct = data.stat().st_size / 1e6, len(event["rows"])
    print(f"{data.name}: {size:.0f} MB, {STACKS * DEPTH:,} branches, {distinct:,} distinct\n")
    print("| Job | Peer | pdata | Times faster | Times less CPU | Target |\n" + "|---" * 6 + "|")

    report = f"report -b --stdio -i {data}"
    print_race("`report -b`", measure(f"{PDATA} {report}", budget=2), measure(f"perf {report}"), 30)

    script, theirs, ours = (folder / name for name in ("script", "theirs", "ours"))
    peer = (
        f"sh -c 'perf script -F ip,brstack --show-mmap-events -i {data} >{script} && "
        f"llvm-profgen-19 --perfscript={script} --binary={program} --format=text --output={theirs}'"
    )
    export = f"{PDATA} export --format llvm-sample -i {data} --binary {program} -o {ours}"
    print_race("`export --format llvm-sample`", measure(export, budget=2), measure(peer), 10)
    script.unlink()
    lines = [set(each.read_text().splitlines()) for each in (ours, theirs)]
    print(
        f"\nOf the profiles' {len(lines[1]):,} distinct lines, {len(lines[1] - lines[0])} differ."
    )


if __name__ == "__main__":
    main()
