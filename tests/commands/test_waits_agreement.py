"""Real recordings of waiting, against perf's answers and the programs' own clocks."""

import re
from collections import Counter

import pytest
from support import ROOT, compile_program, pdata, pdata_json, shared
from waiter import folded, time_under, waiter_times

UNITS = {"s": 1e9, "ms": 1e6, "us": 1e3}


def recording(name):
    return shared(f"waits/{name}.data.zst")


def answer(name):
    return shared(f"waits/{name}.txt").read_text()


@pytest.mark.parametrize("name", ["sched", "offcpu"])
def test_timehist(name):
    pattern = r"^ *(\S+)\[(\d+)\S*\] +\S+ +(\d+) +(\S+)"
    theirs = re.findall(pattern, answer(f"{name}.perf-timehist-s"), re.M)
    ours = pdata_json("sched", "timehist", "-s", recording(name))["tasks"]
    assert len(theirs) > 20
    for (comm, tid, switches, runtime), task in zip(sorted(theirs, key=lambda t: int(t[1])), ours):
        assert (task["comm"], task["tid"], task["switches"]) == (comm, int(tid), int(switches))
        assert int(task["runtime"]) / 1e6 == pytest.approx(float(runtime), rel=0.01)


@pytest.mark.parametrize("name", ["sched", "offcpu", "offcpu-task"])
def test_on_and_off_time_add_up_to_each_life(name):
    times = {}
    text = pdata("script", "--show-task-events", "-G", "--ns", recording(name)).stdout
    pattern = r"(\d+)\.(\d+):.*(?:FORK\(\d+:|EXIT\(\d+:|prev_pid=)(\d+)"
    for seconds, nanoseconds, tid in re.findall(pattern, text):
        times.setdefault(int(tid), []).append(int(seconds + nanoseconds))
    [wall] = pdata_json("report", "--wall", "--sort", "tid", "-g", "none", "-i", recording(name))[
        "events"
    ]
    walls = {row["tid"]: row["period"] for row in wall["rows"]}
    tasks = {t["tid"]: t for t in pdata_json("sched", "timehist", "-s", recording(name))["tasks"]}
    truth = re.findall(r"tid=(\d+) wall_ms=(\S+)", answer(f"{name}.truth"))
    assert len(truth) == 10
    for tid, least in ((int(tid), float(ms) * 1e6) for tid, ms in truth):
        parts = [int(tasks[tid][part]) for part in ("runtime", "exit_runtime", "blocked", "delay")]
        assert sum(parts) == walls[tid] == times[tid][-1] - times[tid][0]
        assert tasks[tid]["unaccounted"] == "0" and 0.99 * least <= walls[tid]


def test_syscalls():
    ours = pdata_json("trace", "-s", recording("syscalls"))["threads"]
    sections = re.split(r"^ (\S+) \((\d+)\).*", answer("syscalls.perf-trace-s"), flags=re.M)[1:]
    assert [(t["comm"], str(t["tid"])) for t in ours] == list(zip(sections[::3], sections[1::3]))
    for thread, text in zip(ours, sections[2::3]):
        theirs = re.findall(r"^   (\w+) +(\d+) +(\d+) +(\S+)", text, re.M)
        assert {
            c["name"]: (c["calls"], c["errors"], int(c["total"]) / 1e6) for c in thread["syscalls"]
        } == {
            name: (int(calls), int(errors), pytest.approx(float(total), abs=0.001))
            for name, calls, errors, total in theirs
        }


@pytest.mark.parametrize("option,keys", [([], ("type", "caller")), (["-t"], ("tid", "comm"))])
def test_locks(option, keys):
    counts, totals = Counter(), Counter()
    for line in answer("lock.perf-lock-contention" + "".join(option)).splitlines()[2:]:
        count, total, unit, *_, one, other = line.split()
        counts[one, other] += int(count)
        totals[one, other] += float(total) * UNITS[unit]
    kallsyms = shared("waits/kallsyms.zst")
    for row in pdata_json("lock", "contention", *option, recording("lock"), "--kallsyms", kallsyms)[
        "rows"
    ]:
        key = tuple(str(row[key]) for key in keys)
        counts[key] -= row["contended"]
        totals[key] -= int(row["total_wait"])
    assert len(counts) > 3 and not any(counts.values())
    assert all(abs(left) < 0.01e9 for left in totals.values())


def test_the_new_form_of_offcpu_time():
    assert folded("--off-cpu", shared("cases/offcpu-time.data")) == {
        ("sleeper", "[unknown]", "[unknown]", "[blocked]"): 750000000
    }


def test_simpleperf():
    path = shared("corpus/simpleperf-offcpu.data")
    left, expected = {}, 0
    for line in pdata(
        "script", "--show-switch-events", "-F", "tid,time", "--ns", path
    ).stdout.splitlines():
        if match := re.match(r" *(\d+) +(\d+)\.(\d+): PERF_RECORD_SWITCH (IN|OUT)", line):
            time = int(match[2] + match[3])
            expected += time - left.pop(match[1], time)
            if match[4] == "OUT":
                left[match[1]] = time
    stacks = folded("--off-cpu", path)
    assert sum(stacks.values()) == expected > 0
    assert min(map(len, stacks)) > 2


def test_a_live_capture_times_each_thread(tmp_path):
    program = compile_program("../guest/programs/waiter.c", tmp_path / "waiter", "-D_GNU_SOURCE")
    result = pdata("capture", "--off-cpu", "-o", tmp_path / "perf.data", program)
    wall, off_cpu = waiter_times(result.stdout)["nap"]
    stacks = folded("--off-cpu", tmp_path / "perf.data")
    assert time_under(stacks, "sleeper") >= 0.95 * off_cpu
    if "but not where" not in result.stderr:
        assert 0.95 * off_cpu <= time_under(stacks, "nap") <= wall


@pytest.mark.parametrize("options", ["-C 0", "--all-user", "--call-graph lbr"])
def test_captures_that_could_not_time_a_wait(tmp_path, options):
    pdata("capture", "--off-cpu", *options.split(), "true", status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_manual_shows_real_output():
    page = (ROOT / "docs/waiting.md").read_text()
    examples = re.findall(r"^\$ pdata (.*)\n((?:[ #].*\n)+)", page, re.MULTILINE)
    assert len(examples) > 5
    for words, shown in examples:
        printed = pdata(*words.split(), cwd=ROOT).stdout.splitlines()
        assert set(shown.splitlines()) <= {line.rstrip() for line in printed}, words
