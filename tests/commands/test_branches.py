"""What the commands make of branch stacks, against perf and the true path of a program."""

import functools
import re
from collections import Counter

import pytest
from builder import Recording
from sections import IMAGE, image_section
from stepping import (
    BRANCH_ANY_CALL,
    HARDWARE,
    Steps,
    add_stack,
    branch_recording,
    flag_word,
    outside_binary,
    stepped_recording,
)
from support import ROOT, compile_program, pdata, pdata_json, perf, shared

SHARED_STACKS = [
    *(path for path, _ in HARDWARE.values()),
    "corpus/autofdo-inject-etm-branches.data",
    "corpus/perfparser-lbr-callstack.data",
    "corpus/quipper-branch-4.14.data",
    "corpus/quipper-branch-hw-index-arm64.data",
    "corpus/quipper-branch-spec-bpf.data",
    "corpus/quipper-callgraph-branch-3.4.data",
]


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    path = tmp_path_factory.mktemp("branches") / "branchy"
    return Steps(compile_program("branchy.c", path, "-no-pie"), "100", function="work")


@pytest.fixture(scope="module")
def data(steps):
    return stepped_recording(steps).write(steps.program.with_name("perf.data"))


def rows_of(*arguments):
    return [row for event in pdata_json("report", *arguments)["events"] for row in event["rows"]]


def counts_of(keys, *arguments):
    counts = Counter()
    for row in rows_of("-b", "--sort", keys, *arguments):
        counts[tuple(row.get(key) for key in keys.split(","))] += row["samples"]
    return counts


@pytest.mark.parametrize("name", SHARED_STACKS)
def test_every_branch_of_real_hardware_is_counted_as_perf_lists_it(name, tmp_path):
    pdata("convert", shared(name), "--for-perf", "6.1", "-o", tmp_path / "data")
    text = perf("script", "-i", tmp_path / "data", "-F", "brstack").stdout
    theirs = Counter(
        (source, target, {"M": True, "P": False}.get(outcome), int(cycles) or None)
        for source, target, outcome, cycles in re.findall(r"(\w+)/(\w+)/(.)/././(\d+)", text)
    )
    assert counts_of("from,to,mispredict,cycles", shared(name)) == theirs and theirs


@pytest.mark.parametrize("name", HARDWARE)
def test_functions_of_real_hardware_are_perfs(name):
    answer = shared(f"hardware/{name}/answer.report-b.txt").read_text()
    folder, _ = outside_binary(name)
    ours = counts_of("symbol_from,symbol_to", shared(HARDWARE[name][0]), "--symfs", folder)
    theirs = re.findall(r"% (\d+) \[\.\] ([a-z_]\S*) \[\.\] ([a-z_]\S*)", answer)
    assert len(theirs) > 3
    assert [ours[source, target] for _, source, target in theirs] == [int(n) for n, *_ in theirs]


@pytest.mark.parametrize("keys", ["", "dso_to,mispredict", "srcline_from,srcline_to"])
def test_report_prints_perfs_lines(data, keys):
    def lines(program):
        words = "report", "-i", data, "-b", "--stdio", "-q", "-n", "-t", ";"
        counts = Counter()
        for line in program(*words, *(["--sort", keys] if keys else [])).stdout.split("\n"):
            if line:
                _, samples, *values = (word.strip() for word in line.split(";"))
                counts[tuple(values[: 2 if keys else 5])] += int(samples)
        return counts

    ours, theirs = lines(pdata), lines(perf)
    assert ours.total() == theirs.total() and len(ours) > 1
    # perf leaves out the second line of a branch that it has seen only once.
    assert {
        values: n for values, n in theirs.items() if "(null)" not in values
    }.items() <= ours.items()


def test_where_and_measures_take_a_branchs_fields(steps, data):
    taken = [(n % 7 == 0, branch.count) for n, branch in enumerate(steps.branches())]
    taken += taken[31:-1:31]
    words = "-b", data, "--where", "mispredict == 1 && cycles > 3", "-F", "comm,samples,sum(cycles)"
    (row,) = rows_of(*words)
    wanted = [cycles for mispredicted, cycles in taken if mispredicted and cycles > 3]
    assert (row["samples"], row["sum(cycles)"]) == (len(wanted), sum(wanted))


