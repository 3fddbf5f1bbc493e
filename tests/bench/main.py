"""Times pdata and its peers on the same recordings, and prints docs/performance.md's tables."""

import argparse
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from tests.bench import agreement, branches, traces, waits
from tests.bench.browsing import time_browser
from tests.bench.measure import PATIENCE, PDATA, Cost, measure, output
from tests.bench.tables import time_tables
from tests.bench.workloads import Workloads, build_jitdump, jit_map
from tests.host import spare_the_kernel

FLAT = "report --no-children -g none"


@dataclass
class Job:
    ours: str
    theirs: str
    target: int  # How many times faster than perf, or 0 for no target.
    check: Callable[[Path], None]
    on_dwarf: bool = False


JOBS = {
    "stats": Job("dump --stats", "report --stats", 0, agreement.records),
    "flat": Job(FLAT, f"{FLAT} --stdio --no-inline", 25, agreement.flat),
    "report": Job("report", "report --stdio --no-inline", 120, agreement.children),
    "script": Job("script", "script --no-inline", 20, agreement.stacks),
    "dump": Job("dump", "report -D --no-inline", 25, agreement.records),
    "annotate": Job("annotate shuffle", "annotate --stdio shuffle", 20, agreement.instructions),
    "unwind": Job("script --no-inline", "script --no-inline", 25, agreement.stacks, True),
}


def tenfold(workloads: Workloads, flag: str) -> tuple[Path, Path]:
    small, large = workloads.chains(), workloads.repeated(10)
    return workloads.converted(small, flag), workloads.converted(large, flag)


