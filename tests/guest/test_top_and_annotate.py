"""top and annotate on a system whose BPF code was loaded before they started."""

import re

import pytest
from guest_programs import program
from support import need, pdata_json, run

pytestmark = pytest.mark.guest

# Keys wait for what they need to be on the screen. Ctrl-L has all of it written again.
JOB = r"""
bpf_workload load:hot_main load:on_entry load:on_return touch:/tmp/ready spin:600000 &
until [ -e /tmp/ready ]; do sleep 0.1; done
grep '\[bpf\]' /proc/kallsyms >kallsyms
pdata top -e cpu-clock -F 999 --stdio --delay 3 --iterations 1 -E 0 >table

shows() {
    until tr -d '\n' <screen | grep -q "$1"; do printf '\f'; sleep 0.2; done
}
keys() {
    until grep -q Overhead screen; do sleep 0.2; done
    printf '/trampoline\n'
    shows 'filter: trampoline.*bpf_trampoline_'
    printf a
    shows 'attached to.*call.*on_entry.*q back'
    printf qq
}
: >screen
keys | TERM=vt100 timeout 120 in_terminal pdata top -e cpu-clock -F 999 --delay 0.5 >screen
pdata capture -a -e cpu-clock -F 99 -o perf.data -- true
kill -STOP $!
bpftool prog dump xlated name hot_main >bytecode
kill -KILL $!
"""


@pytest.fixture(scope="module")
def out(run_in_guest, bpf_workload, tmp_path_factory):
    workload = bpf_workload()
    workload["programs"].append(program("in_terminal", tmp_path_factory.mktemp("top"), "x86_64"))
    workload["programs"].append(need("bpftool"))
    # The guest has no files that describe terminals.
    description = run(need("infocmp"), "-0", "-Q1", "-q", "vt100").stdout.strip()
    return run_in_guest(f"export TERMINFO={description}\n{JOB}", **workload)


def kernel_name(out, pattern):
    return re.search(rf" ({pattern})\s", (out / "kallsyms").read_text())[1]


@pytest.mark.parametrize("pattern", [r"bpf_prog_\w+_hot_main", r"bpf_trampoline_\d+", None])
def test_code_has_the_kernels_names(out, pattern):
    name = kernel_name(out, pattern) if pattern else "__task_pid_nr_ns"
    assert f"[k] {name}\n" in (out / "table").read_text()


def test_a_trampoline_is_annotated(out):
    screen = re.sub(r"(\x1b\[[\d;?]*\w|[\x0f ])+", " ", (out / "screen").read_text())
    assert "attached to __task_pid_nr_ns" in screen
    assert re.search(r"call +" + kernel_name(out, r"bpf_prog_\w+_on_entry"), screen)


def test_bytecode_is_bpftools(out):
    def without_names(text):
        text = re.sub(r"call \w+#", "call #", text)
        return re.sub(r"map\[[^]]*\]", "map", re.sub(r"(pc[+-]\d+)#.*", r"\1", text))

    theirs = re.findall(r"^ *(\d+): \((\w\w)\) (.*)", (out / "bytecode").read_text(), re.M)
    found = pdata_json("annotate", "-i", out / "perf.data", "bpf_prog_*", "--xlated")["symbols"]
    # Some of the kernel's own functions have such names too.
    functions = [each for each in found if each.get("program_type") == "tracepoint"]
    lines = [line for each in functions for line in each["xlated"]]
    ours = sorted((line["index"], line["bytes"][:2], without_names(line["text"])) for line in lines)
    assert len(theirs) > 20
    assert ours == [(int(index), opcode, without_names(text)) for index, opcode, text in theirs]
