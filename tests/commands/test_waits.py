"""--off-cpu, --wall and sched, on recordings whose every moment is known."""

import gzip
import json
import random
from collections import Counter

import pytest
from builder import Recording
from support import pdata, pdata_json, pdata_json_lines
from waiter import folded, time_under
from waiting import DEAD, IN_INTERRUPT, PREEMPTED, RUNNING, SCHEDULER, UNINTERRUPTIBLE, Waits

ASLEEP, QUEUED = "[blocked: sleeping]", "[waiting for a CPU]"
MS = 1000000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "waits.data"


def by_state(path, *more, view="--off-cpu"):
    times = Counter()
    for stack, time in folded(view, path, *more).items():
        times[stack[0], stack[-1]] += time
    return times


def tasks(path, *more):
    rows = pdata_json("sched", "timehist", "-s", path, *more)["tasks"]
    return [{k: v if k == "comm" else int(v) for k, v in row.items()} for row in rows]


def unaccounted(path, *more):
    causes = pdata_json("report", "--off-cpu", "-i", path, *more)["caveats"]["unaccounted"]
    return {cause: int(time) for cause, time in causes.items() if time != "0"}


def story(**more):
    """t1 sleeps for 300, waits 50 for a CPU, runs 150, is preempted for 100 and runs 400."""
    recording = Waits(SCHEDULER, **more)
    recording.switch(1000, 1, 2, stack=[0x10, 0x20])
    recording.wake(1300, 2, 1, stack=[0x30])
    recording.switch(1350, 2, 1, UNINTERRUPTIBLE)
    recording.switch(1500, 1, 0, PREEMPTED)
    recording.wake(1550, 0, 2, flags=IN_INTERRUPT)
    recording.switch(1600, 0, 1, RUNNING)
    recording.switch(2000, 1, 2)
    return recording


@pytest.mark.parametrize("order", "<>")
def test_a_wait_is_split_at_its_wakeup(path, order):
    story(order=order).write(path)
    assert by_state(path) == {
        ("t1", ASLEEP): 300,
        ("t1", QUEUED): 150,
        ("t2", "[blocked: uninterruptible]"): 200,
        ("t2", QUEUED): 450,
    }
    report = pdata_json("report", "--off-cpu", "-i", path, "--sort", "state,waker", "-g", "none")
    [event] = report["events"]
    assert event["name"] == "off-cpu"
    assert {(row["state"], row.get("waker")): row["period"] for row in event["rows"]} == {
        ("S", "t2"): 300,
        ("D", "[interrupt]"): 200,
        ("R", "t2"): 50,
        ("R", "[interrupt]"): 450,
        ("R", None): 100,
    }


def test_script_has_the_stack_of_the_switch(path):
    first = pdata_json_lines("script", "--off-cpu", "-i", story().write(path))[0]
    assert (first["event"], first["tid"], first["time"], first["period"]) == (
        "off-cpu",
        1,
        "1300",
        300,
    )
    text = pdata("script", "--wakers", "-i", path, "-F", "ip,sym", "--show-task-events").stdout
    assert "PERF_RECORD_COMM: t2" in text
    frames = [line.split(None, 1) for line in text.splitlines() if line.startswith("\t")][:5]
    assert [name if name != "[unknown]" else ip for ip, name in frames] == [
        "[woken by t2]",
        "30",
        ASLEEP,
        "10",
        "20",
    ]


def test_a_range_of_time_cuts_the_waits(path):
    story().write(path)
    assert by_state(path, "--time", "0.0000011,0.00000132") == {
        ("t1", ASLEEP): 200,
        ("t1", QUEUED): 20,
    }


def test_timehist_and_latency(path):
    story().write(path)
    one, two = tasks(path)
    assert (one["switches"], one["runtime"], one["blocked"], one["delay"]) == (3, 550, 300, 150)
    assert (two["switches"], two["runtime"], two["blocked"], two["max_delay"]) == (1, 350, 200, 450)
    assert pdata_json("sched", "timehist", "-s", path)["idle"] == [{"cpu": 0, "idle": "100"}]
    worst, other = pdata_json("sched", "latency", path)["tasks"]
    assert (worst["comm"], worst["max_delay"], worst["max_delay_end"]) == ("t2", "450", "2000")
    assert (other["delays"], other["avg_delay"], other["p99_delay"]) == (2, "75", "100")
    assert pdata_json("sched", "latency", path, "-s", "runtime")["tasks"][0]["comm"] == "t1"
    lines = pdata_json_lines("sched", "timehist", "-w", path, "--tid", "2")
    assert [line.get("woken") or line["state"] for line in lines] == ["t1", "D"]
    assert pdata("sched", "timehist", "--csv", path).stdout.splitlines()[1].endswith(",S,,")


