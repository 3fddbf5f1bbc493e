"""BPF functions in recordings by perf and by pdata, against what was read in their kernels."""

import re

import pytest
from support import ROOT, manifest, pdata, pdata_json, shared

FIXTURE = ROOT / "tests" / "fixtures" / "bpf.data"
TRAMPOLINE = "guest-recordings/x86_64-6.12-bpf-trampoline"
ARM64_TRAMPOLINE = "guest-recordings/arm64-6.12-bpf-trampoline"


def annotate(path, *arguments, **options):
    return pdata_json("annotate", "-i", path, "--file-only", *arguments, **options)["symbols"]


def code_of(symbol):
    return "".join(each["bytes"] for each in symbol["instructions"])


def truth_of(path):
    """{(program id, address): the bytes in each snapshot}"""
    truth, snapshots = {}, path.with_suffix(".truth")
    text = snapshots.read_text() if snapshots.exists() else ""
    for id, address, code in re.findall(r"^jited id=(\d+) \S+ \S+ (\w+) \d+ \S+ (\w+)", text, re.M):
        truth.setdefault((id, "0x" + address), set()).add(code)
    return truth


def has_programs(parameter):
    entry = parameter.values[0]
    return not entry or "BPF_PROG_INFO" in entry.get("features", []) or "-bpf-" in entry["name"]


@pytest.mark.parametrize("entry", filter(has_programs, manifest()))
def test_every_function_disassembles(entry):
    found = annotate(entry["path"], "bpf_prog_*", status=[0, 1, 3])
    with_code = [symbol for symbol in found if symbol["instructions"]]
    for symbol in with_code:
        assert len(code_of(symbol)) == 2 * symbol["size"]
        assert not [each for each in symbol["instructions"] if each.get("undecoded")]
        assert sum(each["samples"] for each in symbol["instructions"]) == symbol["samples"]
    for symbol in found:
        assert symbol in with_code or symbol["error"]["cause"]

    ours = {}
    for symbol in with_code:
        ours.setdefault((symbol.get("program_id"), symbol["address"]), set()).add(code_of(symbol))
    if entry["name"].endswith("bpf-pipe.data"):  # Its programs came after its features.
        return
    for function, snapshots in truth_of(entry["path"]).items():
        assert ours[function] & snapshots


def test_a_subprogram_has_its_own_bytes_and_is_named_by_its_caller():
    path = shared("guest-recordings/x86_64-6.12-bpf-subprog.data")
    (mix,) = annotate(path, "mix")
    assert {code_of(mix)} == truth_of(path)[mix["program_id"], mix["address"]]
    assert mix["samples"] and any(each.get("source") for each in mix["instructions"])
    (caller,) = annotate(path, "late_main")
    assert mix["name"] in [each.get("target") for each in caller["instructions"]]


def test_arm64_names_a_call_through_a_register():
    (caller,) = annotate(shared(ARM64_TRAMPOLINE + ".data"), "hot_main")
    calls = [
        each.get("target", "") for each in caller["instructions"] if each.get("kind") == "call"
    ]
    assert any(name.endswith("_mix") for name in calls)


def test_versions_are_apart_and_in_order():
    path = shared("guest-recordings/x86_64-6.12-bpf-lifecycle.data")
    versions = annotate(path, "bpf_trampoline_*", status=1)
    starts = [int(each["from"]) for each in versions]
    assert len(versions) >= 4 and starts == sorted(starts)
    assert all(int(each["from"]) < int(each["until"]) for each in versions if "until" in each)


def test_code_that_perf_did_not_store_is_explained():
    path = shared(TRAMPOLINE + ".data")
    (symbol, *_) = annotate(path, "bpf_trampoline_*", status=1)
    assert not symbol["instructions"] and "pdata" in symbol["error"]["remedy"]
    message = pdata("annotate", "-i", path, symbol["name"], status=1).stderr
    assert symbol["error"]["cause"] in message and symbol["error"]["remedy"] in message


def test_what_a_listing_lacks_is_explained():
    notes = pdata("annotate", "-i", shared(TRAMPOLINE + ".data"), "hot_main", "--xlated").stderr
    assert "no bytecode" in notes and "--kallsyms" in notes


def test_bytecode_is_listed_beside_the_machine_code():
    (symbol,) = annotate(FIXTURE, "hot_main", "--xlated")
    text = pdata("annotate", "-i", FIXTURE, "--file-only", "hot_main", "--xlated").stdout
    shown = re.findall(r"  (\d+): ((?:[rw]\d+ |call |if |goto |exit|lock \*|\*).*)", text)
    assert shown == [(str(line["index"]), line["text"]) for line in symbol["xlated"]]
    assert "call bpf_ktime_get_ns#" in text
    assert "map[totals]" in text and re.search(r"movabs .*# .*totals", text)


def test_every_direct_call_is_named():
    symbols = annotate(FIXTURE, "bpf_prog_*") + annotate(FIXTURE, "bpf_trampoline_*")
    calls = [
        each
        for symbol in symbols
        for each in symbol["instructions"]
        if each["text"].startswith("call 0x")
    ]
    assert len(calls) > 6 and all("target" in each for each in calls)


@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_a_masked_address_keeps_its_instruction_and_name(tmp_path, syntax):
    pdata("archive", "-i", FIXTURE, "--redact", "-o", tmp_path / "redacted.data")
    (whole,) = annotate(FIXTURE, "hot_main", "-M", syntax)
    (redacted,) = annotate(tmp_path / "redacted.data", "hot_main", "-M", syntax)
    assert sum("masked" in each for each in redacted["instructions"]) >= 4
    for before, after in zip(whole["instructions"], redacted["instructions"], strict=True):
        if "masked" in after:
            assert after["text"] == re.sub(r"0xff\w{14}", "<masked>", before["text"])
            assert after.get("target") == before.get("target")
