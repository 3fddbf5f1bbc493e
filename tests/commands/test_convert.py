"""pdata convert keeps what it is given, and perf reads what it writes."""

import struct

import builder
import pytest
from builder import Recording
from containers import (
    FRAMING,
    as_perf_samples,
    contents,
    digest,
    features,
    header,
    perf_samples,
    samples,
    status_of,
    stored_features,
    stored_records,
)
from support import compile_program, manifest, pdata, pdata_json, pdata_json_lines, perf, shared

# The writer makes these anew, since they describe the container.
REMADE = {"AUXTRACE", "COMPRESSED"}
ZEROS = (0, "0", "0x0", {})


def convert(source, target, *options, status=0):
    pdata("convert", source, "-o", target, *options, status=status)
    return target


def description(path, **more):
    described = header(path, **more)
    kept = {f["name"]: f["data"] for f in described["features"] if f["name"] not in REMADE}
    for entry in kept.get("BUILD_ID", {}).get("objects", []):
        del entry["record_type"], entry["size"]  # In a pipe it has a type, and whole words.
    for event in described["events"]:
        # An attr is as long as perf wants it in that form, and zero past what it had.
        event["attr"] = {k: v for k, v in event["attr"].items() if k != "size" and v not in ZEROS}
    return described["events"], kept


@pytest.mark.parametrize("entry", manifest())
def test_no_options_change_nothing(tmp_path, entry):
    source, status = entry["path"], status_of(entry)
    copy = convert(source, tmp_path / "copy", status=status)
    assert description(copy) == description(source, status=status)
    is_pipe = header(source, status=status)["container"]["form"] == "pipe"
    # What some perf cannot read is compressed anew, or padded.
    sizes = [r["record_size"] for r in pdata_json_lines("dump", source, status=status)]
    is_odd = any(size % 8 for size in sizes)
    if is_pipe or is_odd or "COMPRESSED2" in entry["records"]:
        assert contents(copy) == contents(source, status=status)
        return
    assert pdata_json("dump", "--stats", copy)["records"] == entry["records"]
    assert stored_records(copy) == stored_records(source)
    before, after = source.read_bytes(), copy.read_bytes()
    kept = stored_features(after)
    assert all(kept[bit] == data for bit, data in stored_features(before).items() if bit != 18)


@pytest.mark.parametrize("entry", manifest())
def test_a_trip_through_every_form_and_back(tmp_path, entry):
    start = convert(entry["path"], tmp_path / "start", "--no-compress", status=status_of(entry))
    own = header(start)["container"]["byte_order"]
    other = "big" if own == "little" else "little"
    swapped = convert(start, tmp_path / "swapped", "--endian", other)
    assert header(swapped)["container"]["byte_order"] == other
    assert digest(samples(swapped)) == entry["sample_digest"]

    piped = convert(swapped, tmp_path / "piped", "--pipe", "-z")
    back = convert(piped, tmp_path / "back", "--endian", own, "--no-compress")
    assert stored_records(back) == stored_records(start) or contents(back) == contents(start)
    events, kept = description(back)
    assert events == description(start)[0]
    assert description(start)[1].items() <= kept.items()


@pytest.mark.uninstrumented
@pytest.mark.parametrize("entry", manifest())
def test_debians_perf_reads_everything_made_for_it(tmp_path, entry):
    older = convert(entry["path"], tmp_path / "older", "--for-perf", "6.1", status=status_of(entry))
    found = samples(older)
    assert digest(found) == entry["sample_digest"]
    assert perf_samples(older) == as_perf_samples(found)


def test_the_other_byte_order_is_what_such_a_host_would_write(tmp_path):
    paths = {}
    for order, name in ("<", "little"), (">", "big"):
        recording = Recording(order, sample_type=builder.CALLCHAIN)
        recording.comm(1, "one")
        recording.mmap(1, 0x1000, 0x2000, "/bin/one", build_id=bytes(range(20)))
        recording.ksymbol(0xFFFF0000, 64, "bpf_prog_x")
        recording.build_id("/bin/one", bytes(range(20)))
        recording.sample(0x1234, chain=[1, 2, 3])
        paths[name] = recording.write(tmp_path / name)
    swapped = convert(paths["little"], tmp_path / "swapped", "--endian", "big")
    assert swapped.read_bytes() == convert(paths["big"], tmp_path / "same").read_bytes()
    assert perf_samples(swapped) == [(1, 1, 0x1234)]


