"""A redacted file has the same profile, and none of the markers planted in its original."""

import getpass
import re
import struct
from collections import Counter

import builder
import pytest
from archiving import (
    annotations,
    archive,
    build,
    every_byte,
    folded_stacks,
    instruction_counts,
    record,
    remove_jit_maps,
    symbol_counts,
)
from capturing import perf_lines
from support import need, pdata, pdata_json, pdata_json_lines, perf, shared

REGS_USER, STACK_USER, REGS_INTR, PHYS_ADDR = (1 << n for n in (12, 13, 18, 19))
TEXT, KERNEL_TEXT, BPF = 0x7F31C0DE5000, 0xFFFFFFFF9AC00000, 0xFFFFFFFFC0DE1234
MARKERS = """host command user regs stack raw intr phys cgroup space pad1 pad2 pad3 pad4 btf
    kallsyms printk cmdlines record feature anon data event config trace boot""".split()


def mark(name):
    """Eight bytes, so that it also fits a register."""
    assert name in MARKERS
    return f"Mk{name}".ljust(8, "~").encode()[:8]


def tracing_data():
    layout = b"name: tick\nID: 7\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;"
    return builder.tracing_data(
        layout + b'\tsigned:0;\n\nprint fmt: "tick"\n',
        kallsyms=b"ffffffff81000000 T " + mark("kallsyms") + b"\n",
        printk=b'0xffffffff82000000 : "' + mark("printk") + b'"\n',
        cmdlines=b"1 " + mark("cmdlines") + b"\n",
    )


def planted():
    fields = builder.CALLCHAIN | builder.RAW | REGS_USER | STACK_USER | REGS_INTR | PHYS_ADDR
    tail = bytes(32) + struct.pack("QIiQ", 1, 8, 0, 1)
    file = builder.Recording(sample_type=fields, tail=tail)
    file.event("test:tick", builder.RAW, kind=2, config=7)
    file.event(
        f"uprobe:/home/{mark('event').decode()}/app:f", kind=9, tail=bytes(8) + mark("config")
    )

    file.features[1] = tracing_data()
    file.features[3] = file.string(mark("host"))
    file.features[4] = file.string(b"6.1\0" + mark("pad1"))
    file.features[11] = file.pack("I", 1) + file.string(mark("command"))
    file.features[16] = file.pack("II", 1, 9) + file.string(b"uprobe\0" + mark("pad2"))
    btf = file.pack("HBB5I", 0xEB9F, 1, 0, 24, 0, 0, 0, 10) + b"\0" + mark("btf") + b"\0"
    file.features[26] = file.pack("III", 1, 5, len(btf)) + btf
    file.features[36] = file.string(mark("boot"))
    file.features[77] = mark("feature")
    path = f"/home/{mark('user').decode()}/app"
    file.build_id(path, bytes(range(20)))

    file.mmap(-1, KERNEL_TEXT, 1 << 24, "[kernel.kallsyms]_text", offset=KERNEL_TEXT)
    file.ksymbol(BPF, 100, "bpf_prog_0123456789abcdef_filter")
    file.side(3, file.pack("ii", 1, 1) + b"worker\0\0" + mark("pad3"), pid=1)
    file.mmap(1, TEXT, 0x2000, path)
    file.mmap(1, TEXT + 0x8000, 0x1000, f"[anon:{mark('anon').decode()}]")
    file.mmap(1, TEXT + 0x9000, 0x1000, f"/{mark('data').decode()}", prot=3)
    file.side(7, file.pack("iiiiQ", 2, 1, 2, 1, 0) + mark("pad4"), pid=2)
    file.side(19, file.pack("Q", 1) + builder.c_string(b"/" + mark("cgroup")))
    file.side(16, file.pack("iiQQ", 1, 1, 1, 4) + mark("space"))
    file.record(200, mark("record"))
    file.record(71, file.pack("QQQIiiI", 8, 0, 0, 0, 1, 0, 0))
    file.records.append(mark("trace"))

    rest = file.pack("Q", 2) + mark("regs") + file.pack("Q", 8) + mark("stack") + file.pack("Q", 8)
    rest += file.pack("Q", 2) + mark("intr") + mark("phys")
    for ip in KERNEL_TEXT + 0x1234, BPF + 7, TEXT + 0x123, TEXT + 0x8010, TEXT + 0x77777:
        context = builder.CONTEXT_KERNEL if ip >> 63 else builder.CONTEXT_USER
        file.sample(ip, chain=(context, ip), raw=mark("raw"), rest=rest)
    file.sample(TEXT + 0x456, event=1, raw=b"\7\0" + mark("raw"))
    file.sample(TEXT + 0x456, event=2)
    return file


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marked")
    original = planted().write(folder / "perf.data")
    return archive(original, folder / "whole.data"), archive(
        original, folder / "r.data", "--redact"
    )


