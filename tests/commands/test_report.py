"""report: weights, children, call graphs, sorting, merging, and what it admits to missing."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from tests.builder import CALLCHAIN, CONTEXT_KERNEL, Recording
from tests.support import ROOT, PDATA, pdata, pdata_json, perf, shared

CODE = 0xFFFFFFFFC0000000


def stacks_recording(stacks, base=CODE):
    """Takes (period, "outer;inner") pairs. The functions are named by KSYMBOL records."""
    recording = Recording(sample_type=CALLCHAIN)
    recording.comm(1, "work")
    names = sorted({name for _, stack in stacks for name in stack.split(";")})
    for n, name in enumerate(names):
        recording.ksymbol(base + 64 * n, 64, name)
    for period, stack in stacks:
        chain = [base + 64 * names.index(name) + 8 for name in reversed(stack.split(";"))]
        recording.sample(chain[0], period=period, chain=[CONTEXT_KERNEL, *chain])
    return recording


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    stacks = [(500, "main;a;leaf"), (300, "main;b;b;leaf"), (198, "main;a"), (2, "main;rare")]
    return stacks_recording(stacks).write(tmp_path_factory.mktemp("tree") / "perf.data")


def rows(*arguments):
    return pdata_json("report", *arguments)["events"][0]["rows"]


def body(text):
    return [line.rstrip() for line in text.split("\n") if line.strip() and line[0] != "#"]


def test_weight_is_period_not_count(tmp_path):
    path = stacks_recording([(1, "f")] * 10 + [(1000, "g")]).write(tmp_path / "perf.data")
    weights = [(row["symbol"], row["samples"], row["period"]) for row in rows(path)]
    assert weights == [("g", 1, 1000), ("f", 10, 10)]


def test_children_count_a_recursive_function_once(tree):
    weights = [(row["symbol"], row["period"], row["children"]["period"]) for row in rows(tree)]
    assert weights == [
        ("main", 0, 1000),
        ("leaf", 800, 800),
        ("a", 198, 698),
        ("b", 0, 300),
        ("rare", 2, 2),
    ]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--no-children",
        "-g callee",
        "-g graph,0",
        "--no-children -g caller",
        "--no-children -g graph,0.5,callee,function,period",
        "--no-children -g flat,0.1",
        "--no-children -g folded,0.1,caller,count",
        "-g none -n --show-total-period",
        "-g none --percent-limit 50",
    ],
)
def test_text_is_laid_out_as_perf_has_it(tree, options):
    arguments = "report", "--stdio", "--sort", "cpu,symbol", "-i", tree, *options.split()
    theirs = perf(*arguments, "--kallsyms", "/dev/null").stdout
    assert body(pdata(*arguments).stdout) == body(theirs.replace("  -      -", ""))  # Its IPC.


def test_fractal_shares_are_of_the_parent(tree):
    text = pdata("report", tree, "-S", "leaf", "--no-children", "-g", "fractal").stdout
    assert re.findall(r"--([\d.]+)%--(\w+)", text) == [("62.50", "a"), ("37.50", "b")]


def test_json_has_the_graph_when_asked(tree):
    assert "graph" not in rows(tree)[0]
    graph = rows(tree, "-S", "leaf", "-g", "callee,40")[0]["graph"]
    nodes = [(node.get("parent"), node["symbol"], node["period"]) for node in graph]
    assert nodes == [(None, "leaf", 800), (0, "a", 500), (1, "main", 500)]


def test_a_separator_replaces_padding_and_never_appears_in_a_cell(tmp_path):
    path = stacks_recording([(1, "map<a,b>")]).write(tmp_path / "perf.data")
    text = pdata("report", path, "-q", "-n", "-t", ",", "-s", "comm,sym", "-g", "none").stdout
    assert body(text) == ["100.00%,100.00%,1,work,[k] map<a.b>"]


def test_flags_that_perf_users_type(tree):
    plain = pdata("report", tree).stdout
    assert pdata("report", tree, "-g", "--stdio", "-v", "--demangle", "-G", "-U").stdout == plain
    for command in "report", "script":
        header = pdata(command, tree, "--header-only").stdout
        assert "cpu-clock" in header and not body(header)
        assert pdata(command, tree, "--header").stdout == header + pdata(command, tree).stdout


def test_sort_keys(tmp_path):
    recording = Recording()
    recording.comm(1, "main")
    recording.comm(1, "helper", tid=2)
    for period, (tid, cpu) in enumerate([(1, 0), (2, 0), (2, 1)], 1):
        recording.sample(0x1000, pid=1, tid=tid, cpu=cpu, period=period)
    path = recording.write(tmp_path / "perf.data")
    for key, expected in ("pid", {1: 6}), ("tid", {1: 1, 2: 5}), ("cpu", {0: 3, 1: 3}):
        assert {row[key]: row["period"] for row in rows(path, "--sort", key)} == expected
    assert "1:main" in pdata("report", path, "--sort", "pid").stdout
    assert "srcline" in pdata("report", path, "--sort", "comm,colour", status=2).stderr


def test_recordings_merge_by_symbol(tmp_path):
    first = stacks_recording([(5, "main;f"), (1, "main;g")]).write(tmp_path / "first")
    second = stacks_recording([(7, "main;g")], CODE + 0x5000).write(tmp_path / "second")
    merged = rows("--no-children", first, second)
    assert [(row["symbol"], row["period"]) for row in merged] == [("g", 8), ("f", 5)]


def test_all_that_is_missing_is_told(tmp_path):
    recording = stacks_recording([(1, ";".join(["f"] * 127)), (1, "f")])
    recording.mmap(1, 0x1000, 0x1000, "/nowhere/tool", build_id=bytes(range(20)))
    recording.sample(0x1008, chain=[0x1008])
    recording.sample(0x1008, chain=[0x1008])
    recording.side(2, recording.pack("QQ", 1, 12))
    recording.side(13, recording.pack("Q", 5))
    recording.side(5, recording.pack("QQQ", 1, 1, 1))
    path = recording.write(tmp_path / "perf.data")
    for command in ["report"], ["report", "--json"], ["script"]:
        warnings = pdata(*command, "-v", path).stderr
        for words in "lost 12", "throttled", "1 truncated stack", "50.00%  /nowhere/tool":
            assert words in warnings

    caveats = pdata_json("report", path)["caveats"]
    counted = "lost_records", "lost_samples", "throttles", "truncated_stacks"
    assert [caveats[name] for name in counted] == [12, 5, 1, 1]
    (missing,) = caveats["unresolved"]
    assert (missing["path"], missing["samples"]) == ("/nowhere/tool", 2)
    assert missing["cause"] and missing["remedy"]


def test_a_whole_recording_has_no_warnings(tree):
    assert pdata("report", tree).stderr == ""


@pytest.mark.parametrize("width", [60, 80, 132])
def test_long_names_fit_the_terminal(tmp_path, width):
    name = "std::vector<" + "std::pair<int, long>, " * 40 + ">::grow"
    stacks = [(100, ";".join([name] * depth + ["leaf"])) for depth in range(1, 12)]
    path = stacks_recording(stacks).write(tmp_path / "perf.data")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    environment = {**os.environ, "NO_COLOR": "1"}
    environment.pop("COLUMNS", None)
    with subprocess.Popen([PDATA, "report", "--no-pager", path], stdout=theirs, env=environment):
        os.close(theirs)
        text = b""
        with pytest.raises(OSError):  # A terminal whose other end has closed.
            while True:
                text += os.read(ours, 65536)
    os.close(ours)
    assert b"::grow" in text
    assert max(map(len, text.splitlines())) == width
    assert name in pdata("report", path).stdout


def test_names_cannot_drive_the_terminal(tmp_path):
    recording = stacks_recording([(1, "a\x1b[2Jb;c\nd")])
    recording.comm(1, b"\x1b]0;\xff\x07")
    path = recording.write(tmp_path / "perf.data")
    for command in ["report"], ["report", "-g", "folded"], ["script", "--show-task-events"]:
        text = pdata(*command, path).stdout
        assert "c\\x0ad" in text and text.replace("\n", "").replace("\t", "").isprintable()


@pytest.mark.parametrize(
    "name",
    [
        "arm64-6.12-bpf-trampoline",
        *(f"x86_64-6.12-bpf-{what}" for what in ("trampoline", "lifecycle", "overlap", "subprog")),
        "x86_64-6.12-kptr-restrict-2",
    ],
)
def test_guest_recordings_give_their_expected_counts(name):
    path = shared(f"guest-recordings/{name}.data")
    counts = {}
    for row in rows(path, "--file-only", "--no-children", "--sort", "symbol"):
        if (row["symbol"] or "").startswith("bpf_"):
            counts[row["symbol"]] = counts.get(row["symbol"], 0) + row["samples"]
    lines = map(str.split, path.with_suffix(".expected-counts.txt").read_text().splitlines())
    assert counts == {symbol: int(count) for count, symbol in lines}


def test_leader_sampling_reports_every_member():
    events = pdata_json("report", shared("corpus/hotspot-group-read-lost.data"))["events"]
    assert [event["samples"] for event in events] == [34, 34]


def test_a_hardware_trace_is_not_passed_over_in_silence():
    result = pdata("report", shared("corpus/quipper-intel-pt.data"))
    assert f"{12240 + 137728} bytes of hardware trace" in result.stderr


def test_perfs_ways_to_ask_for_a_dump(tree):
    assert pdata("report", tree, "--stats").stdout == pdata("dump", tree, "--stats").stdout
    assert pdata("report", tree, "-D").stdout == pdata("dump", tree).stdout != ""


def test_a_filter_that_leaves_nothing_is_reported():
    fixture = ROOT / "tests/fixtures/bpf.data"
    assert "no sample is in" in pdata("report", "-i", fixture, "-S", "no_such_function").stderr
    assert "no sample is in" not in pdata("report", "-i", fixture, "-S", "spin").stderr