def test_timehist_lines(path):
    recording = Waits(SCHEDULER, stacks=False)
    recording.switch(1000 * MS, 1, 2)
    recording.wake(1003 * MS, 2, 1)
    recording.switch(1005 * MS, 2, 1)
    recording.switch(1012 * MS, 1, 2, PREEMPTED)
    text = pdata("sched", "timehist", "-w", "--state", "-S", recording.write(path)).stdout
    assert [line.split() for line in text.splitlines()[3:7]] == [
        ["1.000000", "[0000]", "t1[1]", "-", "-", "-", "S"],
        ["1.003000", "[0000]", "t2[2]", "awakened:", "t1[1]"],
        ["1.005000", "[0000]", "t2[2]", "-", "-", "5.000", "S"],
        ["1.012000", "[0000]", "t1[1]", "5.000", "2.000", "7.000", "R+"],
    ]
    assert "Max delay" in text


def test_states_are_read_from_the_format(path):
    old = '{ 1, "S"} , { 2, "D" }, { 16, "Z" }, { 32, "X" }, { 128, "K" }, { 1024, "N" }'
    recording = Waits(SCHEDULER, states=old)
    for time, state in enumerate((0x82, 0x402, 0x800, 0x10), 1):
        recording.switch(time, 1, 0, state)
    lines = pdata_json_lines("sched", "timehist", recording.write(path))
    assert [line["state"] for line in lines] == ["D", "I", "R+", "Z"]


@pytest.mark.parametrize("stack_event", ["sched:sched_switch", "context-switches", None])
def test_switch_records_of_one_thread(path, stack_event):
    recording = Waits([stack_event or "cpu-clock"], records=True)
    recording.switch_record(100, 1)
    for out, back, preempted in (200, 700, False), (800, 830, True):
        if stack_event == "sched:sched_switch":
            recording.switch(out, 1, 2, PREEMPTED if preempted else 1, stack=[0x10])
        elif stack_event:
            recording.put(stack_event, out, 1, stack=[0x10])
        recording.switch_record(out, 1, True, preempted)
        recording.switch_record(back, 1)
    recording.exit(1, time=1000)
    stacks = folded("--wall", recording.write(path))
    blocked = ASLEEP if stack_event == "sched:sched_switch" else "[blocked]"
    code = ("[unknown]",) if stack_event else ()
    assert stacks == {
        ("t1", *code, blocked): 500,
        ("t1", *code, QUEUED): 30,
        ("t1", "[running, not sampled]"): 370,
    }
    assert ("no stacks" in pdata("report", "--off-cpu", "-i", path).stderr) == (not stack_event)


def test_samples_share_the_time_that_their_thread_ran(path):
    recording = Waits([*SCHEDULER, "cpu-clock"])
    recording.switch(100, 2, 1)
    recording.put("cpu-clock", 130, 1, stack=[0x10])
    recording.switch(150, 1, 2)
    recording.switch(500, 2, 1)
    recording.put("cpu-clock", 540, 1, stack=[0x10])
    recording.switch(545, 1, 2, DEAD)
    assert by_state(recording.write(path), "--tid", "1", view="--wall") == {
        ("t1", "[unknown]"): 90,
        ("t1", "[running, not sampled]"): 5,
        ("t1", ASLEEP): 350,
    }


def test_the_edges_of_a_recording_are_not_timed(path):
    recording = Waits(SCHEDULER, (1, 2, 3))
    recording.switch(1000, 1, 0)
    recording.wake(1400, 0, 2)
    recording.switch(1500, 0, 2, RUNNING)
    recording.switch(2000, 2, 0)
    assert by_state(recording.write(path)) == {("t2", QUEUED): 100}
    assert unaccounted(path) == {"edges": 1400}
    assert unaccounted(path, "--tid", "2") == {"edges": 400}
    assert by_state(path, "--tid", "1", view="--wall") == {("t1", "[unaccounted]"): 1000}
    assert "0.000001 s began before the recording" in pdata("sched", "latency", path).stderr


