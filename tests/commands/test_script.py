"""script prints what perf prints."""

import re

import pytest

from tests.builder import Recording
from tests.support import compile_program, pdata, pdata_json, pdata_json_lines, perf, shared


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Recordings of one program, by name."""
    folder = tmp_path_factory.mktemp("script")
    program = compile_program("nested.c", folder / "nested")
    paths = {}
    for name, options in {
        "plain": "--sample-cpu -d --user-regs=ip,sp",
        "chains": "-g -e task-clock:u",
        "dwarf": "--call-graph dwarf,512",
    }.items():
        paths[name] = folder / name
        common = "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-c", 500000
        perf(*common, *options.split(), "-o", paths[name], program)
    return paths


@pytest.mark.parametrize(
    "name, options",
    [
        ("plain", ""),
        ("plain", "--ns -F +pid,+misc"),
        ("plain", "-F -period,-dso,-cpu"),
        ("plain", "-F pid,time,ip,sym"),
        ("plain", "-F comm,addr,uregs"),
        ("plain", "-F sw:tid,ip,dso"),
        ("plain", "-F ip,sym,srcline"),
        ("plain", "--show-task-events --show-mmap-events"),
        ("plain", "-F ip,sym,srcline --full-source-path"),
        ("plain", "--deltatime --ns"),
        ("plain", "--deltatime --show-task-events --show-mmap-events"),
        ("chains", ""),
        ("chains", "-G"),
        ("chains", "--max-stack 2"),
        ("chains", "-F comm,event"),
        ("chains", "-F comm,ip,sym"),
        ("dwarf", "--max-stack 3 --no-inline"),
        ("dwarf", "--max-stack 3"),
    ],
)
def test_every_byte_is_perfs(recorded, name, options):
    arguments = "script", "-i", recorded[name], "--dsos", "nested", *options.split()
    expected = perf(*arguments).stdout
    assert expected.count("\n") > 10
    assert pdata(*arguments).stdout == expected


@pytest.mark.parametrize(
    "name, options",
    [
        ("quipper-group-4.14", ""),
        ("quipper-hw-and-sw-3.4", ""),
        ("quipper-hybrid", ""),
        ("quipper-i686-3.4", ""),
        ("quipper-numa-3.2", ""),
        ("quipper-remmap-3.2", ""),
        ("quipper-pipe-lost-samples", "-F -event"),
        ("quipper-forkexit-3.8", "-F comm,pid,tid,time,period,event"),
        ("quipper-branch-4.14", "-F ip,brstack"),
        ("quipper-switch-namespaces", "--show-switch-events --show-namespace-events"),
        ("perfparser-probe", ""),
    ],
)
def test_recordings_from_elsewhere(name, options, tmp_path):
    arguments = "script", "-i", shared(f"corpus/{name}.data"), *options.split()
    expected = perf(*arguments, "--symfs", tmp_path, "--kallsyms", "/dev/null").stdout
    assert expected
    assert pdata(*arguments, "--file-only").stdout.split("\n") == expected.split("\n")


def test_relative_times(recorded):
    arguments = "script", "-i", recorded["plain"], "--reltime", "-F", "time"
    assert pdata(*arguments).stdout == perf(*arguments).stdout


def test_memory_fields():
    """perf pads the data source to the longest that it has printed so far."""
    arguments = "script", "-i", shared("corpus/quipper-weight-struct.data"), "-F", "-sym,-symoff"
    assert pdata(*arguments).stdout.split() == perf(*arguments).stdout.split()


def test_lbr_call_stacks():
    """Where a sample has no branches, perf prints a stray word for its user frame."""
    path = shared("corpus/perfparser-lbr-callstack.data")
    ours, theirs = (tool("script", "-F", "ip", "-i", path).stdout for tool in (pdata, perf))
    stacks = zip(pdata_json_lines("script", path), ours.split("\n\n"), theirs.split("\n\n"))
    alike = [mine == other for sample, mine, other in stacks if sample["branches"]]
    assert alike and all(alike)


@pytest.mark.parametrize("guest", ["arm64-6.12", "s390x-6.1"])
def test_tracepoints_read_as_they_did_in_the_guest(guest):
    def event_lines(text):
        return [line for line in text.split("\n") if re.match(r"\S", line)]

    path = shared(f"guest-recordings/{guest}-tracepoints.data")
    expected = event_lines(path.with_suffix(".script-in-guest.txt").read_text())
    assert expected
    assert event_lines(pdata("script", "--file-only", path).stdout) == expected


def test_json_has_a_tracepoints_fields():
    path = shared("guest-recordings/s390x-6.1-tracepoints.data")
    first = pdata_json_lines("script", "--file-only", "--event", "sched:sched_switch", path)[0]
    assert first["text"].startswith("prev_comm=work prev_pid=102 ")
    assert (first["fields"]["next_comm"], first["fields"]["next_pid"]) == ("rcu_sched", 14)


def test_json_has_inlined_calls_and_lines(recorded):
    samples = pdata_json_lines("script", "--dsos", "nested", "-F", "+srcline", recorded["dwarf"])
    stack = next(each["callchain"] for each in samples if "inlined" in each["callchain"][0])
    assert [frame["symbol"] for frame in stack[:3]] == ["inner", "outer", "main"]
    assert stack[0]["inlined"][0]["symbol"] == "spin"
    assert stack[0]["file"].endswith("nested.c")


def test_fields_that_cannot_be_printed_are_wrong_usage(tmp_path):
    path = Recording().write(tmp_path / "perf.data")
    assert "symoff" in pdata("script", "-F", "colour", path, status=2).stderr
    assert "addr" in pdata("script", "-F", "+addr", path, status=2).stderr


@pytest.mark.parametrize("options", ["--reltime --deltatime", "--json --deltatime"])
def test_times_are_counted_one_way(recorded, options):
    assert "time" in pdata("script", *options.split(), recorded["plain"], status=2).stderr


def test_deltatime_carries_on_from_batch_to_batch(tmp_path):
    recording = Recording()
    for time in range(1, 60001):
        recording.sample(0x1000, time=3000 * time)
    path = recording.write(tmp_path / "perf.data")
    times = pdata("script", "--deltatime", "--threads", 4, "-F", "time", path).stdout.split()
    assert times == ["0.000000:"] + ["0.000003:"] * 59999


def test_objects_and_functions_go_by_the_same_names_as_elsewhere(tmp_path):
    recording = Recording()
    recording.mmap(1, 0x1000, 0x1000, "/opt/app")
    recording.ksymbol(0xFFFFFFFFC0000000, 64, "bpf_prog_0123456789abcdef_count")
    recording.sample(0x1000)
    recording.sample(0xFFFFFFFFC0000000)
    path = recording.write(tmp_path / "perf.data")
    for dsos in "app", "other,/opt/app":
        (sample,) = pdata_json_lines("script", "--dsos", dsos, path)
        assert (sample["dso"], sample["path"]) == ("app", "/opt/app")
    (sample,) = pdata_json_lines("script", "-S", "count", path)
    assert sample["symbol"] == "bpf_prog_0123456789abcdef_count"
    for option in ("--dsos", "/opt/app"), ("-S", "count"):
        assert len(pdata_json("report", *option, path)["events"][0]["rows"]) == 1


def test_json_does_not_round_a_large_field(tmp_path):
    source = shared("corpus/perfparser-probe.data")
    first = pdata_json_lines("script", source)[0]
    raw = bytes.fromhex(first["raw"])
    large = raw[:8] + (2**63 + 1).to_bytes(8, "little") + raw[16:]
    (tmp_path / "perf.data").write_bytes(source.read_bytes().replace(raw, large))
    fields = pdata_json_lines("script", tmp_path / "perf.data")[0]["fields"]
    assert fields["__probe_ip"] == "0x8000000000000001"
