"""Intel PT: single-stepped programs are encoded as traces, and must come back as they ran."""

import json
import re
import shutil
from collections import Counter

import pytest
from stepping import PID
from support import compile_program, pdata, pdata_json, pdata_json_lines, perf, shared
from tracing import (
    CYC,
    MTC,
    OVERWRITE,
    TRUNCATED,
    TSC,
    Pt,
    Steps,
    gaps,
    instructions,
    path_of,
    pt_recording,
    traced_steps,
)


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return Steps(compile_program("branchy.c", tmp_path_factory.mktemp("pt") / "branchy"), 100)


@pytest.fixture(scope="module")
def path(steps):
    return path_of(steps)[0]


@pytest.fixture(scope="module")
def work(steps):
    """A call of one function of the program, which calls nothing outside it."""
    return path_of(Steps(steps.program, 100, function="work"))


@pytest.fixture(scope="module")
def traced(steps):
    return traced_steps(steps, sync_period=256).write(steps.program.with_suffix(".data"))


def ips(path):
    return [step.ip for step in path]


def words(result):
    return [line.split() for line in result.stdout.splitlines()]


def described(steps, **options):
    recording = pt_recording(**options)
    steps.describe(recording)
    recording.switch_in(1)
    return recording


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sync_period": 40},
        {"defers": True, "timing": TSC},
        {"timing": TSC | MTC | CYC},
        {"timing": 0},
    ],
    ids=str,
)
def test_every_instruction_comes_back_and_the_branches_are_perfs(steps, path, options, tmp_path):
    file = traced_steps(steps, **options).write(tmp_path / "perf.data")
    assert instructions(file) == ips(path)
    assert gaps(file) == []
    # perf estimates the length of a cycle in another way.
    timing = options.get("timing", TSC)
    fields = "comm,tid,event,flags,ip,addr" + (",cpu,time" if timing and not timing & CYC else "")
    arguments = ["script", "-i", file, "--itrace=b", "--ns", "-F", fields]
    branches = words(pdata(*arguments))
    assert len(branches) > len(steps.branches())
    assert branches == words(perf(*arguments))


@pytest.mark.parametrize(
    "itrace, fields",
    [
        ("i7i", "period,flags,ip,insn"),
        ("i7il8", "ip,brstack"),
        ("c", "flags,ip,addr"),
        ("r", "flags,ip,addr"),
        ("bs100", "ip,addr"),
    ],
)
def test_letters_give_what_they_give_in_perf(traced, itrace, fields):
    arguments = ["script", "-i", traced, f"--itrace={itrace}", "-F", fields]
    assert words(pdata(*arguments)) == words(perf(*arguments)) != []


@pytest.mark.parametrize("letters", ["i7ig", "i7ig2"])
def test_call_stacks_are_perfs(traced, letters):
    arguments = ["script", "-i", traced, f"--itrace={letters}", "-F", "ip"]
    ours, theirs = ([line[:1] for line in words(run(*arguments))] for run in (pdata, perf))
    assert ours == theirs