@pytest.mark.parametrize("name", MARKERS)
def test_a_marker_is_in_no_byte(marked, name):
    whole, redacted = marked
    assert mark(name) in every_byte(whole)
    assert mark(name) not in every_byte(redacted)


def test_no_real_address_is_left(marked):
    whole, redacted = marked
    for address in TEXT, KERNEL_TEXT, BPF:
        page = struct.pack("Q", address)[2:]
        assert page in every_byte(whole) and page not in every_byte(redacted)


def test_the_samples_stay_where_they_were(marked):
    whole, redacted = marked
    before, after = (symbol_counts(path, "--file-only") for path in marked)
    assert Counter({key[1:]: n for key, n in after.items()}) == Counter(
        {key[1:]: n for key, n in before.items()}
    )
    assert {"test:tick", "cpu-clock"} < {event for event, *_ in after}
    assert len(perf_lines(redacted, "ip", "-G")) == 7


def test_verify_tells_what_each_discloses(marked):
    before, after = (pdata_json("verify", path) for path in marked)
    private = """host_name boot_id command_line paths address_layout registers stack_bytes
        raw_payloads data_addresses hardware_trace cgroups namespaces tracing_tables btf
        unknown""".split()
    assert set(before["discloses"]) == {*private, "process_names", "symbol_names"}
    assert set(after["discloses"]) == {"trace_fields", "process_names", "symbol_names"}
    assert (before["redacted"], after["redacted"]) == (False, True)
    assert mark("host").decode() in pdata("verify", marked[0]).stdout


@pytest.fixture(scope="module", params=["fp", "dwarf"])
def recorded(request, tmp_path_factory):
    """An archive, with source, of a program in a private folder that also generates code."""
    folder = tmp_path_factory.mktemp("private-folder")
    options = ["--call-graph", request.param, "-k", "mono"]
    original = record(folder / "perf.data", *options, build(folder), "work:100", "jitdump:30")
    whole = archive(original, folder / "whole.data", "--with-source", "--note", "an old note")
    remove_jit_maps(original)
    return whole


def real_addresses(path):
    maps = pdata_json_lines("dump", "--type=MMAP2", path)
    return [struct.pack("Q", int(each["start"], 16)) for each in maps if len(each["start"]) == 14]


def test_a_real_profile_is_unchanged(recorded, tmp_path):
    redacted = archive(recorded, tmp_path / "redacted.data", "--redact")
    only = "--file-only"
    assert symbol_counts(redacted, only) == symbol_counts(recorded, only)
    assert folded_stacks(redacted, only) == folded_stacks(recorded, only)
    for name in "leaf", "tier_01", "tier_02":
        assert instruction_counts(redacted, name, only) == instruction_counts(recorded, name, only)
    fields = "comm,tid,time,period"
    assert perf_lines(redacted, fields) == perf_lines(recorded, fields)

    before, after = every_byte(recorded), every_byte(redacted)
    secrets = [b"private-folder", b"the secret formula", b"an old note", b"tests/programs"]
    for secret in secrets + real_addresses(recorded):
        assert secret in before and secret not in after
    assert f"/{getpass.getuser()}/".encode() not in after