@pytest.mark.parametrize(
    "name, order", [("x86_64-6.12-bpf-subprog", "big"), ("s390x-6.1-bpf-output-perf61", "little")]
)
def test_bpf_sections_mean_the_same_in_the_other_order(tmp_path, name, order):
    source = shared(f"guest-recordings/{name}.data")
    swapped = convert(source, tmp_path / "swapped", "--endian", order)
    assert features(swapped) == features(source)
    magic = stored_features(swapped.read_bytes())[26][12:14]
    assert int.from_bytes(magic, order) == 0xEB9F


def test_perf_prints_tracepoints_from_the_other_order(tmp_path):
    source = shared("guest-recordings/s390x-6.1-tracepoints.data")
    result = pdata("convert", source, "-o", tmp_path / "little", "--endian", "little")
    assert "raw data" not in result.stderr
    before, after = (
        perf("script", "-F", "trace:tid,time,trace", "-i", p) for p in (source, tmp_path / "little")
    )
    assert "work" in before.stdout and before.stdout == after.stdout


def test_opaque_data_is_owned_up_to(tmp_path):
    recording = Recording(sample_type=builder.RAW)
    recording.sample(1, raw=b"12345678")
    recording.record(200, b"12345678")
    recording.features[200] = b"12345678"
    source = recording.write(tmp_path / "source")
    warnings = pdata("convert", source, "-o", tmp_path / "big", "--endian", "big").stderr
    assert all(words in warnings for words in ("raw data of cpu-clock", "type 200", "feature 200"))


def test_the_newest_fields_of_a_bpf_program_are_owned_up_to(tmp_path):
    recording = Recording()
    info = bytes(504) + recording.pack("Q", 1)
    recording.features[25] = recording.pack("IIIQ", 1, len(info), 0, 0) + info
    result = pdata(
        "convert", recording.write(tmp_path / "in"), "-o", tmp_path / "out", "--endian=big"
    )
    assert "left in the old byte order: what is unknown of feature 25" in result.stderr


def test_what_an_older_perf_cannot_read_is_listed_or_folded_in(tmp_path):
    recording = Recording(events=())
    tail = bytes(24) + struct.pack("<Q", 1 << 3 | 1 << 19) + bytes(48) + struct.pack("<Q", 5)
    recording.event("new", builder.CALLCHAIN | 1 << 11, tail=tail, size=144)
    name, attr, sample_type = recording.events[0]
    deferring = attr[:40] + struct.pack("<Q", 1 << 18 | 1 << 38) + attr[48:]
    recording.events[0] = (name, deferring, sample_type)
    kernel = [builder.CONTEXT_KERNEL, 2**64 - 2**20]
    branch_and_counter = recording.pack("5Q", 1, 0xA, 0xB, 0, 3)
    recording.sample(kernel[1], chain=[*kernel, 2**64 - 640, 77], rest=branch_and_counter)
    recording.side(22, recording.pack("4Q", 77, 2, 0x1001, 0x1002))
    recording.record(84, bytes(520))
    recording.features[34] = recording.pack("I", 64)

    older = tmp_path / "older"
    result = pdata("convert", recording.write(tmp_path / "new"), "-o", older, "--for-perf", "6.1")
    for dropped in "config3", "branch_sample_type", "BPF_METADATA", "CLN_SIZE":
        assert dropped in result.stderr
    (sample,) = contents(older)
    assert [int(ip, 16) for ip in sample["callchain"]] == [
        *kernel,
        builder.CONTEXT_USER,
        0x1001,
        0x1002,
    ]
    listed = perf("report", "-D", "-i", older).stdout
    assert "0000000000001002" in listed and "000000000000000a -> 000000000000000b" in listed


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return compile_program("busy.c", tmp_path_factory.mktemp("convert") / "busy")


def script(path, *options):
    return perf("script", "-F", "comm,tid,time,ip,sym,dso", "--ns", *options, "-i", path).stdout


@pytest.mark.parametrize("options", ["", "--pipe", "-z", "--pipe -z", "--endian big"])
def test_perf_reads_each_form_alike(tmp_path, workload, options):
    source = tmp_path / "source"
    perf("record", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 5000, "-g", "-o", source, workload)
    assert "spin" in script(source)
    assert script(convert(source, tmp_path / "copy", *options.split())) == script(source)


