"""Every form that pdata writes opens in each perf, and pdata reads every form that each writes.

$PDATA_PERFS lists the perf programs, with colons between them. By default it is the one in $PATH.
"""

import functools
import os
import re
import struct

import pytest
from capturing import CLOCK, capture
from containers import data_extent, order_of, perf_samples, samples
from support import ROOT, compile_program, need, pdata, pdata_json, run, shared

PERFS = os.environ.get("PDATA_PERFS", "perf").split(":")
FORMAT_1 = ROOT / "tests/fixtures/format-1"
# What perf says of itself and of this host, or of any file in the other byte order.
NOT_OF_THE_LAYOUT = re.compile(
    r"systems with endianness|No kallsyms or vmlinux|not found, continuing without symbols"
    r"|Failed to open .*continuing without symbols|^$"
)
pytestmark = pytest.mark.uninstrumented


@functools.cache
def version(program):
    return re.search(r"\d+\.\d+", run(need(program), "--version").stdout)[0]


@functools.cache
def has_tracepoints(program):
    options = run(need(program), "version", "--build-options").stdout
    return not re.search(r"libtraceevent: \[ OFF", options)


def read_with(program, path, *command):
    """What a perf prints of a recording, about which it must have no complaint."""
    is_pipe = path.read_bytes()[8:16].strip(b"\0") == b"\x10"
    with path.open("rb") as stream:
        result = run(need(program), *command, "-f", "-i", "-" if is_pipe else path, stdin=stream)
    assert [line for line in result.stderr.split("\n") if not NOT_OF_THE_LAYOUT.search(line)] == []
    return result.stdout


def assert_reads_alike(program, path):
    """Each sample's thread and time in `script`, and the total period in `report`."""
    listed = read_with(program, path, "script", "--ns", "-G", "--no-inline", "-F", "tid,time")
    found = re.findall(r"(\d+) +(\d+)\.(\d+):", listed)
    theirs = sorted((int(tid), int(seconds + rest)) for tid, seconds, rest in found)
    assert theirs == sorted((each["tid"], int(each["time"])) for each in samples(path)) != []

    flat = ("report", "--no-children", "--no-inline", "-g", "none", "--sort", "comm")
    totals = re.findall(r"approx.\): (\d+)", read_with(program, path, *flat, "--stdio"))
    events = pdata_json(*flat, "--file-only", "-i", path)["events"]
    assert sum(map(int, totals)) == sum(event["period"] for event in events)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exchange")


@pytest.fixture(scope="module")
def workload(folder):
    return compile_program("busy.c", folder / "busy")


def to_stream(path, *command):
    with path.open("wb") as stream:
        run(*command, stdout=stream)
    return path


CAPTURES = {"file": "", "-z": "-z", "pipe": "-o -", "pipe -z": "-z -o -"}
REWRITES = {
    "archive": "archive",
    "archive, pipe": "archive -o -",
    "redacted": "archive --redact",
    "redacted, pipe": "archive --redact -o -",
    "merged": "archive --merge",
    "merged, pipe": "archive --time-quantum 5ms -o -",
    "repaired": "repair",
    "converted": "convert",
    "converted -z": "convert -z",
    "converted, pipe": "convert --pipe --no-compress",
    "big-endian": "convert --endian big",
}


@functools.cache
def captured(workload, form):
    path, options = workload.with_name(f"capture {form}"), CAPTURES[form].split()
    with path.open("wb") as stream:
        target = path.with_suffix(".data")
        capture(target, *CLOCK, "-g", "-F", 999, *options, workload, stdout=stream)
    return path if "pipe" in form else target


@functools.cache
def rewritten(source, form, folder):
    path = folder / f"{source.name} {form}"
    command, *options = REWRITES[form].split()
    if form == "repaired" and source.is_file():
        whole = source.read_bytes()
        source = folder / f"{source.name} unfinished"
        is_pipe = whole[8] == 16
        source.write_bytes(whole if is_pipe else whole[:72] + bytes(32) + whole[104:])
    with path.open("wb") as stream:
        target = path.with_name(path.name + ".data")
        pdata(command, source, "-o", target, *options, stdout=stream)
    return path if "-o" in options else target


def stored_sizes(path):
    """The type and size of each record that is not inside a compressed one."""
    image = path.read_bytes()
    is_pipe = image[8:16].strip(b"\0") == b"\x10"
    at, size = (16, len(image) - 16) if is_pipe else data_extent(image)
    end = at + size
    while at < end:
        kind, _, size, first = struct.unpack_from(order_of(image) + "IHHI", image + bytes(4), at)
        yield kind, size, image[at : at + size]
        at += size + (first if kind == 66 else 0)


def assert_keeps_the_rules(path):
    """What perf 6.3 and 7.2 insist on, for where only an older one is at hand."""
    for kind, size, stored in stored_sizes(path):
        assert size % 8 == 0 or kind == 81
        assert size >= 80 or kind != 65
        assert kind != 83
        if kind == 64:
            assert struct.unpack_from("=I", stored, 12)[0] == 136
        if kind == 80:
            assert struct.unpack_from("=Q", stored, 8)[0] < 32