def test_a_script_does_not_leave_its_folder_in_function_names(tmp_path):
    script = tmp_path / "private folder" / "app.js"
    script.parent.mkdir()
    script.write_text("function spin() { let n = 0; for (let i = 0; i < 2e8; i++) n ^= i; } spin()")
    original = record(tmp_path / "perf.data", need("node"), "--perf-basic-prof", script)
    whole = archive(original, tmp_path / "whole.data")
    remove_jit_maps(original)
    redacted = archive(whole, tmp_path / "redacted.data", "--redact")
    assert b"private folder" not in every_byte(redacted)
    before, after = (symbol_counts(path, "--file-only") for path in (whole, redacted))
    assert any(f"spin {script}" in (name or "") for *_, name in before)
    assert any(re.search(r"spin /redacted/\d+/app.js", name or "") for *_, name in after)
    assert sorted(before.values()) == sorted(after.values())


def test_an_address_in_code_is_shown_as_masked(recorded, tmp_path):
    redacted = archive(recorded, tmp_path / "once.data", "--redact")
    twice = archive(redacted, tmp_path / "twice.data", "--redact")
    for path in redacted, twice:
        (body,) = annotations(path, "tier_01", "--file-only")
        masked = [each for each in body["instructions"] if "<masked>" in each["text"]]
        assert [each["bytes"] for each in masked] == ["48b8" + "00" * 8]


def test_names_and_code_can_go_too(recorded, tmp_path):
    options = ["--no-process-names", "--no-symbol-names", "--no-code", "--note", "a new note"]
    redacted = archive(recorded, tmp_path / "redacted.data", *options)
    (leaf,) = annotations(recorded, "leaf", "--file-only")
    code = bytes.fromhex("".join(each["bytes"] for each in leaf["instructions"]))
    before, after = every_byte(recorded), every_byte(redacted)
    for secret in b"archived", b"descend", b"scramble", b"tier_01", b"libc.so", code:
        assert secret in before and secret not in after
    assert set(pdata_json("verify", redacted)["discloses"]) == {"notes"}

    counts = symbol_counts(redacted, "--file-only")
    assert sorted(counts.values()) == sorted(symbol_counts(recorded, "--file-only").values())
    assert all(re.fullmatch(r"process_\d+", comm) for _, comm, _, _ in counts)


def test_a_process_does_not_leave_its_name_on_its_program(recorded, tmp_path):
    redacted = archive(recorded, tmp_path / "redacted.data", "--no-process-names")
    assert not re.search(rb"archived(?!\.c)", every_byte(redacted))
    assert instruction_counts(redacted, "leaf", "--file-only")


@pytest.mark.parametrize("name", ["x86_64-6.12-bpf-subprog", "arm64-6.12-bpf-trampoline"])
def test_bpf_programs_keep_their_instructions_but_no_address(name, tmp_path):
    original = shared(f"guest-recordings/{name}.data")
    whole = archive(original, tmp_path / "whole.data", "--file-only")
    redacted = archive(original, tmp_path / "redacted.data", "--file-only", "--redact")
    functions = {s for *_, s in symbol_counts(whole, "--file-only") if s and "bpf_prog_" in s}
    masked = 0
    for function in functions:
        assert instruction_counts(redacted, function) == instruction_counts(whole, function)
        for body in annotations(redacted, function):
            masked += sum("<masked>" in each["text"] for each in body["instructions"])
            assert not any(each.get("source") for each in body["instructions"])
    assert masked

    after = every_byte(redacted)
    for symbol in pdata_json_lines("dump", "--type=KSYMBOL", whole):
        assert struct.pack("Q", int(symbol["addr"], 16)) not in after
    assert b"\x9f\xeb\x01\x00" in every_byte(whole) and b"\x9f\xeb\x01\x00" not in after


def test_a_tracepoint_from_perf_probe_loses_its_names_too(tmp_path):
    original = shared("corpus/perfparser-probe.data")
    name = perf("evlist", "-i", original).stdout.split()[0]
    program, function = name.removeprefix("probe_").encode().split(b":")
    bare = archive(original, tmp_path / "r.data", "--no-symbol-names", "--no-process-names")
    assert b"probe_" + program not in every_byte(bare) and function not in every_byte(bare)
    assert len(perf_lines(bare, "time", "-G")) == len(perf_lines(original, "time", "-G")) > 0
