"""A redacted tracepoint keeps the shape of its payload, and only what is harmless of it."""

import struct

import pytest
from archiving import archive, every_byte
from builder import RAW, Recording, tracing_data
from containers import samples
from support import pdata_json, perf

HEAP, STACK, KERNEL_TEXT = 0x55AA12345678, 0x7FFD9ABCDEF0, 0xFFFFFFFF9A200000
COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B")]
COMMON += [("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]


def traced(path, system, name, fields, *rows, tail=b""):
    """A recording with a sample for each row of values."""
    text, offset = f"name: {name}\nID: 7\nformat:\n", 0
    for declaration, code in COMMON + fields:
        size = struct.calcsize("<" + code)
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
        text += f"\tsigned:{int(code.islower())};\n" + "\n" * (offset == 4)
        offset += size
    recording = Recording(events=(f"{system}:{name}",), sample_type=RAW, kind=2, config=7)
    recording.features[1] = tracing_data(f'{text}\nprint fmt: ""\n'.encode(), system.encode())
    recording.comm(5, "payroll")
    recording.mmap(-1, KERNEL_TEXT, 1 << 20, "[kernel.kallsyms]_text", offset=KERNEL_TEXT)
    layout = "<" + "".join(code for _, code in COMMON + fields)
    for time, row in enumerate(rows, 1):
        raw = struct.pack(layout, 7, 1, 0, 5, *row) + tail
        recording.sample(KERNEL_TEXT + 0x10, pid=5, time=time, raw=raw)
    return recording.write(path)


def redacted(source, *options):
    path = archive(source, source.with_name("redacted"), "--redact", *options)
    assert len(perf("script", "-F", "tid", "-i", path).stdout.split()) == len(samples(source))
    perf("report", "--stdio", "-i", path)
    return path, [sample["fields"] for sample in samples(path)]


def test_ids_and_states_stay_and_the_rest_goes(tmp_path):
    fields = [("char prev_comm[16]", "16s"), ("pid_t prev_pid", "i"), ("int uid", "i")]
    fields += [("long prev_state", "q"), ("u64 id", "Q"), ("u8 key[8]", "8s")]
    fields += [("__data_loc char[] filename", "I"), ("__data_loc char[] comm", "I")]
    row = b"payroll\0leftover", 5, 1234, 2, STACK, b"password", 12 << 16 | 64, 8 << 16 | 76
    source = traced(tmp_path / "in", "sched", "x", fields, row, tail=b"/home/a/doc\0payroll\0")
    assert samples(source)[0]["fields"]["filename"] == "/home/a/doc"

    path, (kept,) = redacted(source)
    assert (kept["prev_comm"], kept["comm"], kept["filename"]) == ("payroll", "payroll", "")
    assert (kept["common_pid"], kept["prev_pid"], kept["prev_state"], kept["uid"]) == (5, 5, 2, 0)
    for secret in b"leftover", b"password", b"/home/a", struct.pack("<Q", STACK):
        assert secret in source.read_bytes() and secret not in every_byte(path)
    disclosed = pdata_json("verify", path)["discloses"]
    assert "trace_fields" in disclosed and "raw_payloads" not in disclosed

    path, (kept,) = redacted(source, "--no-process-names")
    assert kept["prev_comm"] == kept["comm"] == "process_1" and b"payroll" not in every_byte(path)


def test_pointers_stay_equal_or_different(tmp_path):
    fields = [("void * lock_addr", "Q"), ("unsigned long call_site", "Q")]
    rows = [(pointer, KERNEL_TEXT + 0x30) for pointer in (HEAP, STACK, HEAP, 0)]
    path, kept = redacted(traced(tmp_path / "in", "lock", "x", fields, *rows))
    first, second, third, null = (int(each["lock_addr"], 16) for each in kept)
    assert first == third != second and null == 0 and not {first, second} & {0, HEAP, STACK}
    assert int(str(kept[0]["call_site"]), 0) == int(samples(path)[0]["ip"], 16) + 0x20


def test_results_stay_unless_they_are_addresses(tmp_path):
    read, mmap, brk, low_heap = 0, 9, 12, 0x1C3D000
    rows = [(read, 131072), (read, -11), (mmap, -12), (mmap, STACK), (brk, low_heap)]
    fields = [("long id", "q"), ("long ret", "q")]
    _, kept = redacted(traced(tmp_path / "in", "raw_syscalls", "sys_exit", fields, *rows))
    found = [(each["id"], each["ret"]) for each in kept]
    assert found[:3] == rows[:3]
    assert [number for number, _ in found[3:]] == [mmap, brk]
    assert all(0 < result < 4096 for _, result in found[3:])


def test_a_32_bit_processs_addresses_go_too(tmp_path):
    read, recvfrom, brk, mmap2 = 0, 45, 45, 192
    rows = [(read, 1 << 27), (recvfrom, 1 << 20), (mmap2, 0xF7F12000), (brk, 0x09A3C880)]
    fields = [("long id", "q"), ("long ret", "q")]
    _, kept = redacted(traced(tmp_path / "in", "raw_syscalls", "sys_exit", fields, *rows))
    assert [each["ret"] for each in kept[:2]] == [1 << 27, 1 << 20]
    assert [0 < each["ret"] < 4096 for each in kept[2:]] == [True, True]


@pytest.mark.parametrize("options", [(), ("--no-symbol-names",)])
def test_a_probes_values_go_whatever_their_names(tmp_path, options):
    fields = [("unsigned long __probe_ip", "Q"), ("u32 pid", "I")]
    source = traced(tmp_path / "in", "probe", "x", fields, (KERNEL_TEXT, 0x5EC2E7AB))
    path, (kept,) = redacted(source, *options)
    assert not kept.get("pid") and struct.pack("<I", 0x5EC2E7AB) not in every_byte(path)
