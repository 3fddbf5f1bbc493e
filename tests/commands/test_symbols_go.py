"""Names, lines and inlined calls of stripped Go programs. $PDATA_GO names another toolchain."""

import os
import re

import pytest
from naming import drop_section_headers, names_everywhere, recording_of
from support import ROOT, need, pdata, run

# A movable program needs the whole runtime compiled again.
MOVABLE = ["-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld"]


def frames(text):
    """For each address, the function, file and line of each frame."""
    return [
        re.findall(r"(\S+)\s+(?:\S*/)?([\w.]+:\d+)", block) for block in text.strip().split("\n\n")
    ]


@pytest.fixture(scope="module", params=[[], pytest.param(MOVABLE, marks=pytest.mark.slow)])
def program(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("go") / "full"
    source = ROOT / "tests/programs/inlined.go"
    run(os.environ.get("PDATA_GO") or need("go"), "build", *request.param, "-o", path, source)
    run("strip", path, "-o", path.with_name("bare"))
    return path


@pytest.mark.parametrize("has_sections", [True, False])
def test_every_function_is_named_as_in_the_symbol_table(program, tmp_path, has_sections):
    rows = [line.split(None, 3) for line in run("nm", "-S", program).stdout.splitlines()]
    functions = [
        row
        for row in rows
        if len(row) == 4 and row[2] in "Tt" and re.fullmatch(r"(runtime|main|os)\.\w+", row[-1])
    ]
    last_bytes = {int(at, 16) + int(size, 16) - 1: name for at, size, _, name in functions}
    bare = program.with_name("bare")
    if not has_sections:
        bare = drop_section_headers(bare, tmp_path / "barer")
    recording = recording_of(program, list(last_bytes), bare, build_id=None)
    assert len(last_bytes) > 500
    assert names_everywhere(recording, tmp_path) == list(last_bytes.values())


def test_lines_and_inlined_calls_are_those_of_its_dwarf(program, tmp_path):
    listing = run("objdump", "--disassemble=main.spin", program).stdout
    addresses = [int(at, 16) for at in re.findall(r"(?m)^ +(\w+):\t.*\t", listing)]
    expected = frames(run(need("llvm-symbolizer"), "-e", program, *map(hex, addresses)).stdout)
    assert ["main.scramble", "main.mix", "main.spin"] in [
        [name for name, _ in each] for each in expected
    ]
    bare = program.with_name("bare")
    path = recording_of(program, addresses, bare, chains=True, build_id=None).write(tmp_path / "a")
    pdata("archive", path, "-o", tmp_path / "b")
    for flags in [path], [tmp_path / "b", "--file-only"]:
        text = pdata("script", "-F", "ip,sym,srcline", "--inline", "-i", *flags).stdout
        assert frames(text.replace("(inlined)", "")) == expected
