"""Large files, which workers read in stripes and compress in frames, side by side."""

import os
import random
from collections import Counter

import pytest

from tests.builder import RAW, Recording
from tests.support import pdata, pdata_json, perf

MIB = 1 << 20
AUXTRACE = 71


def decoys(order, size):
    """Bytes that read as a run of samples, each at a time that no real one has."""
    fake = Recording(order, sample_type=RAW)
    fake.sample(0x1000, time=10**9)
    return fake.records[0] * (size // len(fake.records[0]))


def fill(recording, times, size):
    choose = random.Random(len(times))
    while size > 0:
        times.append(len(times) + 1)
        raw = bytes(4) + decoys(recording.order, choose.randrange(9000))
        recording.sample(0x1000, time=times[-1], raw=raw)
        size -= len(recording.records[-1])


def nanoseconds(printed):
    return [int(word.strip(":").replace(".", "")) for word in printed.split()]


def check(path, times, status=0):
    for threads in 1, 3:
        options = ["-i", path, "--threads", threads]
        stats = pdata_json("dump", "--stats", *options, status=status)
        assert stats["records"]["SAMPLE"] == stats["events"][0]["samples"] == len(times)
        printed = pdata("script", "--ns", "-F", "time", *options, status=status).stdout
        assert nanoseconds(printed) == times


@pytest.mark.parametrize("order", "<>")
def test_what_only_looks_like_records_is_not_counted(tmp_path, order):
    recording, times = Recording(order, sample_type=RAW), []
    fill(recording, times, 3 * MIB)
    trace = decoys(order, 3 * MIB)
    recording.record(AUXTRACE, recording.pack("QQQ4I", len(trace), 0, 0, 0, 0, 0, 0))
    recording.records.append(trace)
    fill(recording, times, 3 * MIB)
    check(recording.write(tmp_path / "file"), times)
    (tmp_path / "pipe").write_bytes(recording.pipe())
    check(tmp_path / "pipe", times)


@pytest.mark.parametrize("gap", [3, 64])
def test_damage_costs_no_record_of_any_stripe(tmp_path, gap):
    recording, times = Recording(), []
    for time in range(1, 60001):
        times.append(time)
        recording.sample(0x1000, time=time)
        if time == 30000:
            recording.records.append(bytes(gap))
    check(recording.write(tmp_path / "file"), times, status=3)


def test_an_event_that_comes_late_has_its_samples(tmp_path):
    recording = Recording(events=["first"])
    for time in range(20000):
        recording.sample(0x1000, time=time)
    start = recording.pipe()
    recording.records.clear()
    recording.event("second", config=1)
    recording.record(64, recording.events[1][1] + recording.pack("Q", 2))
    for time in range(40000):
        recording.sample(0x1000, time=time, event=1)
    (tmp_path / "pipe").write_bytes(start + b"".join(recording.records))
    events = pdata_json("dump", "--stats", tmp_path / "pipe")["events"]
    assert [event["samples"] for event in events] == [20000, 40000]


def test_the_first_faults_are_the_ones_shown(tmp_path):
    recording = Recording()
    for time in range(60000):
        recording.sample(0x1000, time=time)
        if time % 3 == 0:
            recording.record(9, recording.pack("Q", 1))
    path = recording.write(tmp_path / "file")
    alone, together = (pdata("report", "-i", path, "--threads", n, status=3) for n in (1, 8))
    assert "and 19990 more faults" in alone.stderr and together.stderr == alone.stderr


def test_copies_of_compressed_records_overflow_to_a_file_or_stay_in_memory(tmp_path):
    recording, choose = Recording(sample_type=RAW), random.Random(1)
    times = choose.sample(range(1, 2001), 2000)
    for time in times:
        recording.sample(0x1000, time=time, raw=choose.randbytes(20000) + bytes(10000))
    pdata("convert", "-z1", recording.write(tmp_path / "plain"), "-o", tmp_path / "packed")
    for folder in tmp_path, tmp_path / "absent":
        options = "-i", tmp_path / "packed", "--ns", "-F", "time"
        printed = pdata("script", *options, env={**os.environ, "TMPDIR": str(folder)}).stdout
        assert nanoseconds(printed) == sorted(times)


def test_frames_are_compressed_alike_on_any_number_of_threads(tmp_path):
    recording, times = Recording(sample_type=RAW), []
    fill(recording, times, 35 * MIB)
    plain = recording.write(tmp_path / "plain")
    for threads in 1, 2, 3:
        pdata("convert", "-z1", plain, "-o", tmp_path / f"{threads}", "--threads", threads)
        assert (tmp_path / f"{threads}").read_bytes() == (tmp_path / "1").read_bytes()
    printed = perf("script", "-i", tmp_path / "3", "--ns", "-F", "time").stdout
    assert nanoseconds(printed) == times


@pytest.mark.parametrize("has_odd_samples", [False, True])
def test_a_count_from_the_first_passes_notes_is_exact(tmp_path, has_odd_samples):
    """Threads are renamed, maps replaced and functions reloaded in the midst of runs of samples."""
    recording, choose, truth = Recording(events=["a", "b"]), random.Random(1), Counter()
    kernel, time, state = 0xFFFFFFFFC0000000, 1, {}
    for n in range(90000):
        time += choose.choice([1, 1000, 10**9 if n % 997 == 0 else 5])
        if n % 701 == 0:
            state = {"comm": f"c{n % 5}", "dso": f"d{n % 7}", "symbol": f"s{n % 3}"}
            for pid in 1, 2:
                recording.comm(pid, state["comm"], time=time)
                recording.mmap(pid, 0x1000, 0x1000, "/absent/" + state["dso"], time=time)
            recording.ksymbol(kernel, 37, state["symbol"], time=time)
        pid, event, in_kernel = 1 + n // 50 % 2, n // 130 % 2, choose.random() < 0.2
        period = 2**33 if has_odd_samples and n % 5003 == 0 else choose.randrange(9)
        ip = (kernel if in_kernel else 0x1000) + choose.randrange(37)
        recording.sample(ip, pid, time, period=period, event=event)
        truth["ab"[event], pid, state["comm"], state["symbol" if in_kernel else "dso"]] += period
    path = recording.write(tmp_path / "file")
    assert path.stat().st_size > 4 * MIB
    for threads in 1, 3:
        words = ["--no-children", "-s", "pid,comm,dso,symbol", "--threads", threads]
        found = Counter()
        for event in pdata_json("report", path, *words)["events"]:
            for row in event["rows"]:
                key = event["name"], row["pid"], row["comm"], row["symbol"] or row["dso"]
                found[key] += row["period"]
        assert found == truth