def test_a_loss_voids_a_wait_that_ended_before_its_notice(path):
    """t1 may have run on CPU 1 while that CPU's buffer was full."""
    recording = Waits(SCHEDULER, (1, 2, 3))
    recording.switch(100, 1, 0)
    recording.switch(200, 0, 1, RUNNING)
    recording.switch(250, 0, 3, RUNNING, cpu=1)
    recording.switch(250, 1, 0)
    recording.switch(900, 0, 1, RUNNING)
    recording.lose(1000, cpu=1)
    recording.switch(1000, 1, 0)
    recording.switch(1070, 0, 1, RUNNING)
    assert by_state(recording.write(path)) == {("t1", ASLEEP): 170}
    assert unaccounted(path, "--tid", "1") == {"lost": 750}


def test_a_loss_that_had_no_notice(path):
    recording = Waits(SCHEDULER, (1, 2, 3))
    recording.switch(100, 1, 0)
    recording.switch(150, 0, 3, RUNNING, cpu=1)
    recording.switch(900, 0, 1, RUNNING)
    recording.side(13, recording.pack("Q", 7), cpu=1)
    assert not by_state(recording.write(path))
    assert unaccounted(path, "--tid", "1") == {"lost": 800}


def test_a_missing_switch_is_not_timed(path):
    recording = Waits(SCHEDULER)
    recording.switch(100, 1, 0)
    recording.switch(500, 1, 0)
    recording.switch(530, 0, 1, RUNNING)
    assert by_state(recording.write(path)) == {("t1", ASLEEP): 30}
    assert unaccounted(path) == {"unpaired": 400}


@pytest.mark.parametrize("ending", ["dies", "exits", "vanishes"])
def test_a_reused_id_is_another_thread(path, ending):
    recording = Waits(SCHEDULER)
    recording.switch(100, 2, 1)
    recording.switch(200, 1, 2, DEAD if ending == "dies" else 1)
    if ending == "exits":
        recording.exit(1, time=300)
    recording.fork(1, 2, time=5000)
    recording.comm(1, "second", time=5000)
    recording.switch(5040, 2, 1)
    recording.switch(5100, 1, 2)
    assert by_state(recording.write(path), "--tid", "1") == {("second", QUEUED): 40}
    assert {(t["comm"], t["runtime"]) for t in tasks(path, "--tid", "1")} == {
        ("t1", 100),
        ("second", 60),
    }


def test_the_last_turn_of_a_thread_without_an_id(path):
    recording = Waits(SCHEDULER)
    recording.switch(100, 2, 1)
    recording.exit(1, time=150)
    recording.switch(200, 1, 2, DEAD, sampled_as=-1)
    recording.switch(900, 2, 0)
    [one] = tasks(recording.write(path), "--tid", "1")
    assert (one["switches"], one["exit_runtime"], one["unaccounted"]) == (0, 100, 0)


def test_payloads_have_other_ids_in_a_pid_namespace(path):
    recording = Waits(SCHEDULER, (1, 2))
    recording.switch(100, 101, 2, sampled_as=1)
    recording.switch(200, 102, 101, sampled_as=2)
    recording.switch(300, 101, 2, sampled_as=1)
    recording.switch(700, 0, 102, RUNNING)
    assert by_state(recording.write(path)) == {("t1", ASLEEP): 100, ("t2", ASLEEP): 500}


def test_a_wakeup_can_come_before_the_switch(path):
    recording = Waits(SCHEDULER)
    recording.switch(100, 0, 1, RUNNING)
    recording.wake(190, 2, 1, cpu=1)
    recording.switch(200, 1, 0)
    recording.switch(260, 0, 1, RUNNING)
    assert by_state(recording.write(path)) == {("t1", QUEUED): 60}


