"""Times the views of waiting beside perf's, and what `capture --off-cpu` costs a program."""

import json
import random
import re
import statistics
from pathlib import Path
from typing import Callable

from tests import waiting
from tests.bench.measure import PDATA, Cost, measure, output
from tests.bench.workloads import SOURCES, Workloads

CPUS, THREADS = 8, range(100, 300)
ROUND = 4000  # Events of each CPU between two reads of the buffers.
FINISHED_ROUND = 68
Step = Callable[[waiting.Waits, random.Random, int, int], None]


def build(path: Path, events: tuple[str, ...], steps: int, step: Step) -> None:
    """The records lie as a recorder leaves them: a stretch of one CPU, then of the next."""
    recording = waiting.Waits(events, THREADS, stacks=False)
    recording.features[7] = recording.pack("II", CPUS, CPUS)
    whole, buffers = recording.records, [list[bytes]() for _ in range(CPUS)]
    choose = random.Random(1)
    for number in range(steps):
        cpu = choose.randrange(CPUS)
        recording.records = buffers[cpu]
        step(recording, choose, cpu, 10**9 + 5000 * number)
        if len(buffers[cpu]) >= ROUND or number == steps - 1:
            recording.records = whole
            for buffer in buffers:
                whole += buffer
                buffer.clear()
            recording.record(FINISHED_ROUND)
    recording.write(path)


def build_switches(path: Path) -> None:
    """As `perf sched record` gives it: a wakeup and a report of run time go with each switch."""
    running, asleep = list(THREADS[:CPUS]), list(THREADS[CPUS:])

    def step(recording: waiting.Waits, choose: random.Random, cpu: int, time: int) -> None:
        index = choose.randrange(len(asleep))
        old, new = running[cpu], asleep[index]
        running[cpu], asleep[index] = new, old
        recording.wake(time, old, new, cpu=cpu)
        recording.put("sched:sched_stat_runtime", time + 1, old, b"", old, 0, 5000, cpu=cpu)
        recording.switch(time + choose.randrange(2, 5000), old, new, cpu=cpu)

    build(path, (*waiting.SCHEDULER, "sched:sched_stat_runtime"), 330000, step)


def build_syscalls(path: Path) -> None:
    """A thread makes eight calls on average before another takes its CPU."""
    running = list(THREADS[:CPUS])

    def step(recording: waiting.Waits, choose: random.Random, cpu: int, time: int) -> None:
        if choose.random() < 1 / 8:
            running[cpu] = choose.choice(THREADS[cpu::CPUS])
        tid, number = running[cpu], choose.choice((0, 0, 1, 1, 3, 202, 232, 257))
        recording.enter(time, tid, number, 3, cpu=cpu)
        recording.leave(time + choose.randrange(1, 5000), tid, number, -(time % 7 == 0), cpu=cpu)

    build(path, waiting.SYSCALLS, 500000, step)


def agree(name: str, ours: int, theirs: list[str]) -> None:
    if not ours or ours != sum(map(int, theirs)):
        raise SystemExit(f"{name}: pdata counts {ours}, and perf {sum(map(int, theirs))}")


def check_switches(path: Path) -> None:
    tasks = json.loads(output(f"{PDATA} sched timehist -s --json -i {path}"))["tasks"]
    theirs = re.findall(r"t\d+\[\d+\] +\S+ +(\d+)", output(f"perf sched timehist -s -i {path}"))
    agree("switches", sum(task["switches"] for task in tasks), theirs)


def check_syscalls(path: Path) -> None:
    threads = json.loads(output(f"{PDATA} trace -s --json -i {path}"))["threads"]
    theirs = re.findall(r"^   \w+ +(\d+) ", output(f"perf trace -s -i {path} 2>&1"), re.MULTILINE)
    agree("calls", sum(call["calls"] for each in threads for call in each["syscalls"]), theirs)


JOBS = {
    "sched timehist -s": ("switches.data", build_switches, check_switches),
    "trace -s": ("syscalls.data", build_syscalls, check_syscalls),
}


def races(workloads: Workloads, alone: bool) -> list[tuple[str, Cost, Cost | None]]:
    results = []
    for job, (name, make, check) in JOBS.items():
        path = workloads.keep(name, make)
        if not alone:
            check(path)
        ours = measure(f"{PDATA} {job} -i {path}", budget=2)
        theirs = None if alone else measure(f"perf {job} -i {path}", budget=3)
        results.append((f"`{job}`, {path.stat().st_size / 1e6:.0f} MB", ours, theirs))
    return results


def overheads(workloads: Workloads) -> list[tuple[str, ...]]:
    """Two threads on one CPU hand a turn back and forth, 100,000 times a second when left alone."""
    source = SOURCES / "switcher.c"
    flags = "-O1 -g -fno-omit-frame-pointer -pthread -D_GNU_SOURCE"
    program = workloads.keep("switcher", lambda to: output(f"cc {flags} {source} -o {to}"))
    out, switches = workloads.folder / "off-cpu.data", 100000
    work = int(output(f"{program} {switches}"))

    def seconds(recorder: str) -> float:
        runs = [float(output(f"{recorder} {program} {switches} {work}")) for _ in range(3)]
        return statistics.median(runs)

    alone = seconds("")
    rows: list[tuple[str, ...]] = [("Alone", f"{switches / alone:,.0f}", "", "", "")]
    for stacks in "fp", "dwarf":
        taken = seconds(f"{PDATA} capture --off-cpu --call-graph {stacks} -o {out} --")
        report = json.loads(output(f"{PDATA} report --off-cpu -g none --json -i {out}"))
        lost = max(report["caveats"]["lost_records"], report["caveats"]["lost_samples"])
        added = f"{(taken - alone) / switches * 1e6:.1f} us, {taken / alone - 1:.0%}"
        size = f"{out.stat().st_size / switches:,.0f}"
        rows.append(
            (f"`--call-graph {stacks}`", f"{switches / taken:,.0f}", added, size, str(lost))
        )
    for each in out, out.with_suffix(".data.old"):
        each.unlink(missing_ok=True)
    return rows