def test_a_branch_is_named_by_the_code_of_its_own_time(tmp_path):
    """Equal entries are counted together, but not across a new map or a new BPF program."""
    recording, user, kernel = branch_recording(), 0x10000, 0xFFFFFFFFC0000000
    recording.comm(100, "host")
    recording.mmap(-1, 0xFFFFFFFF81000000, 1 << 24, "[kernel.kallsyms]_text", 0xFFFFFFFF81000000)
    for start, name, times in (1000, "first", 3), (2000, "second", 5):
        recording.mmap(100, user, 4096, f"/nowhere/{name}", time=start)
        recording.ksymbol(kernel, 64, f"bpf_prog_{name}", time=start + 100)
        for turn in range(times):
            add_stack(recording, [(user + 9, user, 0)], time=start + 200 + turn)
        recording.ksymbol(kernel, 64, f"bpf_prog_{name}", time=start + 300, unregister=True)
        recording.ksymbol(kernel, 64, f"bpf_prog_{name}_too", time=start + 400)
        for turn in 250, 450, 451:
            add_stack(recording, [(kernel + 9, kernel, 0)], time=start + turn)
        recording.ksymbol(kernel, 64, f"bpf_prog_{name}_too", time=start + 500, unregister=True)
    data = recording.write(tmp_path / "data")
    wanted = {("first",): 3, ("second",): 5}
    for name in "first", "second":
        wanted.update({(f"bpf_prog_{name}",): 1, (f"bpf_prog_{name}_too",): 2})
    assert counts_of("dso_from", data) == wanted
    assert counts_of("dso_from", data, "--time", "0.000001201,0.000001202") == {("first",): 2}


def test_total_cycles_add_up_to_the_instructions_that_ran(steps, data):
    """Each took one cycle."""
    work, taken, theirs = steps.addresses[0], steps.branches(), Counter()
    for before, branch in zip(taken, taken[1:]):
        if before.target >= work:
            theirs[f"work+{before.target - work:#x}..{branch.source - work:#x}"] += branch.count
    rows = rows_of(data, "--total-cycles")
    assert {row["block"]: row["period"] for row in rows if "work" in row["block"]} == theirs
    assert sum(row["period"] for row in rows) == sum(branch.count for branch in taken[1:])
    assert re.fullmatch(r"branchy.c:\d+ -> branchy.c:\d+", rows[0]["block_lines"])


def test_history_runs_back_from_the_sample_and_counts_a_loop_once(steps, tmp_path):
    taken = [(branch.source, branch.target, 0) for branch in steps.branches()]
    recording = branch_recording()
    steps.describe(recording)
    add_stack(recording, taken[:2] + taken[2:4] * 5)
    data = recording.write(tmp_path / "data")
    text = pdata("report", data, "--branch-history", "-g", "folded,function", "-q").stdout
    ends = perf("script", "-i", data, "-F", "brstacksym").stdout.split()
    names = [re.findall(r"(\w+)\+", end)[::-1] for end in ends[:2] + ends[-2:]]
    assert text.split()[-1].split(";") == [names[0][0], *sum(names, [])]


@functools.cache
def annotation(*arguments):
    return pdata_json("annotate", *arguments)["symbols"][0]


def test_annotate_counts_what_ran(steps, data):
    work, taken = steps.addresses[0], steps.branches()
    first = steps.addresses.index(taken[0].target)
    ran = Counter(steps.addresses[first:-1])
    recorded = [*enumerate(taken), *list(enumerate(taken))[31:-1:31]]
    function = annotation("work", "-i", data)
    for instruction in function["instructions"]:
        ip = work + instruction["offset"]
        own = [(n, branch) for n, branch in recorded if branch.source == ip]
        assert instruction["runs"] == ran[ip]
        assert instruction.get("taken", 0) == len(own)
        assert instruction.get("mispredicted", 0) == sum(n % 7 == 0 for n, _ in own)
        assert instruction.get("cycles", 0) == sum(branch.count for _, branch in own)
    assert max(ran.values()) >= 99 and not any(function["ranges_left_out"].values())
    text = pdata("annotate", "work", "-i", data).stdout
    assert re.search(r"Runs +Taken +Taken% +Mispred% +Cycles +IPC", text)
    assert re.search(r" (9\d|10)\.\d .* j[a-z]+ ", text) and " 1.00 " in text


