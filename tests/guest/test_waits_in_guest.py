"""Each way of recording waits, on a program that knows how long it waited."""

import guest_programs
import pytest
from support import need, pdata, pdata_json, perf
from waiter import folded, time_under, waiter_times

pytestmark = pytest.mark.guest

# A busy host can stall the guest for tens of milliseconds, so the waits that are timed are long.
STRETCH = 5
JOB = f"""
until [ -b /dev/nvme0n1 ]; do sleep 0.1; done
work='waiter /dev/nvme0n1'
export STRETCH={STRETCH}
pdata capture --off-cpu -F 500 -o fp.data -- $work >fp.txt
pdata capture --off-cpu -F 100 --call-graph dwarf,2048 -o dwarf.data -- $work >dwarf.txt
pdata capture --off-cpu -F 500 -a -o all.data -- $work >all.txt
pdata archive --redact -i all.data -o redacted.data
pdata export --format folded --off-cpu -i all.data -o all.folded
STRETCH=1 pdata sched record -o sched.data -- waiter
STRETCH=1 pdata trace record -o trace.data -- waiter >trace.txt
pdata lock record -a -o lock.data -- sh -c 'cat /dev/urandom | head -c 3000000 | wc -c'
for level in 1 2; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    /usr/local/bin/setpriv --reuid=65534 --regid=65534 --clear-groups \
        pdata capture --off-cpu -F 500 -o /tmp/user$level.data -- waiter \
        >user$level.txt 2>user$level.log
    cp /tmp/user$level.data .
done
"""


@pytest.fixture(scope="module")
def out(run_in_guest, tmp_path_factory):
    waiter = guest_programs.program("waiter", tmp_path_factory.mktemp("waiter"))
    return run_in_guest(JOB, [waiter, need("setpriv")])


@pytest.mark.parametrize("name", ["fp", "dwarf", "all", "user1"])
def test_each_wait_is_where_the_program_says(out, name):
    stacks = folded("--off-cpu", "--file-only", out / f"{name}.data")
    truth = waiter_times((out / f"{name}.txt").read_text())
    assert len(truth) == (3 if name == "user1" else 4)
    for function, (wall, off_cpu) in truth.items():
        # A busy host stalls the guest within switches, which a thread's clock may count as running.
        leeway = max(0.05 * wall, (wall - off_cpu) / 2)
        assert time_under(stacks, function) == pytest.approx(off_cpu, abs=leeway), function


def test_states_and_wakers(out):
    stacks = folded("--wakers", "--file-only", out / "all.data")
    assert time_under(stacks, "save", "[blocked: uninterruptible]")
    assert not time_under(stacks, "save", "[blocked: sleeping]")
    assert time_under(stacks, "nap", "[woken by an interrupt]") > STRETCH * 10 * 25e6
    asleep = time_under(stacks, "take_request", "[blocked: sleeping]")
    assert time_under(stacks, "take_request", "futex_wake", "[woken by worker]") > 0.9 * asleep


def test_a_redacted_archive_reads_the_same(out):
    archived = folded("--off-cpu", "--file-only", out / "redacted.data")
    original = folded("--off-cpu", "--file-only", out / "all.data")
    assert sum(archived.values()) == sum(original.values())
    in_guest = [line.rsplit(" ", 1) for line in (out / "all.folded").read_text().splitlines()]
    for function in "nap", "take_request", "serve_request", "save", "[waiting for a CPU]":
        expected = sum(int(time) for stack, time in in_guest if function in stack.split(";"))
        assert time_under(archived, function) == expected > 0


def test_a_user_is_told_what_was_recorded_instead(out):
    assert "but not its state or who wakes it" in (out / "user1.log").read_text()
    assert "how long each thread waits, but not where" in (out / "user2.log").read_text()
    stacks = folded("--off-cpu", out / "user2.data")
    wall, off_cpu = waiter_times((out / "user2.txt").read_text())["nap"]
    assert time_under(stacks, "sleeper") >= off_cpu - 0.05 * wall


def test_sched_record_is_one_that_perf_reads(out):
    tasks = pdata_json("sched", "timehist", "-s", out / "sched.data")["tasks"]
    [sleeper] = [task for task in tasks if task["comm"] == "sleeper"]
    lines = perf("sched", "timehist", "-s", "-f", "-i", out / "sched.data").stdout.splitlines()
    [theirs] = [line.split() for line in lines if "sleeper[" in line]
    assert sleeper["switches"] == int(theirs[2]) >= 10


def test_trace_record(out):
    threads = pdata_json("trace", "-s", "-e", "clock_nanosleep", out / "trace.data")["threads"]
    [[naps]] = [thread["syscalls"] for thread in threads if thread["comm"] == "sleeper"]
    wall = waiter_times((out / "trace.txt").read_text())["nap"][0]
    assert naps["calls"] == 10 and 10 * 30e6 <= int(naps["total"]) <= wall


def test_lock_record(out):
    ends = pdata("script", "-i", out / "lock.data", "-G", "--event", "lock:contention_end").stdout
    rows = pdata_json("lock", "contention", out / "lock.data")["rows"]
    assert sum(row["contended"] for row in rows) == pytest.approx(ends.count("\n"), abs=2)
    assert all("lock_slowpath" not in row["taker"] for row in rows)
