"""CoreSight against simpleperf's answers for real traces, and Arm SPE against perf."""

import os
import random
import re
import struct
from collections import Counter

import pytest
from machine_code import write_elf
from stepping import PID
from support import pdata, pdata_json, pdata_json_lines, perf, shared
from tracing import (
    TRUNCATED,
    UNFORMATTED,
    Etm,
    etm_recording,
    frames,
    gaps,
    instructions,
    spe_record,
    spe_recording,
)

NEOVERSE_N1 = 0x410FD0C0
BASE = 0x400000
# A loop that calls a function, and at 0x1018 that function.
LOOP = struct.pack(
    "<8I",
    0xD503201F,  # nop
    0x94000005,  # bl 0x1018
    0xF1000400,  # subs x0, x0, 1
    0x54FFFFA1,  # b.ne 0x1000
    0xD4000001,  # svc 0
    0xD65F03C0,  # ret
    0xD503201F,  # nop
    0xD65F03C0,  # ret
)
START = BASE + 0x1000
TURN = [START + offset for offset in (0, 4, 0x18, 0x1C, 8, 12)]


@pytest.mark.parametrize("name", ["simpleperf-etm", "simpleperf-etm-unformatted"])
def test_real_traces_give_simpleperfs_ranges_and_counts(name):
    file, answers = shared(f"corpus/{name}.data"), shared("hardware/etm-loop")
    symfs = os.environ.get("PDATA_SYMFS", "")
    if not os.path.exists(symfs + "/data/local/tmp/etm_test_loop"):
        pytest.skip("$PDATA_SYMFS lacks simpleperf's etm_test_loop")
    ours = pdata("export", file, "--symfs", symfs, "--format", "autofdo").stdout
    theirs = (answers / "answer.simpleperf-autofdo.txt").read_text()
    ranges = re.findall(r"^\w+-\w+:\d+$", ours, re.M)
    assert len(ranges) == 10 and ranges == re.findall(r"^\w+-\w+:\d+$", theirs, re.M)
    # simpleperf gives 0 as the target of an indirect branch.
    direct = {*re.findall(r"^\w+->[^0]\w*:\d+$", theirs, re.M)}
    assert {*re.findall(r"^\w+->\w+:\d+$", ours, re.M)} == direct | {"1088->10a4:1"}

    text = pdata("script", "-i", file, "--symfs", symfs, "--itrace=b", "-F", "ip,addr").stdout
    branches = Counter((each[0][-3:], each[2][-3:]) for each in map(str.split, text.splitlines()))
    for line in (answers / "answer.perf-itrace-b.txt").read_text().splitlines():
        count, source, target = line.split()
        assert branches.pop((source[-3:], target[-3:])) == int(count)
    assert branches == {("0b0", "0"): 1}  # perf leaves out the last.


def test_a_real_trace_without_its_binary_says_what_is_missing():
    result = pdata("report", shared("corpus/simpleperf-etm.data"), "--file-only")
    assert "/data/local/tmp/etm_test_loop, whose code is missing" in result.stderr


def looping(tmp_path, **options):
    write_elf(tmp_path / "loop", "aarch64", LOOP)
    recording = etm_recording(**options)
    for pid in PID, PID + 1:
        recording.comm(pid, "loop")
        recording.mmap(pid, BASE, 0x2000, tmp_path / "loop")
    return recording


def loop(turns, tid=PID, ticks=None):
    etm = Etm(START, tid, ticks)
    for turn in range(turns):
        etm.atoms(True, True)
        etm.address(START + 8)
        etm.atoms(turn < turns - 1)
    return etm


