"""pdata dump, on real recordings and on built ones."""

import gzip
import json
import lzma
import re
import struct
import subprocess
import tarfile
from collections import Counter

import builder
import pytest
from builder import Recording
from containers import contents, digest, features, header, raw_zstd, samples, status_of, zstd_block
from support import PDATA, manifest, need, pdata, pdata_json, pdata_json_lines, perf, run, shared


@pytest.fixture
def small():
    recording = Recording(events=("cpu-clock", "faults"))
    recording.comm(10, "ten")
    recording.comm(20, "twenty")
    recording.mmap(10, 0x1000, 0x1000, "/bin/ten")
    for n in range(1, 9):
        pid = 10 if n % 2 else 20
        recording.sample(0x1000 + n, pid, time=n * 10**9, cpu=n % 4, event=int(n > 6))
    return recording


@pytest.mark.parametrize("entry", manifest())
def test_outside_recordings_match_their_manifest(entry):
    status = status_of(entry)
    records = pdata_json_lines("dump", entry["path"], status=status)
    assert Counter(record["type"] for record in records) == entry["records"]
    assert digest(records) == entry["sample_digest"]
    assert all("undecoded" not in r for r in records if not r["type"].startswith("TYPE_"))

    stats = pdata_json("dump", "--stats", entry["path"], status=status)
    assert stats["records"] == entry["records"]
    if "events" in entry:
        assert [e["samples"] for e in stats["events"]] == [e["samples"] for e in entry["events"]]
    text = pdata("dump", entry["path"], status=status).stdout
    assert len(re.findall("^0x", text, re.M)) == len(records)


@pytest.mark.parametrize("entry", manifest("corpus"))
def test_headers_match_their_manifest(entry):
    described = header(entry["path"], status=(0, 3))
    attrs = [(e["attr"]["type"], int(e["attr"]["config"], 16)) for e in described["events"]]
    assert attrs == [(event["type"], event["config"]) for event in entry["events"]]
    known = {f["name"]: f["data"] for f in described["features"] if f["number"] < 37}
    assert not [name for name, data in known.items() if "undecoded" in data]
    assert known.get("OSRELEASE", {}).get("value") == entry["kernel"]


@pytest.mark.parametrize("order", "<>")
def test_a_pipe_on_standard_input_reads_as_its_file_does(tmp_path, order):
    recording = Recording(order)
    recording.comm(1, "one")
    recording.sample(0x1234, time=2**60 + 1)
    piped = pdata("dump", "--json", "--type=sample", "-i-", input=recording.pipe(), text=False)
    sample = json.loads(piped.stdout)
    assert (sample["event"], sample["ip"], sample["time"]) == (
        "cpu-clock",
        "0x1234",
        str(2**60 + 1),
    )
    comm = contents(recording.write(tmp_path / "file"))[0]
    assert (comm["comm"], comm["sample_id"]["pid"]) == ("one", 1)


@pytest.mark.parametrize("wrapper", ["gzip", "xz", "zstd"])
def test_wrapped_recordings_open_directly(tmp_path, small, wrapper):
    def zstd(data):
        return run(need("zstd"), input=data, text=False).stdout

    wrap = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstd}[wrapper]
    for form in small.file(), small.pipe():
        (tmp_path / "wrapped").write_bytes(wrap(form))
        assert contents(tmp_path / "wrapped") == contents(small.write(tmp_path / "plain"))