def test_a_period_of_time_samples_each_and_misses_no_instruction(traced, path):
    samples = pdata_json_lines("script", "-i", traced, "--itrace=i400ns")
    ticks = [int(sample["time"]) // 400 for sample in samples]
    assert ticks == sorted(set(ticks)) and len(ticks) >= len(path) // 400
    reached = 0
    for sample in samples:
        reached += sample["period"]
        assert int(sample["ip"], 16) == path[reached - 1].ip


def test_call_trace_indents_as_perf_does(traced):
    def own_calls(result):
        # perf cuts an object's path at 50 characters.
        return re.findall(r"\)\t( *(?:work|rare|even|odd)) *$", result.stdout, re.M)

    for flag in "--call-trace", "--call-ret-trace":
        calls = own_calls(pdata("script", "-i", traced, flag))
        assert len(calls) > 110 and calls == own_calls(perf("script", "-i", traced, flag))


def test_insn_trace_shows_the_bytes_or_their_text(traced, steps, path):
    shown = re.findall(r"insn: (.*)", pdata("script", "-i", traced, "--insn-trace").stdout)
    assert shown == [steps.instruction(step.ip).bytes.hex(" ") for step in path]
    text = pdata("script", "-i", traced, "--insn-trace=disasm").stdout
    assert text.splitlines()[0].endswith("push %rbp")


def test_report_and_annotate_count_exactly_without_being_asked(traced, steps, path):
    own = Counter(
        found.address
        for found in map(steps.instruction, ips(path))
        if found.path == str(steps.program)
    )
    event = pdata_json("report", traced, "--sort", "dso")["events"][-1]
    assert event["period"] == len(path)
    assert {row["dso"]: row["period"] for row in event["rows"]}["branchy"] == own.total()
    (work,) = pdata_json("annotate", "-i", traced, "work")["symbols"]
    start = int(work["address"], 16)
    counted = {start + each["offset"]: each["samples"] for each in work["instructions"]}
    assert (
        counted == {address: own[address] for address in counted} and max(counted.values()) == 100
    )


def test_compilers_get_every_range_once(traced, steps, path):
    text = pdata("export", traced, "--format", "autofdo", "--dsos", "branchy").stdout
    own = [found for found in map(steps.instruction, ips(path)) if found.path == str(steps.program)]
    covered = Counter()
    for start, end, count in re.findall(r"^(\w+)-(\w+):(\d+)$", text, re.M):
        within = {each.address for each in own if int(start, 16) <= each.address <= int(end, 16)}
        covered.update({address: int(count) for address in within})
    assert covered == Counter(each.address for each in own)
    assert "even:" in pdata("export", traced, "--format", "llvm-sample", "-d", "branchy").stdout
    bolt = pdata("export", traced, "--format", "bolt", "-d", "branchy").stdout
    assert re.search(r"^1 work \w+ 1 rare/?\d? 0 0 10$", bolt, re.M)


def test_exports_have_stacks(traced):
    folded = pdata("export", traced, "--format", "folded").stdout
    assert re.search(r"^branchy;main;work;rare \d+$", folded, re.M)


def test_calls_have_their_durations(steps, path, tmp_path):
    """An instruction takes a nanosecond here."""
    file = traced_steps(steps, timing=TSC | MTC | CYC).write(tmp_path / "perf.data")
    calls = pdata_json_lines("script", "-i", file, "--itrace=D")
    names = Counter(call["symbol"] for call in calls)
    assert (names["work"], names["rare"], names["even"], names["odd"]) == (1, 10, 75, 25)
    entry = int(next(call["ip"] for call in calls if call["symbol"] == "odd"), 16)
    first = ips(path).index(entry)
    length = next(n for n, step in enumerate(path[first:], 1) if step.kind == "return")
    odd = {(int(call["duration"]), call["period"]) for call in calls if call["symbol"] == "odd"}
    assert odd == {(length, length)}

    speedscope = json.loads(pdata("export", file, "--format", "speedscope").stdout)
    frames, open_calls, lasted = speedscope["shared"]["frames"], [], []
    for edge in speedscope["profiles"][0]["events"]:
        if edge["type"] == "O":
            open_calls.append(edge)
        else:
            begun = open_calls.pop()
            assert begun["frame"] == edge["frame"]
            stack = [frames[each["frame"]]["name"] for each in (*open_calls, edge)]
            lasted += [edge["at"] - begun["at"]] if stack == ["work", "odd"] else []
    assert not open_calls and lasted == [length] * 25
    (thread,) = json.loads(pdata("export", file, "--format", "firefox").stdout)["threads"]
    assert thread["markers"]["length"] == sum("duration" in call for call in calls)


def test_redaction_drops_the_trace(traced, tmp_path):
    pdata("archive", "--redact", traced, "-o", tmp_path / "redacted")
    assert "AUXTRACE" in pdata_json("dump", "--stats", traced)["records"]
    assert "AUXTRACE" not in pdata_json("dump", "--stats", tmp_path / "redacted")["records"]


def test_long_traces_are_cut_and_any_number_of_threads_agree(steps, work, tmp_path):
    pt, recording, rounds = Pt(sync_period=300, timing=TSC), described(steps), 500
    pt.run(*work).data *= rounds
    assert len(pt.data) > 4 * 32768
    for at in range(0, len(pt.data), 50001):  # Packets straddle the copies.
        recording.trace(pt.data[at : at + 50001], time=pt.now + at)
    file = recording.write(tmp_path / "perf.data")
    outputs = {
        pdata("script", "-i", file, "--itrace=i997ige", "--threads", count).stdout
        for count in (1, 5)
    }
    assert len(outputs) == 1 and "error" not in outputs.pop()
    assert instructions(file, "i997i") == (ips(work[0]) * rounds)[996::997]


def test_threads_keep_their_stacks_as_they_change_cpus(steps, path, tmp_path):
    recording = described(steps)
    recording.fork(PID, PID, tid=PID + 1)
    tracers, now, turn = [Pt(), Pt()], 10**9, 101
    for number, at in enumerate(range(0, len(path) - 1, turn)):
        part = path[at : at + turn + 1]
        now += 2000
        for thread in 0, 1:
            pt = tracers[(number + thread) % 2]
            pt.now, pt.calls = now + 7 * thread, []
            recording.switch_in(pt.now - 1, tracers.index(pt), tid=PID + thread)
            pt.run(part[:-1], part[-1].ip)
    for cpu, pt in enumerate(tracers):
        recording.trace(pt.data, cpu, now + 2000)
    file = recording.write(tmp_path / "perf.data")
    alone = traced_steps(steps).write(tmp_path / "alone.data")

    def stacks(file, *options):
        text = pdata("script", "-i", file, "--itrace=i1ig", "-F", "ip", *options).stdout
        return text.split("\n\n")[: len(path) - 1]

    assert stacks(file, "--tid", PID) == stacks(file, "--tid", PID + 1) == stacks(alone)
    times = words(pdata("script", "-i", file, "--itrace=b", "--ns", "-F", "time"))
    assert times == sorted(times)


def test_recorded_samples_come_between_and_are_all_that_is_shown_unasked(steps, work, tmp_path):
    recording, pt = described(steps), Pt()
    recording.event("cpu-clock")
    for _ in range(2):
        pt.run(*work)
        pt.now += 1000
        recording.sample(work[0][0].ip, PID, pt.now - 500, event=1)
    recording.trace(pt.data, time=pt.now)
    file = recording.write(tmp_path / "perf.data")
    events = [each["event"] for each in pdata_json_lines("script", "-i", file, "--itrace=i1i")]
    assert events == (["instructions:u"] * len(work[0]) + ["cpu-clock"]) * 2
    for flags in [], ["--itrace=b", "--no-itrace"]:
        result = pdata("script", "-i", file, *flags)
        assert len(words(result)) == 2 and "Add --itrace" in result.stderr


def around_a_gap(steps, work, harm):
    """Three calls with a sync point before each; `harm` gets the bytes of the second."""
    pt, parts = Pt(), []
    for _ in range(3):
        pt.sync()
        parts.append(pt.run(*work).data[sum(map(len, parts)) :])
    recording = described(steps)
    recording.trace(parts[0], time=pt.now)
    harm(recording, parts[1], pt.now + 1)
    recording.trace(parts[2], time=pt.now + 2)
    return recording


def truncate(recording, data, time):
    recording.trace(data[:200], time=time, flags=TRUNCATED)


def skip_copy(recording, data, time):
    recording.offsets[0] += len(data)


def splice(packet):
    def harm(recording, data, time):
        at = data.index(b"\x59", 200)  # An MTC.
        recording.trace(data[:at] + packet, time=time)

    return harm


@pytest.mark.parametrize(
    "harm, cause",
    [
        (truncate, "trace data was lost"),
        (skip_copy, "trace data was lost"),
        (splice(b"\x02\xf3"), "buffer overflowed"),
        (splice(b"\x02\xff\xaa\xaa\xaa"), "a packet is damaged"),
        (splice(b"\x2d\x00\x50" * 9 + b"\xaa" * 9), "does not fit the code"),
    ],
)
def test_a_gap_is_marked_and_nothing_is_made_up(steps, work, harm, cause, tmp_path):
    file = around_a_gap(steps, work, harm).write(tmp_path / "perf.data")
    call, ran = ips(work[0]), instructions(file)
    cut = ran[len(call) : -len(call)]
    assert ran == call + call[: len(cut)] + call and len(cut) < len(call)
    (gap,) = gaps(file)
    assert cause in gap
    assert cause in pdata("script", "-i", file, "--itrace=e").stdout
    report = pdata("report", file, "--json")
    assert cause in report.stderr and json.loads(report.stdout)["caveats"]["trace_gaps"] == 1


def test_no_stack_is_carried_over_a_gap(steps, path, tmp_path):
    pt, recording = Pt(), described(steps)
    inside = [at for at, step in enumerate(path) if step.kind == "indirect call"]
    pt.begin(path[0].ip)
    pt.walk(path[: inside[5] + 1], path[inside[5] + 1].ip)
    pt.put(b"\x02\xf3")
    pt.last_ip, pt.calls = 0, []
    pt.put(pt.address(0x1D, path[inside[50] + 1].ip))
    pt.walk(path[inside[50] + 1 : inside[52]], path[inside[52]].ip)
    pt.interrupt(path[inside[52]].ip)
    recording.trace(pt.data, time=pt.now)
    samples = pdata_json_lines("script", "-i", recording.write(tmp_path / "x"), "--itrace=i1ige")
    gap = next(at for at, sample in enumerate(samples) if "gap" in sample)
    stacks = [[frame["symbol"] for frame in samples[gap + by]["callchain"]] for by in (-1, 1)]
    assert stacks == [["work", "main"], ["even"]]


def test_missing_code_is_named_with_its_remedy(steps, work, tmp_path):
    recording = pt_recording()
    (mapped,) = [each for each in steps.maps if each.path == str(steps.program)]
    recording.mmap(PID, mapped.start, mapped.size, "/gone/branchy", mapped.offset)
    recording.trace(Pt().run(*work).data, time=2 * 10**9)
    file = recording.write(tmp_path / "perf.data")
    result = pdata("script", "-i", file, "--itrace=i1i")
    assert not result.stdout and re.search("/gone/branchy, whose code.*--symfs", result.stderr)
    (tmp_path / "gone").mkdir()
    shutil.copy(steps.program, tmp_path / "gone")
    assert instructions(file, "i1i", "--symfs", tmp_path) == ips(work[0])


def test_snapshots_that_overlap_count_once(steps, work, tmp_path):
    pt, ends = Pt(), [0]
    for _ in range(6):
        pt.sync()
        ends.append(len(pt.run(*work).data))
    recording = described(steps, snapshots=True)
    for start, end in (0, ends[2] - 99), (ends[1] - 31, ends[3]), (ends[5] - 50, ends[6]):
        recording.offsets[0] = start % 512
        recording.trace(pt.data[start:end], time=pt.now, flags=OVERWRITE)
    file = recording.write(tmp_path / "perf.data")
    assert instructions(file) == ips(work[0]) * 4
    assert gaps(file) == ["nothing was kept between two snapshots"]


@pytest.mark.parametrize("tells_target", [True, False])
def test_a_filter_leaves_out_the_functions_that_are_called(steps, work, tells_target, tmp_path):
    (path, then), pt = work, Pt()
    inside = [step for step in path if step.ip >= path[0].ip]
    start = steps.instruction(path[0].ip)
    size = inside[-1].ip + 1 - path[0].ip
    size = max(size, max(step.ip + step.size for step in inside) - path[0].ip)
    recording = described(steps, filters=f"filter {start.address:#x}/{size:#x}@{start.path}")
    is_on = False
    for step, after in zip(path, ips(path[1:]) + [then]):
        if 0 <= step.ip - path[0].ip < size:
            if not is_on:
                pt.begin(step.ip)
            is_on = 0 <= after - path[0].ip < size
            pt.step(step, after) if is_on else pt.end(after if tells_target else None)
    recording.trace(pt.data, time=pt.now + 1)
    assert instructions(recording.write(tmp_path / "perf.data")) == ips(inside)


@pytest.mark.parametrize("form", [["--pipe"], ["-z"], ["--endian", "big"]])
def test_every_form_of_the_file_gives_the_same_trace(traced, path, form, tmp_path):
    pdata("convert", traced, *form, "-o", tmp_path / "other")
    result = pdata(
        "script", "-i-", "--itrace=i1i", "-Fip", input=(tmp_path / "other").read_bytes(), text=False
    )
    assert [int(word, 16) for word in result.stdout.split()] == ips(path)


def test_an_archive_holds_all_the_code_that_ran(traced, path, tmp_path):
    assert instructions(traced, "i1i", "--file-only") == []
    pdata("archive", traced, "-o", tmp_path / "archive")
    assert instructions(tmp_path / "archive", "i1i", "--file-only") == ips(path)
    whole = ["script", "--insn-trace", "-F", "+srcline", "-i"]
    assert pdata(*whole, tmp_path / "archive", "--file-only").stdout == pdata(*whole, traced).stdout


@pytest.mark.parametrize(
    "letters, complaint",
    [("ix", "no letter 'x'"), ("g", "asks for no samples"), ("ig0", "from 1"), ("M", "Arm SPE")]
    + [("iM", "Arm SPE"), ("bg", "g and l add to"), ("Dl", "g and l add to")],
)
def test_letters_that_would_do_nothing_are_refused(traced, letters, complaint):
    assert complaint in pdata("script", "-i", traced, f"--itrace={letters}", status=2).stderr


def test_a_real_trace_gives_perfs_branches():
    file = shared("corpus/quipper-intel-pt.data")
    arguments = [
        "script",
        "-i",
        file,
        "--itrace=b",
        "--ns",
        "-F",
        "comm,tid,time,event,flags,ip,addr",
    ]
    ours, theirs = (
        [line for line in words(run(*arguments)) if "branches:" in line] for run in (pdata, perf)
    )
    assert len(ours) == 619 and ours == theirs