@pytest.mark.parametrize("is_formatted", [True, False])
def test_a_long_fragment_and_many_short_ones(is_formatted, tmp_path):
    recording, turns = looping(tmp_path), [6000, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    for time, count in enumerate(turns, 1):
        data = loop(count).data
        flags = 0 if is_formatted else UNFORMATTED
        recording.trace(frames([(0x10, data)]) if is_formatted else data, 0, time, flags)
    file = recording.write(tmp_path / "perf.data")
    assert instructions(file, "i1i", "--threads", 3) == TURN * sum(turns)
    assert gaps(file) == []


def test_cpus_that_share_a_sink_keep_their_threads_and_times(tmp_path):
    recording = looping(tmp_path, clock=True)
    first, second = loop(30, PID, 5000).data, loop(20, PID + 1, 5000).data
    mixed = [(0x10, first[:50]), (0x12, second[:70]), (0x10, first[50:]), (0x12, second[70:])]
    recording.trace(frames(mixed), 0, 9000)
    samples = pdata_json_lines("script", "-i", recording.write(tmp_path / "x"), "--itrace=i1i")
    for cpu, turns in (0, 30), (1, 20):
        own = [each for each in samples if each["cpu"] == cpu]
        assert [int(each["ip"], 16) for each in own] == TURN * turns
        assert {(each["tid"], each["time"]) for each in own} == {(PID + cpu, "5000")}


def test_exceptions_overflow_and_loss_in_coresight(tmp_path):
    recording, etm = looping(tmp_path), loop(1)
    etm.exception(2, START + 0x14)  # The system call.
    etm.trace_on(START, PID)
    etm.exception(14, START + 4)  # An interrupt.
    etm.trace_on(START + 4, PID)
    etm.atoms(True)
    etm.overflow()
    recording.trace(etm.data + loop(2).data, 0, 1, UNFORMATTED | TRUNCATED)
    file = recording.write(tmp_path / "perf.data")
    assert instructions(file) == [*TURN, START + 0x10, START, START + 4, *TURN, *TURN]
    assert gaps(file) == ["the processor's buffer overflowed", "trace data was lost"]
    flags = [each["flags"] for each in pdata_json_lines("script", "-i", file, "--itrace=c")]
    assert "tr end  syscall" in flags and "tr end  hw int" in flags


def test_a_damaged_coresight_packet_is_a_gap_until_the_next_sync_point(tmp_path):
    recording = looping(tmp_path)
    data = loop(2).data + b"\x00\x42" + loop(5).data[20:] + loop(3).data
    recording.trace(data, 0, 1, UNFORMATTED)
    file = recording.write(tmp_path / "perf.data")
    assert instructions(file) == TURN * 5 and gaps(file) == ["a packet is damaged or unknown"]


def sampled_operations(midr=0, count=400):
    """With and without the thread's id in each record, on two CPUs."""
    chance, recording = random.Random(1), spe_recording(midr)
    recording.comm(PID, "one")
    recording.comm(PID + 1, "two")
    for cpu in 0, 1:
        data = b""
        for number in range(count):
            ip = chance.choice([BASE, 0xFFFF800010000000]) + 4 * chance.randrange(99)
            address = chance.choice([0x7F0000, 0xFFFF000000000000]) + 8 * chance.randrange(99)
            source = chance.choice([0, 8, 9, 10, 11, 12, 13, 14])
            operation = chance.choice(
                [{}, {"load": address, "source": source}, {"store": address}, {"target": ip + 8}]
            )
            time, events = 1000 + 10 * number + cpu, chance.getrandbits(11) & ~3
            data += spe_record(ip, time, events, number, PID + number % 2, **operation)
        recording.trace(data, cpu, 10**6)
    return recording


@pytest.mark.parametrize("midr", [0, NEOVERSE_N1])
@pytest.mark.parametrize("letters", ["fmtaM", "i1i", "i3i"])
def test_spe_samples_are_perfs(midr, letters, tmp_path):
    file = sampled_operations(midr).write(tmp_path / "perf.data")
    fields = "comm,tid,cpu,time,period,event,addr,data_src,weight,ip,phys_addr"
    arguments = ["script", "-i", file, f"--itrace={letters}", "--ns", "-F", fields]
    ours, theirs = (
        [re.sub(r"\|.*N/A", "", line).split() for line in run(*arguments).stdout.splitlines()]
        for run in (pdata, perf)
    )
    assert len(ours) > 200 and sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("letters", ["i1ig", "Mc"])
def test_spe_refuses_letters_that_need_a_path(letters, tmp_path):
    file = sampled_operations().write(tmp_path / "perf.data")
    assert "Arm SPE takes" in pdata("script", "-i", file, f"--itrace={letters}", status=2).stderr


def test_spe_branch_misses_are_perfs(tmp_path):
    file = sampled_operations().write(tmp_path / "perf.data")
    arguments = ["script", "-i", file, "--itrace=b", "--ns", "-F", "time,event,addr,ip"]
    assert pdata(*arguments).stdout.split() == perf(*arguments).stdout.split() != []


def test_spe_is_cut_between_records_and_survives_damage(tmp_path):
    recording = spe_recording()
    records = [spe_record(BASE + 4 * n, 1000 + n, load=0x7F0000, latency=9) for n in range(6000)]
    records[10] = records[10][:9] + b"\xff" + records[10][9:]
    recording.switch_in(1)
    recording.trace(b"".join(records), 0, 10**6)
    file = recording.write(tmp_path / "perf.data")
    assert instructions(file) == [BASE + 4 * n for n in range(6000) if n != 10]
    assert gaps(file) == ["a packet is damaged or unknown"]
    event = pdata_json("report", file, "--sort", "tid")["events"][-1]
    assert [(row["tid"], row["samples"]) for row in event["rows"]] == [(PID, 5999)]