def test_any_layout_of_the_records_gives_the_true_sums(path):
    choose, cpus = random.Random(1), 4
    recording = Waits(SCHEDULER, range(1, 13), stacks=False)
    head, buffers = recording.records, [[] for _ in range(cpus)]
    running, idle = list(range(1, cpus + 1)), list(range(cpus + 1, 13))
    since, truth = {}, Counter()
    for time in range(10, 30000, 10):
        cpu, index = choose.randrange(cpus), choose.randrange(len(idle))
        old, new = running[cpu], idle[index]
        running[cpu], idle[index] = new, old
        recording.records = buffers[cpu]
        recording.switch(time, old, new, cpu=cpu)
        truth[old, "runtime"] += time - since.get(old, time)
        truth[new, "blocked"] += time - since.get(new, time)
        since[old] = since[new] = time
    for records in sum(buffers, []), choose.sample(sum(buffers, []), 2999):
        recording.records = head + records
        for threads in "13":
            rows = tasks(recording.write(path), "--threads", threads)
            assert {(t["tid"], k): t[k] for t in rows for k in ("runtime", "blocked")} == truth
            assert {t["runtime"] + t["blocked"] + t["unaccounted"] for t in rows} == {29980}


def test_the_time_that_perf_has_summed_up(path):
    recording = Waits(["cpu-clock", "offcpu-time"])
    recording.put("cpu-clock", 100, 1, stack=[0x10])
    recording.put("offcpu-time", 2**64 - 2**32, 1, stack=[0x20], period=7000)
    assert by_state(recording.write(path)) == {("t1", "[blocked]"): 7000}
    assert sum(by_state(path, view="--wall").values()) == 7001


def test_old_simpleperf_has_only_the_switches_out(path):
    recording = Waits(["cpu-clock"])
    recording.event("sched:sched_switch", 32, kind=2, config=9)
    recording.sample(0x10, time=100, event=1, chain=[0x10])
    recording.put("cpu-clock", 900, 1)
    assert by_state(recording.write(path)) == {("t1", "[blocked]"): 800}


@pytest.mark.parametrize(
    "words,remedy",
    [
        ("report --off-cpu -i", "capture --off-cpu"),
        ("export --wall --format folded", "capture --off-cpu"),
        ("sched latency", "sched record"),
        ("sched timehist", "sched record"),
        ("trace", "trace record"),
        ("lock contention", "lock record"),
    ],
)
def test_a_file_without_the_events_gets_the_command(path, words, remedy):
    recording = Recording()
    recording.sample(0x10)
    result = pdata(*words.split(), recording.write(path), status=1)
    assert f"`pdata {remedy} -- COMMAND`" in result.stderr and not result.stdout


@pytest.mark.parametrize("flag", ["freq", "enable_on_exec"])
def test_switches_that_are_not_all_there_are_refused(path, flag):
    recording = story()
    recording.set_flag({"freq": 10, "enable_on_exec": 12}[flag])
    assert (
        "capture --off-cpu" in pdata("script", "--off-cpu", recording.write(path), status=1).stderr
    )


def test_every_export_and_diff(path, tmp_path):
    story().write(path)
    assert time_under(folded("--off-cpu", path, path), ASLEEP) == 600
    assert QUEUED in pdata("export", "--off-cpu", "--format", "svg", path).stdout
    pprof = pdata("export", "--off-cpu", "--format", "pprof", path, text=False).stdout
    assert QUEUED.encode() in gzip.decompress(pprof) and b"nanoseconds" in gzip.decompress(pprof)
    profile = json.loads(pdata("export", "--off-cpu", "--format", "speedscope", path).stdout)
    assert [(p["unit"], sum(p["weights"])) for p in profile["profiles"]] == [("nanoseconds", 1100)]
    longer = story()
    longer.switch(9000, 2, 1)
    assert ASLEEP in pdata("diff", "--off-cpu", path, longer.write(tmp_path / "longer.data")).stdout


def test_firefox_has_weights_and_markers(path):
    profile = json.loads(
        pdata("export", "--off-cpu", "--format", "firefox", story().write(path)).stdout
    )
    thread = profile["threads"][0]
    assert (thread["name"], thread["samples"]["weightType"]) == ("t1", "tracing-ms")
    assert thread["samples"]["weight"] == [300e-6, 50e-6, 100e-6]
    markers = thread["markers"]
    names = [thread["stringArray"][name] for name in markers["name"]]
    assert list(zip(names, markers["startTime"], markers["endTime"])) == [
        (ASLEEP, 0, 300e-6),
        (QUEUED, 300e-6, 350e-6),
        (QUEUED, 500e-6, 600e-6),
    ]