@pytest.mark.parametrize("form", [*CAPTURES, *REWRITES])
@pytest.mark.parametrize("program", PERFS)
def test_perf_opens_what_pdata_writes(program, form, workload, folder):
    if form in CAPTURES:
        path = captured(workload, form)
    else:
        path = rewritten(captured(workload, "file"), form, folder)
    assert_keeps_the_rules(path)
    assert_reads_alike(program, path)


@pytest.mark.parametrize("program", PERFS)
def test_the_smallest_archive(program, workload, tmp_path):
    command = ("archive", captured(workload, "file"), "-o", tmp_path / "small", "--max-size")
    pdata(*command, re.search(r"--max-size (\d+K)", pdata(*command, 1, status=1).stderr)[1])
    assert_keeps_the_rules(tmp_path / "small")
    assert_reads_alike(program, tmp_path / "small")


@pytest.mark.parametrize("program", PERFS)
def test_a_pipe_for_one_release(program, workload, tmp_path):
    source = captured(workload, "file")
    pdata("convert", source, "--pipe", "--for-perf", version(program), "-o", tmp_path / "pipe")
    assert_reads_alike(program, tmp_path / "pipe")


@pytest.mark.parametrize("program", PERFS)
def test_perf_inject_saves_a_pipe(program, workload, tmp_path):
    pipe = captured(workload, "pipe")
    with pipe.open("rb") as stream:
        run(need(program), "inject", "-i", "-", "-o", tmp_path / "saved", stdin=stream)
    assert len(perf_samples(tmp_path / "saved", program)) == len(samples(pipe)) > 0
    assert len(samples(tmp_path / "saved")) == len(samples(pipe))


RECORDINGS = {
    "file": "-g",
    "pipe": "-g -o -",
    "-z": "-g -z",
    "directory": "-g --threads",
    "stacks -z": "--call-graph dwarf -z -m 1024",
}


@functools.cache
def recorded(program, form, workload):
    path = workload.with_name(f"perf {PERFS.index(program)} {form}")
    command = [need(program), "record", "-N", "--no-bpf-event", *CLOCK, "-F", 999]
    options = RECORDINGS[form].split()
    if form == "pipe":
        return to_stream(path, *command, *options, workload)
    run(*command, "-o", path, *options, workload)
    return path


@pytest.mark.parametrize("form", RECORDINGS)
@pytest.mark.parametrize("program", PERFS)
def test_pdata_reads_what_perf_writes(program, form, workload):
    path = recorded(program, form, workload)
    fields = ("script", "--ns", "--no-inline", "-G", "-F", "comm,tid,time,period,ip", "-i", path)
    assert pdata(*fields).stdout.split() == run(need(program), *fields).stdout.split() != []


@pytest.mark.parametrize("form", ["archive", "converted", "converted, pipe", "redacted"])
@pytest.mark.parametrize("recorder", PERFS)
@pytest.mark.parametrize("program", PERFS)
def test_one_perf_opens_a_rewrite_of_anothers(program, recorder, form, workload, folder):
    path = rewritten(recorded(recorder, "-z", workload), form, folder)
    assert_keeps_the_rules(path)
    assert_reads_alike(program, path)


@pytest.mark.parametrize("name", ["bpf.data", "pipe.data", "redacted.data"])
@pytest.mark.parametrize("form", ["converted", "converted, pipe"])
@pytest.mark.parametrize("program", PERFS)
def test_convert_brings_released_files_up_to_date(program, form, name, folder):
    path = rewritten(FORMAT_1 / name, form, folder)
    assert_keeps_the_rules(path)
    assert len(samples(path)) == len(samples(FORMAT_1 / name))
    if name == "bpf.data" or has_tracepoints(program):
        assert_reads_alike(program, path)


WAITS = {
    "sched": ["sched latency", "sched timehist -s"],
    "syscalls": ["trace -s"],
    "lock": ["lock contention -t"],
}


@pytest.mark.parametrize("name", WAITS)
@pytest.mark.parametrize("program", PERFS)
def test_perf_gives_the_same_waits_after_redaction(program, name, tmp_path):
    if not has_tracepoints(program):
        pytest.skip(f"{program} is built without tracepoints")
    source = tmp_path / name
    run(need("zstd"), "-d", shared(f"waits/{name}.data.zst"), "-o", source)
    path = rewritten(source, "redacted", tmp_path)
    for command in WAITS[name]:
        before, after = (run(need(program), *command.split(), "-i", p) for p in (source, path))
        # Some of these commands print their tables as errors.
        tables = [re.findall(r".*\d\.\d+ .*", r.stdout + r.stderr) for r in (before, after)]
        assert len(tables[0]) > 1 and tables[0] == tables[1]