def test_an_archive_needs_no_binary_for_code_that_only_branches_reached(steps, tmp_path):
    recording = branch_recording()
    steps.describe(recording)
    add_stack(recording, [(*branch[:2], 0) for branch in steps.branches()[:60]], ip=0x1000)
    data = recording.write(tmp_path / "data")
    pdata("archive", data, "--with-source", "-o", tmp_path / "archive")
    for command in "annotate rare", "report -b -s srcline_to", "script -F brstackinsn":
        ours = pdata(*command.split(), "-i", tmp_path / "archive", "--file-only").stdout
        assert ours == pdata(*command.split(), "-i", data).stdout and len(ours) > 200


@pytest.mark.parametrize("pattern", ["bpf_prog_*_mix", "bpf_trampoline_*"])
def test_bpf_code_is_counted_like_any_other(pattern, tmp_path):
    """The code is the guest kernel's own; only the branches through it are made up."""
    fixture = ROOT / "tests/fixtures/bpf.data"
    function = annotation(pattern, "-i", fixture)
    start = int(function["address"], 16)
    end = next(each["offset"] for each in function["instructions"] if "kind" in each)
    time = int(function.get("from", 0)) + 1
    recording = branch_recording()
    recording.ksymbol(start, function["size"], function["name"], time=time - 1)
    code = bytes.fromhex("".join(each["bytes"] for each in function["instructions"]))
    recording.section(IMAGE, image_section(start, function["name"].encode(), code, time - 1))
    for _ in range(5):
        stack = [(start - 4096, start, 0), (start + end, start - 4091, flag_word(True, 9))]
        add_stack(recording, stack, ip=start, time=time)
    ours = annotation(pattern, "-i", recording.write(tmp_path / "data"))["instructions"]
    assert [each["runs"] for each in ours] == [5 * (each["offset"] <= end) for each in ours]
    assert [(each["taken"], each["mispredicted"]) for each in ours if each.get("taken")] == [(5, 5)]


def test_bad_ranges_are_told_of(steps, tmp_path):
    work, recording = steps.addresses[0], branch_recording()
    steps.describe(recording)
    add_stack(recording, [(work, steps.addresses[2], 0), (work, work, flag_word(cycles=5))])
    data = recording.write(tmp_path / "data")
    said = pdata("annotate", "work", "-i", data).stdout
    assert "left out 1 of 1 range between branches: 1 running backwards" in said
    assert [row["block"] for row in rows_of(data, "--total-cycles")] == ["[running backwards]"]
    assert "runs backwards" in pdata("script", data, "-F", "brstackinsn").stdout


def test_stacks_of_calls_alone_have_no_ranges(steps, tmp_path):
    recording = branch_recording(BRANCH_ANY_CALL)
    steps.describe(recording)
    calls = [each for each in steps.branches() if "call" in steps.instruction(each.source).text]
    add_stack(recording, [(*call[:2], 0) for call in calls[:20]])
    function = annotation("work", "-i", recording.write(tmp_path / "data"))
    assert sum(each.get("taken", 0) for each in function["instructions"]) == 20
    assert not any(each["runs"] for each in function["instructions"])


@pytest.mark.parametrize(
    "fields", ["ip,sym,brstackinsn", "ip,brstackinsnlen", "ip,insn,insnlen,flags"]
)
def test_script_prints_perfs_instructions(data, fields):
    ours = pdata("script", "-i", data, "-F", fields).stdout
    assert ours == perf("script", "-i", data, "-F", fields).stdout and "insn: " in ours


def test_script_disassembles_the_true_path(steps, data):
    text = pdata("script", "-i", data, "-F", "brstackdisasm").stdout.split("\n\n")[0]
    shown = re.findall(r"^\t(\w{16})\t(\w+)", text, re.M)
    first = steps.addresses.index(int(shown[0][0], 16))
    assert [int(ip, 16) for ip, _ in shown] == steps.addresses[first : first + len(shown)]
    for ip, mnemonic in shown:
        assert steps.instruction(int(ip, 16)).text[:2] == mnemonic[:2]
    assert len(shown) > 100


@pytest.mark.parametrize(
    "command",
    ["report -b", "report --branch-history", "report --total-cycles", "script -F brstackinsn"],
)
def test_a_recording_without_branches_is_told_how_to_get_them(command, tmp_path):
    said = pdata(*command.split(), Recording().write(tmp_path / "data"), status=(1, 2)).stderr
    assert "pdata capture -b" in said
