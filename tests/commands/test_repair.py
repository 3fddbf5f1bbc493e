"""Damage costs only what is really gone, in every reading command and after pdata repair."""

import os
import signal
import struct
import subprocess
import time

import builder
import pytest
from builder import Recording
from containers import as_perf_samples, data_extent, features, perf_samples, samples
from support import compile_program, need, pdata, pdata_json, perf, shared


def eight_samples(**options):
    recording = Recording(**options)
    recording.comm(1, "one")
    for n in range(1, 9):
        recording.sample(0x1000 + n, time=n, period=7, chain=[n] * n)
    return recording


def repair(path):
    repaired = path.with_suffix(".repaired")
    pdata("repair", path, "-o", repaired)
    assert pdata_json("verify", repaired)["status"] == "whole"
    return repaired


def addresses(path, **more):
    return [int(sample["ip"], 16) - 0x1000 for sample in samples(path, **more)]


def test_a_cut_at_any_byte_gives_the_records_before_it(tmp_path):
    recording = eight_samples(sample_type=builder.CALLCHAIN)
    recording.records = recording.records[:4]
    image, cut = recording.file(), tmp_path / "cut"
    start, size = data_extent(image)
    ends = [len(b"".join(recording.records[: n + 1])) for n in range(1, 4)]
    for length in range(size + 1):
        cut.write_bytes(image[: start + length])
        expected = [n + 1 for n, end in enumerate(ends) if end <= length]
        assert addresses(cut, status=3) == expected, length
        if length % 41 == 0 or length in ends:
            assert perf_samples(repair(cut)) == [(1, 1, 0x1000 + n) for n in expected]


def test_a_cut_among_the_features_keeps_every_record(tmp_path):
    image, cut = eight_samples().file(), tmp_path / "cut"
    for length in range(sum(data_extent(image)), len(image), 7):
        cut.write_bytes(image[:length])
        assert addresses(cut, status=3) == list(range(1, 9))
    assert features(cut, status=3)["HOSTNAME"] == {"value": "host"}


@pytest.mark.parametrize("missing", [0, 8])
def test_an_unfinished_file_invents_no_zeros(tmp_path, missing):
    image = bytearray(eight_samples().file())
    end = sum(data_extent(image))
    image[48:56] = bytes(8)
    (path := tmp_path / "unfinished").write_bytes(image[: end - missing])
    assert [sample["period"] for sample in samples(path, status=3)] == [7] * (7 if missing else 8)
    assert pdata_json("verify", path, status=3)["status"] == "unfinished"
    assert len(perf_samples(repair(path))) == (7 if missing else 8)


@pytest.mark.parametrize("filler", [0x00, 0xFF, 0x41])
def test_a_damaged_stretch_costs_only_its_own_records(tmp_path, filler):
    recording = eight_samples()
    for n in range(9, 40):
        recording.sample(0x1000 + n, time=n)
    recording.records[3:5] = [bytes([filler]) * len(record) for record in recording.records[3:5]]
    path = recording.write(tmp_path / "damaged")
    assert addresses(path, status=3) == [1, 2, *range(5, 40)]
    first_lost = data_extent(path.read_bytes())[0] + len(b"".join(recording.records[:3]))
    assert pdata_json("verify", path, status=3)["faults"][0]["offset"] == first_lost
    assert len(perf_samples(repair(path))) == 37


def test_a_sample_that_does_not_decode_is_left_out(tmp_path):
    recording = eight_samples(sample_type=builder.CALLCHAIN)
    record = recording.records[2]
    recording.records[2] = record[:56] + recording.pack("Q", 2**61) + record[64:]
    path = recording.write(tmp_path / "damaged")
    assert ["undecoded" in sample for sample in samples(path, status=3)].count(True) == 1
    assert [ip - 0x1000 for _, _, ip in perf_samples(repair(path))] == [1, *range(3, 9)]


def test_a_feature_table_among_the_records_is_diagnosed(tmp_path):
    image = bytearray(eight_samples().file())
    struct.pack_into("<Q", image, 48, data_extent(image)[1] - 2 * 56)
    (path := tmp_path / "table").write_bytes(image)
    assert addresses(path, status=3)[:6] == [1, 2, 3, 4, 5, 6]
    assert "feature" in pdata("verify", path, status=3).stdout


def test_a_bad_feature_spares_the_others(tmp_path):
    recording = eight_samples()
    recording.features[4] = recording.pack("I", 2**31) + b"6.1"
    path = recording.write(tmp_path / "feature")
    assert "OSRELEASE" in pdata_json("verify", path, status=3)["faults"][0]["message"]
    repaired = repair(path)
    assert "OSRELEASE" not in features(repaired)
    assert "# arch : x86_64" in perf("report", "--header-only", "-i", repaired).stdout


def test_lost_tracepoint_formats_get_marked_stand_ins(tmp_path):
    source = shared("guest-recordings/arm64-6.12-tracepoints.data")
    image = source.read_bytes()
    (path := tmp_path / "cut").write_bytes(image[: sum(data_extent(image))])
    repaired = repair(path)
    assert perf_samples(repaired) == perf_samples(source)
    assert "stand-in" in perf("script", "-i", repaired).stdout
    assert [s.get("raw") for s in samples(repaired)] == [s.get("raw") for s in samples(source)]


@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_perf_opens_the_archive_of_a_file_that_lost_its_tracepoint_formats(tmp_path, options):
    source = shared("guest-recordings/arm64-6.12-tracepoints.data")
    image = source.read_bytes()
    (path := tmp_path / "cut").write_bytes(image[: sum(data_extent(image))])
    pdata("archive", path, "-o", tmp_path / "archived", *options, status=3)
    assert len(perf_samples(tmp_path / "archived")) == len(perf_samples(source)) > 0
    assert "| File | damaged |" in pdata("verify", "--summary", path, status=3).stdout


@pytest.mark.parametrize("compression", [[], ["-z"]])
def test_a_killed_perf_record(tmp_path, compression):
    workload, path = compile_program("busy.c", tmp_path / "busy"), tmp_path / "killed"
    command = [need("perf"), "record", "-e", "cpu-clock:u", "-F", "10000", "-m", "4", "-g"]
    command += [*compression, "-o", path, "sh", "-c", f"while {workload}; do :; done"]
    with subprocess.Popen(command, start_new_session=True) as recorder:
        while recorder.poll() is None and not (path.exists() and path.stat().st_size > 16384):
            time.sleep(0.02)
        os.killpg(recorder.pid, signal.SIGKILL)
    salvaged = as_perf_samples(samples(path, status=3))
    assert len(salvaged) > 50 and perf_samples(path) == []
    repaired = repair(path)
    assert perf_samples(repaired) == salvaged
    assert ("COMPRESSED" in features(repaired)) == bool(compression)
    assert "spin" in perf("script", "-i", repaired).stdout


def test_a_damaged_size_swallows_no_other_record(tmp_path):
    recording = eight_samples()
    recording.records[2] = recording.pack("IHH", 9, 2, 4 * 56 + 20) + recording.records[2][8:]
    assert addresses(recording.write(tmp_path / "size"), status=3) == [1, *range(3, 9)]


def test_a_cut_file_from_a_newer_perf_opens_in_an_older(tmp_path):
    image = eight_samples(size=136).file()
    (path := tmp_path / "cut").write_bytes(image[: sum(data_extent(image)) - 1])
    assert len(perf_samples(repair(path))) == 7
