"""export's formats for compilers, against the true path of a program and the compilers' tools."""

import copy
import re
import shutil
from collections import Counter

import pytest
from builder import Recording
from stepping import (
    BRANCH_ANY_CALL,
    HARDWARE,
    Steps,
    add_stack,
    branch_recording,
    outside_binary,
    stepped_recording,
)
from support import compile_program, need, pdata, perf, run, shared

CLANG = ["-O2", "-fdebug-info-for-profiling", "-gdwarf-4", "-Wl,-q"]
BUILDS = {
    "clang": ("clang", CLANG),
    "clang-fixed": ("clang", [*CLANG, "-no-pie"]),
    "gcc": ("gcc", ["-O2", "-no-pie", "-Wl,-q"]),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The steps and the recording of each build of branchy.c, made when first asked for."""
    made = {}

    def get(name):
        if name not in made:
            compiler, flags = BUILDS[name]
            folder = tmp_path_factory.mktemp(name)
            steps = Steps(
                compile_program("branchy.c", folder / "branchy", *flags, compiler=compiler)
            )
            made[name] = steps, stepped_recording(steps).write(folder / "perf.data")
        return made[name]

    return get


def export(kind, *arguments, **options):
    return pdata("export", "--format", kind, *arguments, **options)


def bolt_tool(name):
    """BOLT's programs look at the name that they were called by."""
    return shutil.which(name, path="/usr/lib/llvm-19/bin") or need(name)


def autofdo_lists(text):
    lines, lists = iter(text.splitlines()), []
    for length in lines:
        entries = [re.split("->|-|:", next(lines)) for _ in range(int(length))]
        lists.append({tuple(int(n, 16) for n in each[:-1]): int(each[-1]) for each in entries})
    return lists


def edges(text):
    """fdata's counts, less the source files of local functions and the addresses outside."""
    taken, missed = Counter(), Counter()
    for line in re.sub(r"(?<=\[unknown\] )\w+|/[^/ ]+(?=/)", "", text).splitlines():
        ends, mispredicted, count = line.rsplit(" ", 2)
        taken[ends] += int(count)
        missed[ends] += int(mispredicted)
    return {ends: (missed[ends], taken[ends]) for ends in taken}


def moved(steps, path, distance=0):
    """The same steps, of a copy of the program and at other addresses."""
    other = copy.copy(steps)
    other.addresses = [ip + distance for ip in steps.addresses]
    other.maps = [
        each._replace(
            start=each.start + distance, path=each.path.replace(str(steps.program), str(path))
        )
        for each in steps.maps
    ]
    return other


def test_autofdo_has_the_ranges_and_branches_of_the_true_path(built):
    steps, data = built("clang")
    own = next(each for each in steps.maps if each.path == str(steps.program))

    def offsets(pairs):
        inside = [pair for pair in pairs if all(0 <= ip - own.start < own.size for ip in pair)]
        return Counter(tuple(ip - own.start + own.offset for ip in pair) for pair in inside)

    taken = steps.branches()
    twice = taken[31:-1:31]  # The stacks overlap in these.
    result = export("autofdo", data)
    ranges, samples, branches = autofdo_lists(result.stdout)
    assert ranges == offsets((a.target, b.source) for a, b in zip(taken, taken[1:]))
    assert samples == offsets((each.target,) for each in twice + taken[-1:])
    assert branches == offsets(each[:2] for each in taken + twice)
    assert len(ranges) > 10 and "warning" not in result.stderr
    assert f"the profile of {steps.program}" in result.stderr


def test_create_gcov_reads_autofdo(built, tmp_path):
    steps, data = built("clang-fixed")
    export("autofdo", data, "-o", tmp_path / "text")
    binary = ("--binary", steps.program)
    run(need("create_gcov"), *binary, "--profiler=text", "--profile=text", "--gcov=g", cwd=tmp_path)
    dumped = run(need("dump_gcov"), tmp_path / "g").stdout
    calls = sum(int(n) for n in re.findall(r"rare:(\d+)", dumped))
    assert "work total:" in dumped and 20 <= calls <= 22


@pytest.mark.parametrize("name", BUILDS)
def test_llvm_sample_is_what_llvm_profgen_writes(built, name, tmp_path):
    steps, data = built(name)
    script = perf("script", "-i", data, "-F", "ip,brstack", "--show-mmap-events").stdout
    (tmp_path / "script").write_text(script)
    words = ["--perfscript=script", f"--binary={steps.program}", "--format=text", "--output=theirs"]
    run(need("llvm-profgen-19"), *words, cwd=tmp_path)
    ours = export("llvm-sample", data).stdout
    assert ours == (tmp_path / "theirs").read_text()
    assert re.search(r"^ [\d.]+: step:\d+\n(  .*\n)*  [\d.]+: check:", ours, re.M)


def test_clang_weighs_branches_by_our_profile(built, tmp_path):
    _, data = built("clang")
    export("llvm-sample", data, "-o", tmp_path / "profile")
    flags = [*CLANG[:2], f"-fprofile-sample-use={tmp_path}/profile", "-Werror", "-S", "-emit-llvm"]
    code = compile_program("branchy.c", tmp_path / "code", *flags, compiler="clang").read_text()
    weights = re.findall(r'"branch_weights", i32 (\d+), i32 (\d+)', code)
    assert any(7 < int(rest) / int(tenth) < 11 for tenth, rest in weights), weights


@pytest.mark.parametrize("name", BUILDS)
def test_bolt_is_what_perf2bolt_writes(built, name, tmp_path):
    steps, data = built(name)
    need("perf")
    run(bolt_tool("perf2bolt"), steps.program, "-p", data, "-o", tmp_path / "theirs")
    ours = export("bolt", data).stdout
    assert edges(ours) == edges((tmp_path / "theirs").read_text())
    assert "rare/1 0" in ours and "printf@PLT" in ours


def test_llvm_bolt_optimizes_by_our_profile(built, tmp_path):
    steps, data = built("clang")
    pdata("export", data, "-o", tmp_path / "our.fdata")
    words = ["-data=our.fdata", "-reorder-blocks=ext-tsp", "-o", "faster"]
    result = run(bolt_tool("llvm-bolt"), steps.program, *words, cwd=tmp_path)
    said = result.stdout + result.stderr
    assert re.search(r"\b5 out of \d+ functions .* non-empty execution profile", said)
    assert not re.search("invalid|stale|mismatch", said)
    assert run(tmp_path / "faster").stdout == run(steps.program).stdout


@pytest.mark.parametrize("kind", ["autofdo", "llvm-sample", "bolt"])
def test_recordings_add_up(built, kind, tmp_path):
    """The second ran the binary from another path and address, on a big-endian machine."""
    steps, data = built("clang")
    once = stepped_recording(steps)
    once.records += [record for record in once.records if record[0] == 9]
    path = shutil.copy(steps.program, tmp_path / "renamed")
    other = stepped_recording(moved(steps, path, -(2**32)), order=">").write(tmp_path / "other")
    both = export(kind, data, other).stdout
    assert both == export(kind, once.write(tmp_path / "twice")).stdout != export(kind, data).stdout


def test_another_build_is_left_out(built):
    (steps, data), (_, other) = built("clang"), built("gcc")
    result = export("bolt", other, data, "--binary", steps.program)
    assert result.stdout == export("bolt", data).stdout
    result = export("bolt", data, other)
    assert result.stdout == export("bolt", data).stdout
    assert re.search(r"left out \d+ branches in other builds of branchy", result.stderr)


def test_ranges_that_cannot_have_run_are_counted_and_left_out(built, tmp_path):
    steps, _ = built("clang-fixed")
    start = {
        name: int(address, 16)
        for address, name in re.findall(r"(\w+) [Tt] (\w+)", run("nm", steps.program).stdout)
    }
    body = [ip for ip in sorted(set(steps.addresses)) if ip >= start["work"]]
    call = next(ip for ip in body if steps.instruction(ip).text.startswith("call"))
    wide = next(ip for ip in body if len(steps.instruction(ip).bytes) > 1)
    low, high = sorted([start["even"], start["odd"]])
    ranges = [(body[0], body[1]), (body[1], body[0]), (low, high), (0x1000, body[1])]
    ranges += [(wide + 1, call), (call, body[body.index(call) + 1])]
    recording = branch_recording()
    steps.describe(recording)
    for first, last in ranges:
        add_stack(recording, [(call, first, 0), (last, call, 0)])
    result = export("autofdo", recording.write(tmp_path / "data"))
    assert list(autofdo_lists(result.stdout)[0].values()) == [1]
    assert (
        "left out 5 of 6 ranges between branches: 1 not in known functions of one object, "
        "1 running backwards, 1 across functions, 2 at odds with the code"
    ) in result.stderr


def test_a_missing_binary(built, tmp_path):
    steps, data = built("clang")
    path = shutil.copy(steps.program, tmp_path / "gone")
    bare = stepped_recording(moved(steps, path)).write(tmp_path / "bare")
    pdata("archive", bare, "-o", tmp_path / "archive")
    path.unlink()
    for source, is_checked in (bare, False), (tmp_path / "archive", True):
        result = export("autofdo", source)
        assert result.stdout == export("autofdo", data).stdout
        assert ("not checked" not in result.stderr) == is_checked
    for kind in "llvm-sample", "bolt":
        assert "--binary FILE" in export(kind, tmp_path / "archive", status=1).stderr
        found = export(kind, tmp_path / "archive", "--binary", steps.program)
        assert found.stdout == export(kind, data).stdout


def test_refusals(built, tmp_path):
    steps, data = built("clang")
    plain, calls = Recording(), branch_recording(BRANCH_ANY_CALL)
    for recording, cause in (plain, "no event has branch stacks"), (calls, "only some kinds"):
        said = export("bolt", recording.write(tmp_path / "data"), status=1).stderr
        assert cause in said and "pdata capture -b" in said
    assert "no branch was recorded in x" in export("bolt", data, "--dsos", "x", status=1).stderr
    wrong = ("--dsos", "branchy", "--binary", built("gcc")[0].program)
    assert "has build id" in export("bolt", data, *wrong, status=1).stderr
    export("bolt", data, "--binary", steps.program, "-o", steps.program, status=2)
    export("folded", data, "--binary", steps.program, status=2)


@pytest.mark.parametrize("name", ["lbr-autofdo-test", "lbr-hier"])
def test_llvm_sample_of_real_hardware(name):
    answer = shared(f"hardware/{name}/answer.llvm-profgen19.txt").read_text()
    _, binary = outside_binary(name)
    assert export("llvm-sample", shared(HARDWARE[name][0]), "--binary", binary).stdout == answer


@pytest.mark.parametrize(
    "name, bias", [("lbr-autofdo-test", 0), ("lbr-hier", 0), ("lbr-propeller-1", 0x5629EC741000)]
)
def test_bolt_of_real_hardware(name, bias, tmp_path):
    """perf2bolt cannot find the maps of two of these, so it is given perf's branches as text."""
    _, binary = outside_binary(name)
    data = tmp_path / "data"
    pdata("convert", shared(HARDWARE[name][0]), "--for-perf", "6.1", "-o", data)
    taken, missed, ranges = Counter(), Counter(), Counter()
    for line in perf("script", "-i", data, "-F", "brstack").stdout.splitlines():
        entries = [word.split("/") for word in reversed(line.split())]
        stack = [(int(a, 16) - bias, int(b, 16) - bias, how) for a, b, how, *_ in entries]
        taken.update(entry[:2] for entry in stack)
        missed.update(entry[:2] for entry in stack if entry[2] == "M")
        ranges.update((older[1], newer[0]) for older, newer in zip(stack, stack[1:]))
    lines = [("B", pair, f"{count} {missed[pair]}") for pair, count in taken.items()]
    lines += [("F", pair, count) for pair, count in ranges.items()]
    (tmp_path / "text").write_text(
        "".join(
            f"{kind} {a:x} {b:x} {counts}\n"
            for kind, (a, b), counts in lines
            if 0 <= min(a, b) and max(a, b) < 2**62
        )
    )
    run(bolt_tool("perf2bolt"), binary, "-pa", "-p", "text", "-o", "theirs", cwd=tmp_path)
    ours = export("bolt", data, "--binary", binary).stdout
    assert edges(ours) == edges((tmp_path / "theirs").read_text()) and len(edges(ours)) > 8


def test_autofdo_of_real_hardware():
    """These are the numbers that AutoFDO's own tests expect."""
    text = export("autofdo", shared(HARDWARE["lbr-autofdo-test"][0])).stdout
    ranges, samples, _ = autofdo_lists(text)
    assert (len(ranges), ranges[0x4E80, 0x4E8E]) == (357, 1134)
    assert (samples[0xFE0,], samples[0x1005,]) == (55, 18)
