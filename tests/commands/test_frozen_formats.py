"""Files of each format version open whole in every later pdata."""

import pytest
from support import ROOT, pdata, pdata_json, run

FORMAT_1 = ROOT / "tests/fixtures/format-1"


def sections(path):
    lines = pdata("dump", "--header", path).stdout.splitlines()
    return {line.split()[1] for line in lines if line.startswith("section ")}


def test_files_are_as_they_were_written():
    run("sha256sum", "--check", "SHA256SUMS", cwd=FORMAT_1)


@pytest.mark.parametrize(
    "name, kinds",
    [
        ("bpf.data", "CHECKSUMS IMAGE OBJECT ORIGIN PROGRAM"),
        ("pipe.data", "EVENT OBJECT ORIGIN"),
        ("redacted.data", "CHECKSUMS NOTE OBJECT REDACTION"),
    ],
)
def test_every_section_is_read(name, kinds):
    pdata("verify", FORMAT_1 / name)
    assert sections(FORMAT_1 / name) == set(kinds.split())


@pytest.mark.parametrize("name", ["pipe.data", "redacted.data"])
def test_names_and_unwind_rows(name):
    """tests/guest/programs/writer.c calls write() from main() 100 times."""
    folded = pdata("export", "--format", "folded", "--file-only", FORMAT_1 / name).stdout
    assert folded.startswith("writer;_start;__libc_start_main;")
    assert folded.endswith(";main;write 100\n") and folded.count("\n") == 1


def test_code():
    def annotated(name):
        listing = pdata_json("annotate", "--file-only", "-i", FORMAT_1 / "bpf.data", name)
        return listing["symbols"][0]

    trampoline = annotated("bpf_trampoline_*")
    assert (trampoline["size"], trampoline["attached_to"]) == (232, "__task_pid_nr_ns")
    assert any(each.get("target", "").endswith("_on_entry") for each in trampoline["instructions"])
    assert any("seed / 7" in each.get("source", "") for each in annotated("mix")["instructions"])
    assert any(each.get("target") == "getppid@plt" for each in annotated("spin")["instructions"])
