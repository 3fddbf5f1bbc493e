"""Times samples with named stacks on their way into pyarrow, beside perf's Python scripting.

The benchmark runs this file with the Python that has pyarrow: with a recording, it prints its
measurements as JSON. Times leave out starting Python and importing pyarrow. The table and the flat
report take turns, since a shared machine's speed drifts.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Callable

from tests.bench.measure import PATIENCE, PDATA, Cost, measure, output

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("PDATA_PYTHON_TOOLS", ROOT / "build-python"))
COLUMNS = ["time", "comm", "symbol", "stack", "period"]
PERF_SCRIPT = """
import collections
counts = collections.Counter()
def process_event(sample):
    stack = tuple(frame.get("sym", {}).get("name") for frame in sample["callchain"])
    counts[sample["comm"], stack] += 1
def trace_end():
    print(sum(counts.values()))
"""


def peak_mib() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def seconds_of(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def read(path: str, streams_only: bool) -> dict[str, float]:
    import pdata
    import pyarrow

    def samples() -> object:
        return pdata.open(path, warn=False).samples(COLUMNS)

    def report() -> None:
        flat = [str(PDATA), "report", "-q", "--no-children", "-g", "none", "-i", path]
        subprocess.run(flat, stdout=subprocess.DEVNULL, check=True)

    rows = sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(samples()))
    result: dict[str, float] = {"rows": rows, "streaming_mib": peak_mib()}
    if streams_only:
        return result
    turns = [(seconds_of(lambda: pyarrow.table(samples())), seconds_of(report)) for _ in range(9)]
    table = statistics.median(table for table, _ in turns)
    flat = statistics.median(flat for _, flat in turns)
    return {**result, "seconds": table, "flat_seconds": flat, "mib": peak_mib()}


def race_perf(path: Path, folder: str, ours: dict[str, float]) -> Cost:
    script, printed = Path(folder, "count.py"), Path(folder, "count.txt")
    script.write_text(PERF_SCRIPT)
    command = f"perf script -s {script} -i {path} >{printed}"
    cost = measure(command, budget=0, patience=max(PATIENCE, 35 * ours["seconds"]))
    if cost.finished and int(printed.read_text()) != ours["rows"]:
        raise SystemExit(f"perf counts {printed.read_text()}, and pdata {ours['rows']}")
    return cost


def time_tables(path: Path, tenfold: Path, alone: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        build = os.path.relpath(Path(PDATA).parent, ROOT)
        output(f"make -s -C {ROOT} BUILD={build} wheel WHEEL_DIR={folder}")
        if not (TOOLS / "bin/python").exists():
            output(f"make -s -C {ROOT} python-tools")
        zipfile.ZipFile(next(Path(folder).glob("*.whl"))).extractall(folder)
        python = f"PYTHONPATH={folder}:{ROOT} {TOOLS}/bin/python -B -m tests.bench.tables"
        ours = json.loads(output(f"{python} {path}"))
        seconds = ours["seconds"]
        print(
            f"\n{ours['rows']:,} samples with stacks reach a pyarrow table in {seconds:.3g} s, "
            f"with {ours['mib']:,.0f} MiB; streamed, they take {ours['streaming_mib']:,.0f} MiB."
        )
        ratio = f"{seconds / ours['flat_seconds']:.1f}"
        print(f"That is {ratio} times the flat report (target: under 3).")
        long = json.loads(output(f"{python} {tenfold} --streams-only"))
        print(f"Streamed, {long['rows']:,} samples take {long['streaming_mib']:,.0f} MiB.")
        if not alone:
            theirs = race_perf(path, folder, ours)
            ratio = f"{'' if theirs.finished else 'over '}{theirs.seconds / seconds:.0f}"
            print(f"`perf script -s` takes {theirs}, which is {ratio} times as long (target: 30).")


if __name__ == "__main__":
    print(json.dumps(read(sys.argv[1], "--streams-only" in sys.argv)))
