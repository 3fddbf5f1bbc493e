"""bpf-output events, fed by a program on the write system call."""

import re

import guest_programs
import pytest
from support import need, pdata, pdata_json_lines, perf, run

pytestmark = pytest.mark.guest

# The guest has no clang. The stand-in notes its arguments, and gives what they compile to here.
JOB = """
try() {
    name=$1; shift
    pdata capture --no-embed -o $name.data "$@" -- writer >$name.out 2>$name.err ||
        echo $? >$name.status
}
printf '#!/bin/sh\\nprintf "%%s\\\\n" "$@" >clang.arguments; cat /in/writes.bpf.o' >/tmp/clang
chmod +x /tmp/clang
typed='type=struct event'

try first -a -e "evt=bpf-output/no-inherit,$typed/" -e /in/writes.bpf.o/maps:channel:event=evt/
try untyped -e evt=bpf-output/no-inherit/ -e /in/writes.bpf.o/maps:channel:event=evt/
try no_clang -e evt=bpf-output// -e /in/writes.bpf.c/map:channel.event=evt/
export CLANG=/tmp/clang
try second -e "bpf-output/no-inherit,name=evt,$typed/" -e /in/writes.bpf.c/map:channel.event=evt/
try rejected -e evt=bpf-output// -e /in/rejected.bpf.o/maps:channel:event=evt/
try old_style -e evt=bpf-output// -e /in/old_style.bpf.o/maps:channel:event=evt/
try no_map -e evt=bpf-output// -e /in/writes.bpf.o/maps:chanel:event=evt/
try no_type -e 'evt=bpf-output/type=struct other/' -e /in/writes.bpf.o/maps:channel:event=evt/
try no_pin -e bpf-output/name=evt,pinned=/sys/fs/bpf/channel/
programs='grep -c "bpf_prog_.*on_write" /proc/kallsyms'
pdata capture -o killed.data -e evt=bpf-output// -e /in/writes.bpf.o/maps:channel:event=evt/ \
    sh -c "$programs >loaded; kill -9 \\$PPID" || true
for i in $(seq 20); do eval "$programs" >left || break; done

pin_channel
try pinned -a -e "bpf-output/name=evt,pinned=/sys/fs/bpf/channel,$typed/"
"""


@pytest.fixture(scope="module")
def out(run_in_guest, tmp_path_factory):
    need("clang")
    folder = tmp_path_factory.mktemp("output")
    files = [
        guest_programs.bpf_object(name, folder) for name in ("writes", "rejected", "old_style")
    ]
    programs = [guest_programs.program(name, folder) for name in ("writer", "pin_channel")]
    return run_in_guest(JOB, programs, [*files, guest_programs.PROGRAMS / "writes.bpf.c"])


def samples_and_writes(out, name):
    assert not (out / f"{name}.status").exists(), (out / f"{name}.err").read_text()
    samples = pdata_json_lines("dump", "--type", "SAMPLE", out / f"{name}.data")
    samples = sorted(
        (each for each in samples if each["type"] == "SAMPLE"), key=lambda each: int(each["time"])
    )
    writes = [
        [int(word) for word in line.split()]
        for line in (out / f"{name}.out").read_text().splitlines()
    ]
    assert len(samples) == len(writes) == 100
    return zip(samples, writes)


@pytest.mark.parametrize("name", ["first", "second", "pinned"])
def test_each_write_gives_one_sample_with_named_fields(out, name):
    lines = []
    for sample, (cpu, before, after) in samples_and_writes(out, name):
        fields = sample["fields"]
        assert (sample["event"], fields["cpuid"]) == ("evt", cpu)
        assert before <= int(fields["ktime"]) <= after
        lines.append(f"ktime={fields['ktime']} cpuid={cpu}")
    assert re.findall(r"ktime=.*", pdata("script", out / f"{name}.data").stdout) == lines


def test_without_a_type_the_payload_is_a_hex_dump(out):
    text = pdata("script", out / "untyped.data").stdout
    for sample, (cpu, before, after) in samples_and_writes(out, "untyped"):
        raw = bytes.fromhex(sample["raw"])
        assert before <= int.from_bytes(raw[:8], "little") <= after and raw[8] == cpu
        assert raw[:8].hex(" ") in text


def test_perf_reads_the_payloads(out):
    assert perf("script", "-f", "-i", out / "first.data").stdout.count("BPF output") == 100


def test_the_arguments_for_clang_compile_the_program(out):
    arguments = (out / "clang.arguments").read_text().replace("/in/", f"{guest_programs.PROGRAMS}/")
    compiled = run("clang", *arguments.splitlines(), text=False).stdout
    assert compiled.startswith(b"\x7fELF") and b".BTF" in compiled and b"on_write" in compiled


def test_nothing_stays_loaded_even_after_sigkill(out):
    assert int((out / "loaded").read_text()) > 0
    assert (out / "left").read_text() == "0\n"


@pytest.mark.parametrize(
    "name, words",
    [
        ("rejected", ["invalid mem access 'map_value_or_null'", "verifier"]),
        ("old_style", ["old style", 'SEC(".maps")']),
        ("no_map", ["no map called chanel", "channel"]),
        ("no_type", ["struct other is not in the BTF", "struct other *unused;"]),
        ("no_pin", ["/sys/fs/bpf/channel", "No such file"]),
        ("no_clang", ["cannot run clang", "Install clang"]),
    ],
)
def test_a_failure_says_what_to_do(out, name, words):
    message = (out / f"{name}.err").read_text()
    assert (out / f"{name}.status").read_text() == "1\n" and not (out / f"{name}.data").exists()
    assert all(word in message for word in words), message
