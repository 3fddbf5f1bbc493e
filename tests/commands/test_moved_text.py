"""Code that was moved onto huge pages keeps its names, and code that was replaced does not."""

import pytest
from builder import Recording
from jitdump import PID
from naming import BASE, build_id, file_offset, names_everywhere, symbols
from support import need, run

HUGE = 2 << 20


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Its three functions take a huge page each."""
    path = tmp_path_factory.mktemp("huge") / "app"
    source = "".join(f".globl {name}\n{name}: .fill {HUGE}\n" for name in ("head", "hot", "tail"))
    run(need("gcc"), "-shared", "-nostdlib", "-x", "assembler", "-", "-o", path, input=source)
    return path


def map_pages(recording, program, first, count):
    offset = file_offset(program, symbols(program)["head"]) + first * HUGE
    start = BASE + first * HUGE
    recording.mmap(PID, start, count * HUGE, program, offset, build_id=build_id(program))


def name_of_hot(recording, folder):
    recording.sample(BASE + HUGE + 16, pid=PID, time=9)
    return names_everywhere(recording, folder)[0]


@pytest.mark.parametrize("name", ["//anon", "/anon_hugepage (deleted)"])
def test_the_programs_code_stays(program, tmp_path, name):
    recording = Recording()
    map_pages(recording, program, 0, 3)
    recording.mmap(PID, BASE + HUGE, HUGE, name, time=1, prot=3)
    recording.mmap(PID, BASE + HUGE, HUGE, name, time=2)
    assert name_of_hot(recording, tmp_path) == "hot"

    (tmp_path / f"perf-{PID}.map").write_text(f"{BASE + HUGE:x} 20 generated\n")
    recording.sample(BASE + HUGE + 32, pid=PID, time=8)
    assert names_everywhere(recording, tmp_path) == ["hot", "generated"]


def test_a_library_that_was_moved_before_the_recording_began(program, tmp_path):
    recording = Recording()
    recording.mmap(PID, 0x1000, 0x1000, "/gone/main")
    map_pages(recording, program, 0, 1)
    recording.mmap(PID, BASE + HUGE, HUGE, "//anon")
    map_pages(recording, program, 2, 1)
    assert name_of_hot(recording, tmp_path) == "hot"


@pytest.mark.parametrize(
    "is_library, size", [(True, HUGE), (False, 4096), (False, 3 * HUGE)], ids=str
)
def test_code_that_may_have_been_replaced_is_not_named(program, tmp_path, is_library, size):
    recording = Recording()
    if is_library:
        recording.mmap(PID, 0x1000, 0x1000, "/gone/main")
    map_pages(recording, program, 0, 3)
    recording.mmap(PID, BASE + HUGE, size, "//anon", time=1)
    assert name_of_hot(recording, tmp_path) == "[unknown]"