def test_other_files_are_named_for_what_they_are(tmp_path, small):
    with tarfile.open(tmp_path / "tar", "w") as tar:
        tar.add(small.write(tmp_path / "perf.data"), "perf.data")
    (tmp_path / "empty").touch()
    (tmp_path / "LFS").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\n")
    (tmp_path / "script").write_text("app 12 [001] 8.65: 1 cycles: 401000 main+0x0 (/app)\n" * 9)
    for name in "tar", "empty", "LFS", "script":
        (tmp_path / name).rename(tmp_path / "input")
        assert name in pdata("dump", "input", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("kind", [81, 83])
def test_a_record_may_be_split_between_compressed_ones_anywhere(tmp_path, small, kind):
    expected = contents(small.write(tmp_path / "plain"))
    inner = b"".join(small.records)
    pieces = [raw_zstd(inner[:1])] + [zstd_block(inner[i : i + 1]) for i in range(1, len(inner))]
    small.records = []
    for piece in pieces:
        small.record(
            kind, builder.padded(small.pack("Q", len(piece)) + piece) if kind == 83 else piece
        )
    small.features[27] = small.pack("5I", 0, 1, 1, 1, 65536)
    assert contents(small.write(tmp_path / "split")) == expected


def test_reading_goes_on_past_records_from_a_newer_writer(tmp_path):
    recording = Recording()
    recording.sample(1)
    recording.side(22, recording.pack("QQQ", 5, 1, 0x1234))
    recording.record(84, b"prog".ljust(512, b"\0") + recording.pack("Q", 0))
    recording.record(200, bytes(range(8)))
    recording.sample(2)
    recording.features[200] = b"\xab\xcd"
    _, deferred, metadata, unknown, last = contents(recording.write(tmp_path / "newer"))
    assert (deferred["cookie"], deferred["callchain"]) == ("5", ["0x1234"])
    assert metadata["prog_name"] == "prog"
    assert (unknown["type"], unknown["undecoded"]) == ("TYPE_200", "0001020304050607")
    assert last["ip"] == "0x2"
    assert features(tmp_path / "newer")["FEATURE_200"] == {"undecoded": "abcd"}


def test_every_read_format_is_followed_by_its_call_chain(tmp_path):
    recording = Recording(events=())
    for flags in range(32):
        recording.event(f"e{flags}", builder.READ | builder.CALLCHAIN, read_format=flags)
        times = [11] * (flags & 1) + [12] * (flags >> 1 & 1)
        after = [flags + 1] * (flags >> 2 & 1) + [14] * (flags >> 4)
        words = [2, *times, 100, *after, 101, *after] if flags & 8 else [100, *times, *after]
        read = recording.pack(f"{len(words)}Q", *words)
        recording.sample(1, event=flags, read=read, chain=[0xA, 0xB])
    found = samples(recording.write(tmp_path / "reads"))
    assert [sample["callchain"] for sample in found] == [["0xa", "0xb"]] * 32
    assert found[0]["read"] == {"value": 100}
    assert found[31]["read"]["values"][1] == {"value": 101, "id": "32", "lost": 14}


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--pid 10", [1, 3, 5, 7]),
        ("--comm twenty", [2, 4, 6, 8]),
        ("--cpu 0,3", [3, 4, 7, 8]),
        ("--time 2,4", [2, 3, 4]),
        ("--time 0%-50%", [1, 2, 3, 4]),
        ("--event faults --tid 20", [8]),
    ],
)
def test_selection(tmp_path, small, options, expected):
    found = samples(small.write(tmp_path / "small"), *options.split())
    assert [int(sample["ip"], 16) - 0x1000 for sample in found] == expected


def test_types_are_chosen_by_name_or_number(tmp_path, small):
    path = small.write(tmp_path / "small")
    found = pdata_json("dump", "--stats", "--type", "PERF_RECORD_COMM,10", "--pid", 10, path)
    assert found["records"] == {"COMM": 1, "MMAP2": 1}
    assert "SAMPEL" in pdata("dump", "--type", "SAMPEL", path, status=2).stderr


def test_text_from_a_recording_stays_text(tmp_path):
    recording = Recording(events=("\x1b[31m",))
    recording.comm(1, b'\x1b]0;x\x07\n\xff"')
    path = recording.write(tmp_path / "escapes")
    assert r'comm="\x1b]0;x\x07\x0a\xff\""' in pdata("dump", path).stdout
    for options in ["--json"], ["--stats"], ["--header"]:
        assert "\x1b" not in pdata("dump", *options, path, text=False).stdout.decode()


def test_registers_and_data_sources_are_named(tmp_path):
    mask = 1 << 0 | 1 << 7 | 1 << 8
    recording = Recording(sample_type=1 << 12 | 1 << 15, tail=bytes(32) + struct.pack("<Q", mask))
    load_l2_hit_snoop_none = 0x2 | (0x2 | 0x20) << 5 | 0x2 << 19
    recording.sample(1, rest=recording.pack("5Q", 2, 0xA, 0xB, 0xC, load_l2_hit_snoop_none))
    (sample,) = samples(recording.write(tmp_path / "registers"))
    named = {name.lower(): value for name, value in sample["regs_user"]["values"].items()}
    assert named == {"ax": "0xa", "sp": "0xb", "ip": "0xc"}
    assert sample["access"] == "load, level L2, hit, snoop none"


def test_branches_are_those_of_perf():
    path = shared("corpus/quipper-branch-4.14.data")
    listed = re.findall(
        r"\d+: (\w{16}) -> (\w{16}) (\d+) cycles", perf("report", "-D", "-i", path).stdout
    )
    assert len(listed) > 100
    assert sorted((int(a, 16), int(b, 16), int(cycles)) for a, b, cycles in listed) == sorted(
        (int(branch["from"], 16), int(branch["to"], 16), branch["flags_bits"].get("cycles", 0))
        for sample in samples(path)
        for branch in sample["branches"]
    )


