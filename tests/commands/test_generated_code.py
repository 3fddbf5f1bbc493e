"""Which BPF code each sample fell in, against an independent reader and the guests' own tools."""

import re
from collections import Counter

import pytest
from support import ROOT, pdata_json, shared

FIXTURE = ROOT / "tests/fixtures/bpf.data"


def annotate(path, name):
    return pdata_json("annotate", "-i", path, "--file-only", name, status=[0, 1])["symbols"]


def targets_of(symbol):
    return [
        re.sub(r"bpf_prog_\w{16}_", "", each["target"])
        for each in symbol["instructions"]
        if "target" in each
    ]


@pytest.mark.parametrize(
    "name",
    [
        "arm64-6.12-bpf-trampoline",
        "x86_64-6.12-bpf-lifecycle",
        "x86_64-6.12-bpf-overlap",
        "x86_64-6.12-bpf-subprog",
        "x86_64-6.12-bpf-trampoline",
        "x86_64-6.12-kptr-restrict-2",
    ],
)
def test_samples_by_symbol_are_the_expected_counts(name):
    path = shared(f"guest-recordings/{name}.data")
    lines = path.with_suffix(".expected-counts.txt").read_text().splitlines()
    counts = Counter()
    for row in pdata_json("report", path, "--file-only", "--no-children")["events"][0]["rows"]:
        if (row["symbol"] or "").startswith("bpf_"):
            counts[row["symbol"]] += row["samples"]
    assert counts == {symbol: int(count) for count, symbol in map(str.split, lines)}


def test_an_interpreted_program_says_why_it_has_no_code():
    (program,) = annotate(shared("guest-recordings/s390x-6.1-bpf-output-perf61.data"), "emit")
    assert "interpreted" in program["error"]["cause"]


def test_the_fixture_explains_its_trampoline_and_its_program():
    (trampoline,) = annotate(FIXTURE, "bpf_trampoline_*")
    assert trampoline["attached_to"] == "__task_pid_nr_ns"
    assert [name for name in targets_of(trampoline) if name.startswith("on_")] == [
        "on_entry",
        "on_return",
    ]

    (program,) = annotate(FIXTURE, "hot_main")
    assert {"mix", "totals", "calls"} <= set(targets_of(program))
    source = (ROOT / "tests/guest/programs/workload.bpf.c").read_text().splitlines()
    lines = {(each["line"], each["source"]) for each in program["instructions"] if "source" in each}
    assert lines and all(source[line - 1].strip() == text.strip() for line, text in lines)
