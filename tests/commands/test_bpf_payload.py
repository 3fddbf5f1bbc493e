"""The payloads of bpf-output events, by a type that clang described and laid out."""

import re

import pytest
from btf import compile_payload, elf_section
from builder import RAW, Recording
from sections import EVENT, event_section, section_chunk
from support import need, pdata, pdata_json_lines, run, shared

TEXT = (
    'ktime=18000000000000000001 cpu=-2 small=-3 wide=70000 flag=true state="BUSY" unnamed=9 '
    r'comm="a\x1bb" grid=[[1 -1] [2 3]] inner={delta=-5 where=0x1000} byte=200 ratio=0.5'
)
FIELDS = {
    "ktime": "18000000000000000001",
    "cpu": -2,
    "small": -3,
    "wide": 70000,
    "flag": True,
    "state": "BUSY",
    "unnamed": 9,
    "comm": "a\x1bb",
    "grid": [[1, -1], [2, 3]],
    "inner": {"delta": "-5", "where": "0x1000"},
    "byte": 200,
    "ratio": 0.5,
}


def record_payloads(path, payloads, order="<", section=None):
    recording = Recording(order, events=("evt",), sample_type=RAW, config=10)
    if section:
        recording.record(65, section_chunk(EVENT, section))
    for payload in payloads:
        recording.sample(0x1000, raw=payload)
    path.write_bytes(recording.pipe())
    return path


def typed(folder, order):
    """The payload, its BTF, and the id that bpftool gives its type."""
    program = compile_payload(folder, order)
    listing = run(need("bpftool"), "btf", "dump", "file", program).stdout
    type_id = int(re.search(r"\[(\d+)\] STRUCT 'event'", listing)[1])
    return elf_section(program, ".data"), elf_section(program, ".BTF"), type_id


def samples(path):
    return [each for each in pdata_json_lines("dump", path) if each["type"] == "SAMPLE"]


@pytest.mark.parametrize("order", "<>")
def test_fields_have_their_names_and_values(tmp_path, order):
    payload, btf, type_id = typed(tmp_path, order)
    path = record_payloads(tmp_path / "typed.data", [payload], order, event_section(btf, type_id))
    assert TEXT in pdata("script", path).stdout and TEXT in pdata("dump", path).stdout
    assert samples(path)[0]["fields"] == pdata_json_lines("script", path)[0]["fields"] == FIELDS


def test_a_short_payload_or_a_damaged_type_falls_back_to_bytes(tmp_path):
    payload, btf, type_id = typed(tmp_path, "<")
    for data, blob in (payload[:12], btf), (payload, btf[:-1]), (payload, btf[:30]):
        path = record_payloads(tmp_path / "bad.data", [data], section=event_section(blob, type_id))
        assert "fields" not in samples(path)[0] and data.hex() in pdata("dump", path).stdout
        assert data[:8].hex(" ") in pdata("script", path).stdout


def test_text_is_told_from_numbers(tmp_path):
    path = record_payloads(
        tmp_path / "text.data", [b"hello\n\0", b"A\0\0\0", b"abc\0" + b"\1" * 16]
    )
    assert [each.get("text") for each in samples(path)] == ["hello\n", None, None]
    assert r'"hello\x0a"' in pdata("script", path).stdout


@pytest.mark.parametrize("machine", ["arm64-6.12", "s390x-6.1"])
def test_perfs_payloads_are_the_bytes_that_perf_prints(machine):
    path = shared(f"guest-recordings/{machine}-bpf-output-perf61.data")
    printed = path.with_suffix(".script-in-guest.txt").read_text(errors="replace")
    row = r"000[08]: (?:\w\w )+"
    theirs = re.findall(row, printed)
    assert theirs and re.findall(row, pdata("script", path).stdout)[: len(theirs)] == theirs


@pytest.mark.parametrize("order", "<>")
def test_members_are_fields_of_the_query_engine(tmp_path, order):
    payload, btf, type_id = typed(tmp_path, order)
    path = record_payloads(tmp_path / "a", [payload] * 2, order, event_section(btf, type_id))
    expected = {name: FIELDS[name] for name in ("ktime", "small", "flag", "state", "ratio")}
    expected |= {"evt.comm": "a\x1bb", "grid[0][1]": -1, "inner.delta": "-5", "unnamed": "9"}
    assert pdata_json_lines("script", path, "-F", ",".join(expected)) == [expected] * 2
    words = ["-F", "state,sum(wide)", "--where", "inner.where == 0x1000 && ratio < 0.6"]
    [row] = pdata_json_lines("report", path, *words)[0]["events"][0]["rows"]
    assert (row["state"], row["sum(wide)"]) == ("BUSY", 140000)
