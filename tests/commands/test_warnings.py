"""Warnings are short, and each remedy fits its cause."""

import os

import pytest
from builder import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, Recording
from naming import BASE, complaints
from support import pdata, pdata_json

FRAME_POINTERS = "-fno-omit-frame-pointer"
KERNEL_TEXT = 0xFFFFFFFF81000000


def missing_objects(count):
    """A sample in each of so many missing files, and a caller outside them all."""
    recording = Recording(sample_type=CALLCHAIN)
    for n in range(count):
        start = BASE + n * 0x1000
        recording.mmap(1, start, 0x1000, f"/gone/{n}.so", build_id=(n + 1).to_bytes(20, "big"))
        recording.sample(start, chain=[CONTEXT_USER, start, 0x10])
    return recording


@pytest.mark.parametrize("command", [["report"], ["script"], ["export", "--format=folded", "-o-"]])
def test_one_line_has_the_total_and_the_top_cause(tmp_path, command):
    path = missing_objects(3).write(tmp_path / "a.data")
    (line,) = pdata(*command, "-i", path).stderr.splitlines()
    assert "3 samples (100.00%) and 3 callers" in line
    assert "no file with build id" in line and "--symfs" in line and FRAME_POINTERS not in line
    assert pdata(*command, "-q", "-i", path).stderr == ""
    told = pdata(*command, "-v", "-i", path).stderr
    assert all(words in told for words in ("/0.so", "/1.so", "/2.so", FRAME_POINTERS))


def test_verify_tells_it_all(tmp_path):
    path = missing_objects(3).write(tmp_path / "a.data")
    assert FRAME_POINTERS in pdata("verify", path).stdout
    assert len(pdata_json("verify", path)["caveats"]["unresolved"]) == 4


def test_quiet_still_tells_errors(tmp_path):
    assert "absent" in pdata("report", "-q", tmp_path / "absent", status=1).stderr


def test_the_cause_survives_twenty_thousand_objects(tmp_path):
    path = missing_objects(20_000).write(tmp_path / "a.data")
    (line,) = pdata("report", "-g", "none", path).stderr.splitlines()
    assert "20000 objects" in line and "no file with build id" in line


def stray_sample(recording):
    recording.sample(0x10, chain=[CONTEXT_USER, 0x10])


def stray_kernel_caller(recording):
    recording.mmap(-1, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text")
    recording.sample(KERNEL_TEXT, chain=[CONTEXT_KERNEL, KERNEL_TEXT, KERNEL_TEXT + 0x9000])


def sample_in_data(recording):
    recording.mmap(1, BASE, 0x1000, "[heap]", prot=3)
    recording.sample(BASE, chain=[CONTEXT_USER, BASE])


def nested_forks(recording):
    recording.mmap(1, BASE, 0x1000, "/gone/app")
    for pid in range(2, 300):
        recording.fork(pid, pid - 1, time=pid)
        recording.mmap(pid, 0x1000, 0x1000, "/gone/other", time=pid)
    recording.sample(BASE, pid=299, time=300, chain=[CONTEXT_USER, BASE, BASE + 8])


@pytest.mark.parametrize(
    "fill, cause",
    [
        (stray_sample, "nothing was mapped"),
        (stray_kernel_caller, "no kernel code"),
        (sample_in_data, "no known code"),
        (nested_forks, "256 nested forks"),
    ],
)
def test_frame_pointers_are_no_remedy_for(tmp_path, fill, cause):
    recording = Recording(sample_type=CALLCHAIN)
    fill(recording)
    said = complaints(recording, tmp_path, "-v")
    assert cause in said and "frame" not in said.replace(str(tmp_path), "")


def test_a_file_of_another_kind_is_not_called_damaged(tmp_path):
    (tmp_path / "Library.dll").write_bytes(b"MZ" + bytes(200))
    (tmp_path / "symbols").write_text(f"{KERNEL_TEXT:x} T _text\n")
    recording = Recording()
    recording.mmap(1, BASE, 0x1000, tmp_path / "Library.dll")
    recording.mmap(-1, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", offset=KERNEL_TEXT)
    recording.sample(BASE)
    recording.sample(KERNEL_TEXT)
    said = complaints(recording, tmp_path, "-v", "-k", tmp_path / "symbols")
    assert "perf-PID.map" in said and "to --kallsyms" in said and "good copy" not in said


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_not_met_with_a_flag_that_the_command_lacks(tmp_path):
    with open("/dev/full", "w") as full:
        path = missing_objects(1).write(tmp_path / "a.data")
        said = pdata("script", path, stdout=full, status=1).stderr
    assert "Free some space" in said and "-o" not in said


@pytest.mark.parametrize(
    "event, cause",
    [
        (["cpu-clock:u", "-F", "1"], "less than one period"),
        (["faults:u", "-c", "999999"], "999999"),
    ],
)
def test_a_capture_without_samples_says_why(tmp_path, event, cause):
    said = pdata("capture", "-e", *event, "-o", tmp_path / "a.data", "true").stderr
    assert "wrote 0 samples" in said and cause in said