# Each gives the recording to compare with, and the one that is larger in some way.
SCALES: dict[str, Callable[[Workloads], tuple[Path, Path]]] = {
    "tenfold": lambda workloads: (workloads.chains(), workloads.repeated(10)),
    "compressed": lambda workloads: tenfold(workloads, "-z"),
    "piped": lambda workloads: tenfold(workloads, "--pipe"),
    "processes": lambda workloads: (workloads.chains(), workloads.processes()),
    "jit": lambda workloads: (workloads.chains(), workloads.jit()),
    "jitdump": lambda workloads: (workloads.chains(), workloads.keep("dump.data", build_jitdump)),
}
ROWS = [*JOBS, "start", "threads", *SCALES, "huge", "browser", "overhead", "waits", "off-cpu"]
ROWS += ["branches", "traces"]
ROWS += ["python"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_race(job: str, ours: Cost, theirs: Cost | None, target: str) -> None:
    ratio = ""
    if theirs:
        ratio = f"{'' if theirs.finished else 'over '}{theirs.seconds / ours.seconds:.1f}"
    print_row(job, theirs or "", ours, ratio, target)


def fastest(commands: list[str], patience: float) -> Cost | None:
    """Each is stopped once it has taken longer than one before it did."""
    best: Cost | None = None
    for command in commands:
        cost = measure(command, patience=best.seconds if best else patience)
        best = cost if not best or cost.finished and cost.seconds < best.seconds else best
        if not best.finished and command != commands[-1]:
            best = None
    return best


def race(name: str, workloads: Workloads, perfs: list[str]) -> None:
    job = JOBS[name]
    path = workloads.dwarf() if job.on_dwarf else workloads.chains()
    if perfs:
        job.check(path)
    ours = measure(f"{PDATA} {job.ours} -i {path}")
    patience = max(PATIENCE, 1.05 * job.target * ours.seconds)
    theirs = fastest([f"{perf} {job.theirs} -i {path}" for perf in perfs], patience)
    print_race(
        f"`{job.ours}`" + ", DWARF stacks" * job.on_dwarf, ours, theirs, str(job.target or "")
    )
    if name == "stats":
        floor = measure(f"dd status=none bs=256K if={path} of=/dev/null")
        print_race("The same, against a plain read", ours, floor, "0.5")
    if name == "unwind" and perfs and shutil.which("samply"):
        samply = measure(f"samply import --save-only -o {workloads.folder}/samply.json {path}")
        print_race("The same, against `samply import`", ours, samply, "1")


def race_start(workloads: Workloads) -> None:
    out = workloads.folder / "true.data"
    ours = measure(f"{PDATA} capture {workloads.event} -o {out} -- true")
    theirs = measure(f"{workloads.perf_record} -N -o {out} -- true")
    print_race("`capture -- true`", ours, theirs, "5")


def compare_threads(workloads: Workloads) -> None:
    """The serial part follows from the two times by Amdahl's law."""
    print_heading("Job", "One thread", "Two threads", "Times faster", "Serial part")
    for name in "flat", "report", "script", "annotate", "unwind":
        job = JOBS[name]
        command = (
            f"{PDATA} {job.ours} -i {workloads.dwarf() if job.on_dwarf else workloads.chains()}"
        )
        one, two = (measure(f"{command} --threads {n}", budget=2).least_seconds for n in (1, 2))
        print_row(
            f"`{job.ours}`",
            f"{one:.3g} s",
            f"{two:.3g} s",
            f"{one / two:.2f}",
            f"{2 * two / one - 1:.0%}",
        )


def scale(name: str, workloads: Workloads) -> None:
    """Each pair is timed back to back, by its best runs, since a shared machine's speed drifts."""
    paths = SCALES[name](workloads)
    counts = [agreement.sample_count(path) for path in paths]
    inputs = [(f"cat {path}", "-") if name == "piped" else ("", path) for path in paths]
    cells = []
    for job in "dump", "script", FLAT:
        small, large = (
            measure(f"{PDATA} {job} -i {operand}", source, budget=4) for source, operand in inputs
        )
        time = large.least_seconds / counts[1] / (small.least_seconds / counts[0])
        cells.append(f"{time:.2f}, {large.mib / small.mib:.2f}")
    print_row(name, f"{counts[1]:,}", *cells)


def read_huge(workloads: Workloads) -> None:
    times = (4 << 30) // workloads.chains().stat().st_size + 2
    path = workloads.repeated(times)
    try:
        samples = json.loads(output(f"{PDATA} {FLAT} --json -i {path}"))["events"][0]["samples"]
        if samples != times * agreement.sample_count(workloads.chains()):
            raise SystemExit(f"{path}: the report has {samples} samples")
        size, cost = path.stat().st_size / 2**30, measure(f"{PDATA} {FLAT} -i {path}")
        print(f"\nThe flat report of {size:.1f} GiB has all {samples:,} samples: {cost}.")
    finally:
        path.unlink()


def overhead(workloads: Workloads) -> None:
    """The recorder's own time is that of all its processes, less the workload's."""
    titles = "Recorder's CPU", "Samples", "Lost to a full buffer", "Lost in all"
    print_heading("Sampling at 25 kHz with call chains", *titles)
    out, times = workloads.folder / "overhead.data", workloads.folder / "overhead.time"
    work = f"/usr/bin/time -o {times} -f '%U %S' {workloads.hot} 2000000"
    recorders = {
        "perf": f"{workloads.perf_record} -N",
        "pdata": f"{PDATA} capture {workloads.event}",
    }
    for name, recorder in recorders.items():
        cost = measure(f"{recorder} -F 25000 -g -o {out} -- {work}", budget=0)
        own = cost.cpu_seconds - sum(map(float, times.read_text().split()))
        report = json.loads(output(f"{PDATA} {FLAT} --json -i {out}"))
        lost = report["caveats"]["lost_records"], report["caveats"]["lost_samples"]
        print_row(name, f"{own:.2f} s", f"{report['events'][0]['samples']:,}", lost[0], max(lost))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--alone", action="store_true", help="run no peer")
    parser.add_argument("--perf", action="append", default=[], help="another perf to race")
    default = Path(tempfile.gettempdir()) / "pdata-bench"
    parser.add_argument("--folder", type=Path, default=default, help="where recordings are kept")
    arguments = parser.parse_args()
    if set(arguments.rows) - set(ROWS):
        parser.error(f"the rows are {', '.join(ROWS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    spare_the_kernel()
    rows = set(arguments.rows or ROWS)
    workloads = Workloads(arguments.folder.resolve())
    perfs = [] if arguments.alone else ["perf", *arguments.perf]
    if rows & {*JOBS, "start"}:
        for perf in perfs:
            print(output(f"{perf} --version").strip())
        for path in workloads.chains(), workloads.dwarf():
            size = path.stat().st_size / 1e6
            print(f"{path.name}: {size:.0f} MB, {agreement.sample_count(path):,} samples")
        print_heading("Job", "perf", "pdata", "Times faster", "Target")
    for name in (name for name in JOBS if name in rows):
        race(name, workloads, perfs)
    if "start" in rows:
        race_start(workloads)
    if "threads" in rows:
        compare_threads(workloads)

    if rows & set(SCALES):
        print("\nTime per sample and peak memory, as multiples of those for the first recording:")
        print_heading("Input", "Samples", "`dump`", "`script`", "Flat `report`")
    try:
        for name in (name for name in SCALES if name in rows):
            scale(name, workloads)
    finally:
        jit_map().unlink(missing_ok=True)
    if "huge" in rows:
        read_huge(workloads)
    if "browser" in rows:
        time_browser(workloads.chains())
    if "python" in rows:
        time_tables(workloads.chains(), workloads.repeated(10), arguments.alone)
    if "overhead" in rows:
        overhead(workloads)
    if "branches" in rows:
        print_heading("Job", "perf", "pdata", "Times faster", "Target")
        for branch_race in branches.races(workloads.folder, arguments.alone):
            print_race(*branch_race)
    if "traces" in rows:
        print_heading("Job", "perf", "pdata", "Times faster", "Target")
        for trace_race in traces.races(workloads.folder, arguments.alone):
            print_race(*trace_race)
    if "waits" in rows:
        print_heading("Job", "perf", "pdata", "Times faster", "Target")
        for job, ours, theirs in waits.races(workloads, arguments.alone):
            print_race(job, ours, theirs, "10")
    if "off-cpu" in rows:
        titles = "Switches a second", "Added to each", "Bytes for each", "Lost"
        print_heading("`capture --off-cpu`", *titles)
        for cells in waits.overheads(workloads):
            print_row(*cells)


if __name__ == "__main__":
    main()