@pytest.mark.parametrize("name", ["arm64-6.12-tracepoints", "s390x-6.1-tracepoints"])
def test_tracepoint_fields_are_those_that_the_guest_printed(name):
    printed = shared(f"guest-recordings/{name}.script-in-guest.txt").read_text()
    expected = re.findall(r"prev_pid=(\d+) .* next_comm=(.*) next_pid=(\d+)", printed)
    found = samples(shared(f"guest-recordings/{name}.data"), "--event", "sched:sched_switch")
    switches = [sample["fields"] for sample in found]
    assert expected and sorted(expected) == sorted(
        (str(each["prev_pid"]), each["next_comm"], str(each["next_pid"])) for each in switches
    )


@pytest.mark.parametrize(
    "name, field", [("inline-tracing-data", "next_comm"), ("tracepoint-dynamic-field", "name")]
)
def test_simpleperf_keeps_its_formats_among_the_records(name, field):
    found = [s for s in samples(shared(f"corpus/simpleperf-{name}.data")) if ":" in s["event"]]
    assert found and all(sample["fields"][field].isprintable() for sample in found)


def test_simpleperf_splits_large_formats():
    formats = features(shared("corpus/simpleperf-split-records.data"))["TRACING_DATA"]["formats"]
    image = shared("corpus/simpleperf-split-records.data").read_bytes()
    assert len(formats) >= image.count(b"\nprint fmt: ") > 100


def test_bpf_programs_have_the_code_that_the_guest_read():
    truth = shared("guest-recordings/x86_64-6.12-bpf-subprog.truth").read_text()
    described = features(shared("guest-recordings/x86_64-6.12-bpf-subprog.data"))
    programs = {
        program["info"]["id"]: program for program in described["BPF_PROG_INFO"]["programs"]
    }
    functions = re.findall(r"jited id=(\d+) \S+ func=(\d+) (\w+) (\d+) \S+ (\w+)", truth)
    assert functions
    for number, index, address, length, code in functions:
        function = programs[number]["functions"][int(index)]
        assert (int(function["address"], 16), function["length"]) == (int(address, 16), int(length))
        assert code in programs[number]["jited_code"]
    assert "mix" in [each.get("name") for p in programs.values() for each in p["functions"]]


def test_big_endian_btf_is_listed():
    blobs = features(shared("guest-recordings/s390x-6.1-bpf-output-perf61.data"))["BPF_BTF"][
        "blobs"
    ]
    integers = [each for blob in blobs for each in blob["types"] if each.get("name") == "int"]
    assert integers and all((each["kind"], each["size"]) == ("INT", 4) for each in integers)


def test_intel_pt_packets_are_those_of_perf():
    path = shared("corpus/quipper-intel-pt.data")
    if "libipt" in pdata("dump", "--aux", "--type=AUXTRACE", path, status=(0, 1)).stderr:
        pytest.skip("built without libipt")
    listed = re.findall(
        r"^\.  (\w{8}): (.{48}) (.*)", perf("report", "-D", "-i", path).stdout, re.M
    )
    expected = [(int(offset, 16), data.replace(" ", ""), text) for offset, data, text in listed]
    traces = pdata_json_lines("dump", "--aux", "--type", "AUXTRACE", path)
    found = [(p["offset"], p["bytes"], p["text"]) for trace in traces for p in trace["packets"]]
    assert len(found) > 10000 and sorted(found) == sorted(expected)


def test_perf_stat_files(tmp_path):
    perf("stat", "record", "-e", "task-clock", "-o", tmp_path / "stat", "true")
    records = contents(tmp_path / "stat")
    assert {"STAT_CONFIG", "STAT_ROUND", "THREAD_MAP", "CPU_MAP"} <= {r["type"] for r in records}
    assert any(record["type"] == "STAT" and record["value"] > 0 for record in records)


def peak_memory(*arguments, feed):
    """In KiB, while pdata waits for more after reading all but the last of its input."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([PDATA, *arguments], **streams) as process:
        process.stdin.writelines(feed)
        process.stdin.flush()
        with open(f"/proc/{process.pid}/status") as status:
            peak = int(re.search(r"VmHWM:\s+(\d+)", status.read())[1])
    assert process.returncode == 0
    return peak


@pytest.mark.uninstrumented
@pytest.mark.parametrize("form", ["--json", "--no-pager"])
def test_memory_does_not_grow_with_the_input(form):
    recording = Recording(sample_type=builder.CALLCHAIN)
    start = recording.pipe()
    recording.sample(1, chain=range(120))
    megabyte = recording.records[0] * 1024
    short, long = (peak_memory("dump", form, "-i-", feed=[start] + [megabyte] * n) for n in (8, 72))
    assert long < short + 4096
