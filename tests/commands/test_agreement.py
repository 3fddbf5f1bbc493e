"""pdata against perf, sample by sample, on perf's recordings of real programs.

Every difference must be of a kind that is shown, by something other than pdata, to be perf's.
"""

import ctypes
import functools
import re
import sys
from collections import Counter, namedtuple
from itertools import compress
from pathlib import Path

import pytest
from naming import record
from support import ROOT, compile_program, need, pdata, perf, run

pytestmark = pytest.mark.uninstrumented

PROGRAMS = ROOT / "tests/programs"
PYTHON = """
import json, re, zlib
rows = [{"a": i, "b": str(i) * 3} for i in range(20000)]
for _ in range(3):
    text = json.dumps(rows)
    json.loads(text), re.findall(r"[0-9]+", text), zlib.compress(text.encode())
"""
JAVASCRIPT = """
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
const rows = Array.from({length: 50000}, (_, i) => ({key: "x" + i * 7919 % 5003}));
JSON.parse(JSON.stringify(rows.sort((a, b) => a.key < b.key ? -1 : 1)));
fib(31);
"""

# The share of the samples that each kind of difference may excuse, where that is more than 2%.
MOST_EXCUSED = {("dwarf", "perf stops early"): 0.5}

Frame = namedtuple("Frame", "offset name distance path")


def rust(folder):
    flags = ["-O", "-g", "-C", "force-frame-pointers=yes"]
    run(need("rustc"), *flags, PROGRAMS / "words.rs", "-o", folder / "words")
    return [folder / "words"]


WORKLOADS = {
    "gcc": lambda folder: [
        need("gcc"),
        "-O2",
        "-S",
        PROGRAMS / "threads.cpp",
        "-o",
        folder / "a.s",
    ],
    "python": lambda folder: [sys.executable, "-c", PYTHON],
    "node": lambda folder: [need("node"), "--perf-basic-prof", "-e", JAVASCRIPT],
    "c++": lambda folder: [
        compile_program("threads.cpp", folder / "a", "-pthread", compiler="g++")
    ],
    "rust": rust,
}


@pytest.fixture(scope="module", params=WORKLOADS)
def workload(request, tmp_path_factory):
    return WORKLOADS[request.param](tmp_path_factory.mktemp("workload"))


def stacks(tool, path):
    """Each sample's frames, innermost first."""
    text = tool("script", "-i", path, "-F", "tid,ip,sym,symoff,dso", "--no-inline").stdout
    line = re.compile(r"(?m)^\t *(\w+) (.*?)(?:\+0x(\w+))? \((.*?)\)$")
    return [
        [Frame(int(at, 16), *rest) for at, *rest in line.findall(block) if at != "f" * 16]
        for block in text.strip().split("\n\n")
    ]


@functools.cache
def content(path):
    return Path(path).read_bytes()


def follows_a_call(frame):
    """DWARF frames are printed one byte before the return address. Generated code is gone."""
    if not frame.path.startswith("/") or frame.path.endswith(".map"):
        return True
    before = content(frame.path)[frame.offset - 6 : frame.offset + 1]
    return re.search(
        rb"(\xe8....|\xff[\x10-\x17\x50-\x57\x90-\x97\xd0-\xd7].{0,5})\Z", before, re.S
    )


@functools.cache
def plt_entries(path):
    """objdump's name for the entry at each file offset; None where it has only an address."""
    listing = run(
        "objdump", "-dFC", "-j", ".plt", "-j", ".plt.got", "-j", ".plt.sec", path, status=None
    )
    found = re.findall(r"(?m)^\w+ <(.*)> \(File Offset: (\w+)\):", listing.stdout)
    return {int(offset, 16): name for name, offset in found}


def is_right_plt_name(frame):
    starts = [at for at in plt_entries(frame.path) if 0 <= frame.offset + 1 - at <= 16]
    listed = [plt_entries(frame.path)[at] for at in starts]
    stem = frame.name.removesuffix("@plt").split("<")[0].split("::")[-1]
    return any("*ABS*" in name or stem in name or frame.name == "[unknown]" for name in listed)


