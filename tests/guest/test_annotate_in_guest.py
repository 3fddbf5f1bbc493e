"""A capture of BPF programs in the guest, annotated outside it from the file alone."""

import re

import pytest
from support import need, pdata, pdata_json

pytestmark = pytest.mark.guest

JOB = r"""
bpf_workload load:hot_main load:on_entry load:on_return touch:/tmp/ready spin:600000 &
until [ -e /tmp/ready ]; do sleep 0.1; done
pdata capture -a -e cpu-clock -F 999 -o perf.data -- sleep 1
kill -STOP $!
bpftool prog dump xlated name hot_main >bytecode
kill -KILL $!
"""


@pytest.fixture(scope="module")
def out(run_in_guest, bpf_workload):
    workload = bpf_workload()
    workload["programs"].append(need("bpftool"))
    return run_in_guest(JOB, **workload)


def annotate(out, *arguments):
    return pdata_json("annotate", "-i", out / "perf.data", "--file-only", *arguments)["symbols"]


def test_bytecode_is_bpftools(out):
    def without_names(text):
        return re.sub(r"map\[[^]]*\]", "map", re.sub(r"(pc[+-]\d+)#.*", r"\1", text))

    theirs = re.findall(r"^ *(\d+): \((\w\w)\) (.*)", (out / "bytecode").read_text(), re.M)
    lines = [
        line
        for symbol in annotate(out, "bpf_prog_*", "--xlated")
        for line in symbol["xlated"]
        if symbol["program_type"] == "tracepoint"
    ]
    ours = sorted((line["index"], line["bytes"][:2], without_names(line["text"])) for line in lines)
    assert len(theirs) > 20
    assert ours == [(int(index), opcode, without_names(text)) for index, opcode, text in theirs]


def test_bytecode_is_listed_beside_the_machine_code(out):
    (symbol,) = annotate(out, "hot_main", "--xlated")
    text = pdata("annotate", "-i", out / "perf.data", "--file-only", "hot_main", "--xlated").stdout
    shown = re.findall(r"  (\d+): ((?:[rw]\d+ |call |if |goto |exit|lock \*|\*).*)", text)
    assert shown == [(str(line["index"]), line["text"]) for line in symbol["xlated"]]
    assert "map[totals]" in text and re.search(r"movabs .*# .*totals", text)


def test_every_direct_call_is_named(out):
    symbols = annotate(out, "bpf_prog_*") + annotate(out, "bpf_trampoline_*")
    symbols += annotate(out, "__task_pid_nr_ns")
    calls = [
        each
        for symbol in symbols
        for each in symbol["instructions"]
        if each["text"].startswith("call 0x")
    ]
    assert len(calls) > 6 and all("target" in each for each in calls)
