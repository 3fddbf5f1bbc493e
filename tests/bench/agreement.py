"""Checks that pdata and perf get the same results, so that their times are for equal work.

perf's slow jobs are compared on the first seconds of the recording.
"""

import json
import re
from collections import Counter
from pathlib import Path

from tests.bench.measure import PDATA, output

ROW = re.compile(r"^ +(?:([\d.]+)% +)?[\d.]+% +(\d+) +(\S+) +\[.\] (\S+(?: \S+)*)", re.MULTILINE)


def require(agrees: bool, what: str) -> None:
    if not agrees:
        raise SystemExit(f"pdata and perf disagree: {what}")


def sample_count(path: Path) -> int:
    return int(json.loads(output(f"{PDATA} dump --stats --json -i {path}"))["records"]["SAMPLE"])


def first_seconds(path: Path, seconds: float) -> str:
    start = float(output(f"{PDATA} script -F time -i {path} | head -n 1").strip(" :\n"))
    return f"--time 0,{start + seconds:.6f} -i {path}"


def records(path: Path) -> None:
    theirs = re.search(r"SAMPLE events: +(\d+)", output(f"perf report --stats -i {path}"))
    require(theirs is not None and int(theirs[1]) == sample_count(path), "the number of samples")


def flat(path: Path) -> None:
    """The functions that perf names have the same samples."""
    options = f"--stdio --no-children -g none -n --sort dso,symbol -i {path}"
    ours: Counter[tuple[str, str]] = Counter()
    theirs: Counter[tuple[str, str]] = Counter()
    for tool, counts in (PDATA, ours), ("perf", theirs):
        for _, count, dso, name in ROW.findall(output(f"{tool} report {options}")):
            if not name.startswith("0x"):
                counts[dso, name] += int(count)
    missed, total = sum((theirs - ours).values()), sum(theirs.values())
    require(missed < total / 100, f"the functions of {missed} in {total} samples")


def children(path: Path) -> None:
    options = f"--stdio -g none -n --sort dso,symbol --dsos hot,node {first_seconds(path, 6)}"
    ours, theirs = (
        {
            name: float(share)
            for share, _, dso, name in ROW.findall(output(f"{tool} report {options}"))
            if dso == "hot"
        }
        for tool in (PDATA, "perf")
    )
    for name in "main", "descend", "shuffle":
        require(abs(ours[name] - theirs[name]) < 0.02, f"the share of {name} and its callees")


def stacks(path: Path) -> None:
    """The same samples, with the addresses that perf finds at the start of each stack."""
    options = f"--no-inline -F tid,time,ip {first_seconds(path, 3)}"
    ours, theirs = (output(f"{tool} script {options}").split("\n\n") for tool in (PDATA, "perf"))
    require(len(ours) == len(theirs), "the number of samples printed")
    alike = sum(a.startswith(b.removesuffix("\n\t" + "f" * 16)) for a, b in zip(ours, theirs))
    require(alike > len(theirs) * 0.99, f"{len(theirs) - alike} in {len(theirs)} stacks")


def instructions(path: Path) -> None:
    symbol = json.loads(output(f"{PDATA} annotate --json shuffle -i {path}"))["symbols"][0]
    ours = [each["samples"] for each in symbol["instructions"] if each["samples"]]
    listing = output(f"perf annotate --stdio -n -s shuffle -i {path}")
    theirs = [int(count) for count in re.findall(r"^ +([1-9]\d*) +: +[0-9a-f]+:", listing, re.M)]
    require(ours == theirs, "the samples of each instruction")
