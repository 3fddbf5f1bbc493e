import base64
import gzip
import os
import re
import shutil

import pytest
from machine_code import MAP_BASE, build_id, objdump, recording_of, symbols, write_elf
from support import ROOT, compile_program, need, pdata, pdata_json, perf, run

SOURCE = (ROOT / "tests" / "programs" / "annotated.c").read_text().split("\n")
ASCII = {**os.environ, "LC_ALL": "C"}
UNICODE = {**os.environ, "LC_ALL": "C.UTF-8"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("annotated.c", tmp_path_factory.mktemp("annotated") / "annotated")


def instructions_of(program, name):
    return objdump(program, f"--disassemble={name}")


def address_of(program, name, mnemonic):
    return next(at for at, text in instructions_of(program, name).items() if mnemonic in text)


@pytest.fixture(scope="module")
def recording(program):
    """Many light samples on hot_loop's first instruction, and a heavy one on its multiply."""
    made = recording_of(program, events=("cycles", "misses"))
    for _ in range(10):
        made.sample(MAP_BASE + symbols(program)["hot_loop"][0])
    made.sample(MAP_BASE + address_of(program, "hot_loop", "xor"), period=30)
    made.sample(MAP_BASE + address_of(program, "hot_loop", "ret"), event=1)
    made.sample(MAP_BASE + symbols(program)["warm_loop"][0], period=10)
    return made.write(program.parent / "perf.data")


def annotate(path, *arguments):
    return pdata_json("annotate", "-i", path, *arguments)["symbols"]


def listing(path, *arguments, env=ASCII):
    return pdata("annotate", "-i", path, *arguments, env=env).stdout


def offsets_with_samples(symbol):
    return {each["offset"]: each["samples"] for each in symbol["instructions"] if each["samples"]}


def test_a_deleted_binary_annotates_as_before(program, tmp_path):
    copy, path = shutil.copy(program, tmp_path), tmp_path / "perf.data"
    pdata("capture", "-e", "cpu-clock:u", "--no-bpf-event", "-o", path, "--", copy, 200)
    (before,) = annotate(path, "hot_loop")
    os.unlink(copy)
    assert annotate(path, "hot_loop") == [before]

    address = int(before["address"], 16)
    starts = [address + each["offset"] for each in before["instructions"]]
    assert starts == list(instructions_of(program, "hot_loop"))
    assert sum(offsets_with_samples(before).values()) == before["samples"] > 0
    (alone,) = annotate(path, "hot_loop", "--file-only")
    for key in "bytes", "text", "samples", "target":
        assert [each.get(key) for each in alone["instructions"]] == [
            each.get(key) for each in before["instructions"]
        ]


def test_samples_are_where_perf_puts_them(program, tmp_path):
    path = tmp_path / "perf.data"
    perf("record", "-e", "cpu-clock:u", "--no-bpf-event", "-o", path, "--", program, 200)
    script = perf("script", "-i", path, "-F", "ip,sym,symoff").stdout
    offsets = [int(offset, 16) for offset in re.findall(r" hot_loop\+(\w+)", script)]
    (symbol,) = annotate(path, "hot_loop")
    assert offsets and offsets_with_samples(symbol) == {at: offsets.count(at) for at in offsets}


def test_lines_are_addr2lines(program, recording):
    (symbol,) = annotate(recording, "hot_loop")
    inlined = 0
    for each in symbol["instructions"]:
        address = hex(int(symbol["address"], 16) + each["offset"])
        frames = run(need("addr2line"), "-i", "-e", program, address).stdout
        lines = [int(line) for line in re.findall(r":(\d+)", frames)]
        assert [each["line"]] + [call["line"] for call in each.get("inlined", [])] == lines
        assert each["source"].strip() == SOURCE[each["line"] - 1].strip()
        inlined += [call["symbol"] for call in each.get("inlined", [])] == ["scramble"]
    assert inlined
    assert "[scramble, inlined at annotated.c:" in listing(recording, "hot_loop")
    assert "annotated.c" not in listing(recording, "hot_loop", "--no-source")


def test_inlined_operators_are_named_as_in_the_source(tmp_path):
    program = compile_program("operators.cpp", tmp_path / "operators", compiler="g++")
    made = recording_of(program)
    made.sample(MAP_BASE + symbols(program)["main"][0])
    path = made.write(tmp_path / "perf.data")
    names = set(re.findall(r"  \[(.*), inlined at", listing(path, "main")))
    assert names == {"operator()", "operator<<", "operator_count"}

    page = pdata("export", "--format", "html", path).stdout
    listings = gzip.decompress(base64.b64decode(re.findall(r"H4sI[\w+/=]+", page)[-1]))
    assert b'"sink::operator_count"' in listings and b'"_Z' not in listings


def test_targets_are_named_in_a_function_without_samples(program, recording):
    (symbol,) = annotate(recording, "main")
    assert symbol["samples"] == 0
    calls = [each["target"] for each in symbol["instructions"] if each.get("kind") == "call"]
    assert calls == re.findall(
        r"call \w+ <(.*)>", "\n".join(instructions_of(program, "main").values())
    )
    assert "clock@plt" in calls
    assert re.search(r"\(%rip\).*# total\n", listing(recording, "hot_loop"))


def test_arm64_names_what_adrp_reaches(tmp_path):
    program = compile_program("annotated.c", tmp_path / "a", compiler="aarch64-linux-gnu-gcc")
    made = recording_of(program, "aarch64")
    made.sample(MAP_BASE + symbols(program)["main"][0])
    path = made.write(tmp_path / "perf.data")
    found = annotate(path, "main") + annotate(path, "hot_loop")
    targets = {each.get("target") for symbol in found for each in symbol["instructions"]}
    assert {"total", "hot_loop", "clock@plt"} <= targets


def test_events_are_side_by_side_and_weighed_by_period(recording):
    (symbol,) = annotate(recording, "hot_loop")
    assert symbol["events"] == [
        {"name": "cycles", "samples": 11, "period": 40},
        {"name": "misses", "samples": 1, "period": 1},
    ]
    text = listing(recording, "hot_loop")
    assert re.search(r"^ +cycles +misses +Offset$", text, re.M)
    assert re.search(r"^ +25\.00 {8,}0 ", text, re.M)
    assert re.search(r"^ +75\.00 .* xor ", text, re.M)
    assert re.search(r"^ {8,}100\.00 .* ret", text, re.M)
    assert "11 samples, 80.00% of cycles" in text
    assert "misses" not in listing(recording, "hot_loop", "--event", "cycles")


def test_the_summary_starts_with_the_hottest_line(recording):
    text = listing(recording, "hot_loop", "-l", "--event", "cycles")
    assert re.search(r"Source line\n +75\.00  annotated.c:\d+  return value \*", text)


def test_without_a_symbol_the_hottest_come_first(recording):
    assert [each["name"] for each in annotate(recording)] == ["hot_loop", "warm_loop"]
    assert [each["name"] for each in annotate(recording, "--top", 1)] == ["hot_loop"]
    assert [each["name"] for each in annotate(recording, "--percent-limit", 50)] == ["hot_loop"]


def test_a_wrong_name_gets_suggestions(recording):
    assert "hot_loop" in pdata("annotate", "-i", recording, "hot_lop", status=1).stderr
    assert "warm_loop" in pdata("annotate", "-i", recording, "warm", status=1).stderr
    pdata("annotate", "-i", recording, "one", "two", status=2)
    assert "-i" in pdata("annotate", recording, status=2).stderr


def single_function(folder, code, offsets, name="f"):
    made = recording_of(write_elf(folder / "code.so", "x86_64", bytes.fromhex(code), name=name))
    for offset in offsets:
        made.sample(MAP_BASE + 0x1000 + offset)
    return made.write(folder / "perf.data")


def test_arrows(tmp_path):
    path = single_function(tmp_path, "7405" "48ffcf" "75fb" "c3", [2])
    assert listing(path, "f", env=UNICODE).split("Offset\n")[1].splitlines() == [
        "               0  ╭──   je     7 ↓",
        "  100.00       2: │╭→   dec    %rdi",
        "               5  │╰─   jne    2 ↑",
        "               7: ╰─→   ret",
    ]
    assert listing(path, "f").isascii()


def test_folding_keeps_what_is_near_a_sample(tmp_path):
    path = single_function(tmp_path, "90" * 100, [50])
    text = listing(path, "f", "--fold")
    assert text.count("nop") == 7
    assert re.findall(r"(\d+) instructions without samples", text) == ["47", "46"]


def test_a_sample_inside_an_instruction_is_counted_and_reported(tmp_path):
    (symbol,) = annotate(single_function(tmp_path, "48ffcf" "c3", [1, 3]), "f")
    assert offsets_with_samples(symbol) == {0: 1, 3: 1}
    assert symbol["misaligned_samples"] == 1


def test_names_stay_text(tmp_path):
    text = listing(single_function(tmp_path, "e8fbffffff", [0], name="a\x1b[2Jb"))
    assert "\x1b" not in text and "call   a\\x1b[2Jb" in text


def test_a_name_in_several_objects_lists_each(tmp_path):
    made = recording_of(write_elf(tmp_path / "one.so", "x86_64", b"\xc3"))
    write_elf(tmp_path / "two.so", "x86_64", b"\x90\xc3")
    made.sample(MAP_BASE + 0x1000, time=1)
    made.mmap(2, MAP_BASE, 1 << 20, tmp_path / "two.so", build_id=build_id(tmp_path / "two.so"))
    made.sample(MAP_BASE + 0x1000, pid=2, period=3)
    path = made.write(tmp_path / "perf.data")
    assert [each["dso"] for each in annotate(path, "f")] == ["two.so", "one.so"]
    assert "75.00%  f in two.so\n  25.00%  f in one.so\n" in listing(path, "f")
    assert [each["dso"] for each in annotate(path, "f", "--dsos", "one.so")] == ["one.so"]


def test_a_missing_binary_is_explained(tmp_path):
    path = single_function(tmp_path, "c3", [0])
    (tmp_path / "code.so").unlink()
    assert "code.so" in pdata("annotate", "-i", path, "f", status=1).stderr


NAMES = """
namespace shelf { struct Tree { int insert(int); int operator*(); }; }
int shelf::Tree::insert(int key) { return key + 1; }
int shelf::Tree::operator*() { return 2; }
extern "C" int plain() { return 3; }
extern "C" int nickname() __attribute__((weak, alias("plain")));
"""


@pytest.mark.parametrize(
    "asked, shown",
    [
        ("shelf::Tree::insert", "shelf::Tree::insert"),
        ("_ZN5shelf4Tree6insertEi", "shelf::Tree::insert"),
        ("Tree::insert", "shelf::Tree::insert"),
        ("operator*", "shelf::Tree::operator*"),
        ("*::ins?rt", "shelf::Tree::insert"),
        ("nickname", "plain"),
    ],
)
def test_ways_to_name_a_function(tmp_path, asked, shown):
    library = tmp_path / "names.so"
    run(need("g++"), "-shared", "-nostdlib", "-xc++", "-o", library, "-", input=NAMES)
    path = recording_of(library).write(tmp_path / "perf.data")
    assert [each["name"] for each in annotate(path, asked)] == [shown]


def test_a_stripped_function_is_known_by_its_bounds(tmp_path):
    program = compile_program("annotated.c", tmp_path / "other", "-O2")
    run(need("strip"), "-o", tmp_path / "stripped", program)
    address, size = symbols(program)["hot_loop"]
    made = recording_of(tmp_path / "stripped")
    made.sample(MAP_BASE + address)
    path = made.write(tmp_path / "perf.data")
    (symbol,) = annotate(path, f"unnamed@{address:#x}")
    assert (symbol["size"], symbol["samples"]) == (size, 1)