def test_a_cut_keeps_the_names_of_its_samples(tmp_path, workload):
    source = tmp_path / "source"
    perf("record", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 5000, "-o", source, workload)
    times = sorted(int(sample["time"]) for sample in samples(source))
    first, last = times[len(times) // 2], times[-5]
    span = ",".join(f"{time // 10**9}.{time % 10**9:09}" for time in (first, last))
    cut = convert(source, tmp_path / "cut", "--time", span)
    assert "spin" in script(cut) and script(cut) == script(source, "--time", span)
    assert features(cut)["SAMPLE_TIME"] == {"first": str(first), "last": str(last)}


@pytest.mark.parametrize("compression", [[], ["-z"]])
def test_a_directory_becomes_one_file(tmp_path, workload, compression):
    source = tmp_path / "source"
    perf(
        "record",
        "--no-bpf-event",
        "--threads",
        *compression,
        "-e",
        "cpu-clock:u",
        "-o",
        source,
        workload,
    )
    assert header(source)["container"]["form"] == "directory"
    assert as_perf_samples(samples(source)) == perf_samples(source) != []
    assert script(convert(source, tmp_path / "file")) == script(source)


@pytest.mark.parametrize("claimed, used", [(5, 5), (22, 9), (-1, 1)])
def test_a_file_cannot_choose_a_costly_level(tmp_path, claimed, used):
    recording = Recording()
    recording.sample(0x1234)
    recording.features[27] = struct.pack("<5i", 0, 1, claimed, 1, 1 << 20)
    copy = convert(recording.write(tmp_path / "a"), tmp_path / "b", "--pid", 1)
    assert f"level = {used}," in perf("report", "--header-only", "-i", copy).stdout


def test_standard_streams_carry_a_pipe(tmp_path):
    recording = Recording()
    recording.sample(0x1234)
    piped = pdata("convert", "-i", "-", "-o", "-", input=recording.file(), text=False).stdout
    assert piped.startswith(b"PERFILE2\x10\0")
    pdata("convert", "-i", "-", "-o", tmp_path / "file", input=piped, text=False)
    assert perf_samples(tmp_path / "file") == [(1, 1, 0x1234)]
    assert not FRAMING & pdata_json("dump", "--stats", tmp_path / "file")["records"].keys()


@pytest.mark.parametrize(
    "options", ["", "-o in", "-o x -z --no-compress", "-o x --for-perf six", "-o x -z99"]
)
def test_wrong_usage_changes_nothing(tmp_path, options):
    image = Recording().write(tmp_path / "in").read_bytes()
    pdata("convert", "in", *options.split(), cwd=tmp_path, status=2)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [image]


def test_samples_newer_than_pdata_are_kept_as_they_are(tmp_path):
    recording = Recording(sample_type=1 << 30)
    recording.sample(1, rest=b"new bits")
    copy = convert(recording.write(tmp_path / "new"), tmp_path / "copy")
    assert stored_records(copy) == recording.records[0]
    assert samples(copy)[0]["undecoded"].endswith(b"new bits".hex())


@pytest.mark.parametrize(
    "options, kept", [("--comm two", [2, 4]), ("--time 0%-50%", [1, 2]), ("--event faults", [4])]
)
def test_cuts_by_name_share_and_event(tmp_path, options, kept):
    recording = Recording(events=("cpu-clock", "faults"))
    recording.comm(1, "one")
    recording.comm(2, "two")
    for n in range(1, 5):
        recording.sample(n, pid=2 - n % 2, time=n * 10**9, event=n // 4)
    cut = convert(recording.write(tmp_path / "all"), tmp_path / "cut", *options.split())
    assert sorted(ip for _, _, ip in perf_samples(cut)) == kept
    assert pdata_json("dump", "--stats", cut)["records"]["COMM"] == 2


def test_perf_reads_a_pipe_whose_topology_has_no_dies(tmp_path):
    recording = Recording()
    siblings = recording.pack("I", 1) + recording.string("0-1")
    threads = recording.pack("I", 2) + recording.string("0") + recording.string("1")
    recording.features[13] = siblings + threads + recording.pack("4I", 0, 0, 1, 0)
    assert len(recording.features[13]) % 8
    recording.sample(0x1234)
    piped = convert(recording.write(tmp_path / "file"), tmp_path / "pipe", "--pipe")
    assert perf_samples(piped) == [(1, 1, 0x1234)]


@pytest.mark.parametrize(
    "name, options",
    [
        ("corpus/hiperf-armv7", "-z"),
        ("corpus/hiperf-armv7", "--pipe"),
        ("guest-recordings/s390x-6.1-bpf-output-bare", "-z"),
    ],
)
def test_a_new_form_does_not_shut_perf_out(tmp_path, name, options):
    source = shared(f"{name}.data")
    assert perf_samples(convert(source, tmp_path / "new", options)) == perf_samples(source) != []


def test_a_pipe_has_no_index_of_traces_for_perf_to_trip_over(tmp_path):
    recording = Recording()
    recording.features[18] = recording.pack("3Q", 1, 0x100, 48)
    recording.sample(0x1234)
    piped = convert(recording.write(tmp_path / "file"), tmp_path / "pipe", "--pipe")
    assert perf_samples(piped) == [(1, 1, 0x1234)]