def difference(theirs, ours):
    """None if the stacks agree, and otherwise the kind of the first difference."""
    for depth, (their, our) in enumerate(zip(theirs, ours)):
        if their.name in (our.name, "[unknown]"):
            continue
        if depth and their.offset != our.offset and all(map(follows_a_call, ours[depth:])):
            if their.offset in (frame.offset for frame in ours[depth:]):
                return "perf skips frames"
            if not follows_a_call(their):
                return "perf's frame follows no call"
            if len(theirs) < len(ours):  # A wrong turn soon ends a stack.
                return "perf goes astray"
        if depth and their.distance == "0":
            return "return address at the next function"
        if our.path.endswith(".map"):
            listed = re.findall(
                rf"(?m)^(\w+) (\w+) {re.escape(our.name)}$", Path(our.path).read_text()
            )
            if any(0 <= our.offset - int(start, 16) <= int(size, 16) for start, size in listed):
                return "overlapping map lines"
        elif our.path.startswith("/") and is_right_plt_name(our):
            return "PLT entry"
        return f"untraced: {their} is {our}"
    if len(ours) < len(theirs) and any(frame.name != "[unknown]" for frame in theirs[len(ours) :]):
        if follows_a_call(theirs[len(ours)]):
            return f"untraced: ends at {ours[-1:]}"
        return "perf's frame follows no call"
    if len(ours) > len(theirs):
        extra = ours[max(len(theirs), 1) :]
        return "perf stops early" if all(map(follows_a_call, extra)) else f"untraced: {extra}"
    return None


def fix_addresses():
    """perf keeps a process's maps through an exec, and unwinds by each library's lowest.

    Without random addresses that is the right one, since cc1plus maps more than gcc does.
    """
    no_randomize = 0x40000
    ctypes.CDLL(None).personality(no_randomize)


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_names_and_stacks_agree_with_perf(workload, method, tmp_path):
    rate = "10000" if method == "fp" else "2000"
    words = ["-F", rate, "--call-graph", method, *workload]
    path = record(tmp_path / "perf.data", *words, cwd=tmp_path, preexec_fn=fix_addresses)
    theirs, ours = stacks(perf, path), stacks(pdata, path)
    assert len(theirs) == len(ours) > 20
    leaves = Counter(difference(their[:1], our[:1]) for their, our in zip(theirs, ours))
    whole = Counter(map(difference, theirs, ours))
    for map_path in {
        frame.path for stack in ours for frame in stack if frame.path.endswith(".map")
    }:
        Path(map_path).unlink(missing_ok=True)
    print(f"{len(ours)} samples; leaves {dict(leaves)}; stacks {dict(whole)}")
    untraced = {kind: count for kind, count in whole.items() if kind and "untraced" in kind}
    assert sum(untraced.values()) <= 1 + len(ours) // 1000, untraced
    for kind, count in whole.items():
        assert not kind or count <= 3 + MOST_EXCUSED.get((method, kind), 0.02) * len(ours), kind


def folded(samples):
    """Each stack's period, as stackcollapse-perf.pl folds it: no name becomes the file's."""
    frame = re.compile(r"(?m)^\t *\w+ (.*?)(?:\+0x\w+)? \((?:.*/)?(.*?)\)$")
    periods = Counter()
    for text in samples:
        comm, _, _, period = text.split()[:4]
        names = [f"[{file}]" if name == "[unknown]" else name for name, file in frame.findall(text)]
        periods[";".join([comm, *reversed(names)])] += int(period)
    return periods


# In a DWARF stack perf shows a shared C library's debug names for its aliases, as if inlined.
@pytest.mark.parametrize("method, linking", [("fp", "-pie"), ("dwarf,1024", "-static-pie")])
@pytest.mark.parametrize("strip", [[], ["-s"]], ids=["whole", "stripped"])
def test_default_output_folds_to_the_same_stacks(tmp_path, method, linking, strip):
    """Of every sample that perf follows to the outermost frame, which is nearly all."""
    binary = compile_program("call_tree.c", tmp_path / "a", linking, *strip)
    path = record(tmp_path / "perf.data", "-F", "10000", "--call-graph", method, binary)
    theirs, ours = (
        tool("script", "-i", path).stdout.strip().split("\n\n") for tool in (perf, pdata)
    )
    assert len(theirs) == len(ours)
    ends = [text.split("\n")[-1] for text in theirs]
    outermost = Counter(ends).most_common(1)[0][0]
    # The program inlines nothing. A stray sample of its start-up may be in an alias or the PLT.
    misnamed = re.compile(r"\(inlined\)| _init\+|@plt")
    whole = [end == outermost and not misnamed.search(text) for end, text in zip(ends, theirs)]
    assert sum(whole) > 0.9 * len(whole)
    expected = folded(compress(theirs, whole))
    assert len(expected) > (5 if strip else 50)
    assert folded(compress(ours, whole)) == expected
