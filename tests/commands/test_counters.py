"""stat report, and groups of counters that are read at each sample, against perf."""

import csv
import io
import re
from collections import Counter

import pytest
from accesses import counted_run
from builder import READ, Recording
from support import pdata, pdata_json, perf, shared


def lines_of(text):
    """Each counter's time, place, count, event and share of the time, less perf's count of CPUs."""
    pattern = (
        r"^ *(\d+\.\d{9} +)?((?:CPU|S|N)\S+ +)?(?:\d+ +)?(<not \w+>|[\d.]+) +(?:msec +)?([a-z]\S+)"
        r".*?(\([\d.]+%\))? *$"
    )
    found = re.findall(pattern, text.replace(",", ""), re.M)
    return sorted(tuple(map(str.strip, line)) for line in found if line[3] != "seconds")


@pytest.mark.parametrize(
    "flags", ["", "-A", "--per-core", "--per-die", "--per-socket", "--per-node"]
)
@pytest.mark.parametrize("rounds", [1, 3])
def test_counts_are_perfs(flags, rounds, tmp_path):
    data = counted_run(rounds, aggregates=flags != "-A").write(tmp_path / "data")
    words = "stat", "report", "-i", data, *flags.split()
    ours = lines_of(pdata(*words).stdout)
    theirs = lines_of(perf(*words).stderr)
    if flags == "-A":  # perf names only the CPUs that the reading host has too.
        assert {line for line in theirs if line[1]} <= set(ours)
        ours, theirs = (sorted(line[:1] + line[2:] for line in each) for each in (ours, theirs))
    assert ours == theirs and len(ours) >= 5 * rounds


@pytest.mark.parametrize("flags", ["", "-I 20"])
def test_a_real_run(flags, tmp_path):
    data = tmp_path / "data"
    events = "task-clock,page-faults,cycles"
    perf("stat", "record", "-o", data, "-e", events, *flags.split(), "--", "sleep", "0.1")
    ours = lines_of(pdata("stat", "report", data).stdout)
    theirs = lines_of(perf("stat", "report", "-i", data).stderr)
    assert [line for line in ours if line[2] != "<not supported>"] == [
        line for line in theirs if line[2] != "<not supported>"
    ]
    assert {line[3].split(":")[0] for line in ours} >= {"task-clock", "page-faults"}


def test_ratios_and_formats(tmp_path):
    data = counted_run().write(tmp_path / "data")
    theirs = dict(re.findall(r" ([a-z-]+) +# +([\d.]+)", perf("stat", "report", "-i", data).stderr))
    report = pdata_json("stat", "report", data)
    assert report["elapsed"] == "100000000" and len(theirs) == 5
    for row in report["rows"]:
        ratio = row["ratio"] / (1e6 if row["ratio_unit"] == "/sec" else 1)
        assert ratio == pytest.approx(float(theirs[row["event"]]), abs=0.0051)
    assert pdata_json("stat", "report", counted_run(order=">").write(tmp_path / "big")) == report
    text = pdata("stat", "report", data, "--csv", "-A", "--cpu", "1,2", "--event", "cycles").stdout
    assert [(row["cpu"], row["event"]) for row in csv.DictReader(io.StringIO(text))] == [
        ("1", "cycles"),
        ("2", "cycles"),
    ]


def test_summary_adds_the_intervals_up(tmp_path):
    data, totals = counted_run(3).write(tmp_path / "data"), Counter()
    for _, _, count, event, _ in lines_of(perf("stat", "report", "-i", data).stderr):
        totals[event] += float(count)
    rows = pdata_json("stat", "report", data, "--summary")["rows"]
    assert {row["event"]: row["value"] for row in rows} == pytest.approx(totals)


def test_samples_are_not_counts(tmp_path):
    said = pdata("stat", "report", Recording().write(tmp_path / "data"), status=1).stderr
    assert "perf stat record" in said


def test_a_group_that_each_sample_reads_gives_columns_and_ratios(tmp_path):
    recording = Recording(events=["cycles", "instructions"], sample_type=READ, read_format=12)
    recording.features[17] = (
        recording.pack("I", 1) + recording.string("") + recording.pack("II", 0, 2)
    )
    recording.comm(1, "fast")
    recording.comm(2, "slow")
    cycles = instructions = 0
    for turn in range(10):
        cycles, instructions = cycles + 1000, instructions + (250 if turn % 2 else 3000)
        read = recording.pack("5Q", 2, cycles, 1, instructions, 2)
        recording.sample(0x1000, 1 + turn % 2, time=1 + turn, read=read)
    columns = "comm,a=period(cycles),b=period(instructions),ipc,cpi=ratio(cycles,instructions)"
    report = pdata_json("report", recording.write(tmp_path / "data"), "--group", "-F", columns)
    assert sorted(
        [row[key] for key in ("comm", "a", "b", "ipc", "cpi")]
        for row in report["events"][0]["rows"]
    ) == [["fast", 5000, 15000, 3, pytest.approx(1 / 3)], ["slow", 5000, 1250, 0.25, 4]]


def test_a_real_group_has_perfs_columns():
    words = "report", "-f", "-i", shared("corpus/quipper-group-4.14.data"), "--group"
    words += "--stdio", "-q", "--no-children", "-g", "none", "--sort", "comm", "--show-total-period"
    assert pdata(*words).stdout.split() == perf(*words).stdout.split() != []
