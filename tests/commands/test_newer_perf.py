"""What perf has written since 6.16, built by hand so that no such perf is needed."""

import random
import struct

import pytest
from builder import CONTEXT_USER, KERNEL, RAW, Recording
from containers import perf_samples, raw_zstd, samples, zstd_block
from support import pdata, pdata_json, pdata_json_lines, perf

COMPRESSED2, LONGEST_RECORD = 83, 65535


def off_cpu(order="<", length=None):
    """Thread 100 slept for 0.75 s, and the sample was taken as thread 200 gave way to it."""
    recording = Recording(order, events=("offcpu-time",), sample_type=RAW, config=10)
    recording.comm(100, "sleeper")
    recording.comm(200, "previous")
    recording.mmap(100, 0x400000, 0x10000, "/bin/sleeper")
    payload = recording.pack("ii6Q", 100, 100, 750000000, 3, CONTEXT_USER, 0x401000, 0x402000, 1)
    recording.sample(2**64 - 2**30, pid=200, time=10**9, raw=payload[:length], mode=KERNEL)
    return recording


def story(path, *options):
    return [
        (each["comm"], each["tid"], each["period"], each["path"], len(each["callchain"]))
        for each in pdata_json_lines("script", "-i", path, *options)
    ]


@pytest.mark.parametrize("order", "<>")
def test_an_off_cpu_sample_is_that_of_its_payload(tmp_path, order):
    path = off_cpu(order).write(tmp_path / "perf.data")
    expected = [("sleeper", 100, 750000000, "/bin/sleeper", 2)]
    assert story(path) == story(path, "--tid", 100) == expected
    assert story(path, "--tid", 200) == []
    assert samples(path)[0]["tid"] == 200
    pdata("convert", path, "--endian", "big" if order == "<" else "little", "-o", tmp_path / "o")
    assert story(tmp_path / "o") == expected


@pytest.mark.parametrize("option", ["--redact", "--unwind"])
def test_an_off_cpu_sample_becomes_one_that_any_perf_reads(tmp_path, option):
    pdata("archive", off_cpu().write(tmp_path / "perf.data"), option, "-o", tmp_path / "out")
    listed = perf("script", "-F", "comm,tid,period,ip,dso", "-i", tmp_path / "out").stdout
    assert listed.split()[:3] == ["sleeper", "100", "750000000"]
    assert listed.count("(/bin/sleeper)") == 2


def test_a_cut_off_cpu_payload_is_damage(tmp_path):
    result = pdata("script", "-i", off_cpu(length=30).write(tmp_path / "perf.data"), status=3)
    assert result.stdout == "" and "off-CPU sample is cut short" in result.stderr


def slipped_flush(data):
    """One flush of perf 6.16: only its first record gets a data size, which is that of them all."""
    room = LONGEST_RECORD - 16
    pieces = [data[at : at + room] for at in range(0, len(data), room)]
    total = len(data) + 16 * len(pieces)
    padded = total + -total % 8
    out = struct.pack("<IHHQ", COMPRESSED2, 0, padded % 65536, total - 16) + pieces[0]
    for piece in pieces[1:]:
        out += struct.pack("<IHHQ", COMPRESSED2, 0, 16 + len(piece), 5) + piece
    return out + bytes(padded - total if padded <= LONGEST_RECORD else 0)


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("size", [65512, 65513, 65519, 65520, 70001, 131038, 200000])
def test_a_size_that_wrapped_around_costs_no_sample(tmp_path, size, form):
    recording = Recording()
    ips = random.Random(1).sample(range(1, 2**40), 5000)
    for time, ip in enumerate(ips, 1):
        recording.sample(ip, time=time)
    plain = b"".join(recording.records)
    stream = raw_zstd(b"")
    stream += b"".join(zstd_block(plain[at : at + 4096]) for at in range(0, len(plain), 4096))
    cuts = [0, 1000, 1000 + size, len(stream)]
    recording.records = [slipped_flush(stream[a:b]) for a, b in zip(cuts, cuts[1:])]
    recording.features[27] = struct.pack("<5i", 0, 1, 1, 1, 1 << 20)
    path = tmp_path / "perf.data"
    path.write_bytes(getattr(recording, form)())

    assert pdata_json("report", "-i", path)["events"][0]["samples"] == len(ips)
    pdata("convert", path, "-o", tmp_path / "converted")
    assert [ip for _, _, ip in perf_samples(tmp_path / "converted")] == sorted(ips)


def with_btf(path, *words):
    recording = Recording()
    types = struct.pack(f"<{len(words)}I", *words)
    btf = struct.pack("<HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), 3) + types + b"\0e\0"
    recording.features[26] = struct.pack("<3I", 1, 1, len(btf)) + btf
    return recording.write(path)


def test_btf_has_24_bits_for_a_count_and_7_for_a_kind(tmp_path):
    enum, count = 6, 70000
    pdata("verify", with_btf(tmp_path / "many", 1, enum << 24 | count, 4, *[1, 7] * count))
    unknown = pdata("verify", with_btf(tmp_path / "new", 1, (32 + enum) << 24, 4), status=3)
    assert "38" in unknown.stdout.partition("Faults")[2]


def test_a_record_that_older_perfs_stop_at_is_pointed_out(tmp_path):
    recording = Recording()
    recording.record(84, bytes(520))
    result = pdata("convert", recording.write(tmp_path / "new"), "-o", tmp_path / "out")
    assert "BPF_METADATA" in result.stderr and "--for-perf" in result.stderr
