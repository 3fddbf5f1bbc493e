"""Very many of one thing cost in proportion, which the limits on each run are there to show."""

import re

import pytest
from crowds import CROWDS, crowded, deep_stacks, events, generations, modules, replaced_files
from jitdump import Jitdump, jit_recording
from reading import COMMANDS, complaint, run_limited
from section_crowds import (
    SECTION_CROWDS,
    loaded_programs,
    objects_at_one_path,
    processes_with_generated_code,
)

pytestmark = pytest.mark.uninstrumented


def check(crowd, count, names, folder):
    crowded(crowd, count).write(folder / "in")
    for name in names:
        result = run_limited(COMMANDS[name], folder)
        assert complaint(result) == "", name
        # A crowd has no waits, branches or memory samples, and is told how to record them.
        refusal = rb"limit of|may join|[Rr]ecord (them |it )?with|pdata \w+ record|capture -"
        assert result.returncode == 0 or re.search(refusal, result.stderr), name


@pytest.mark.parametrize(
    "crowd, count, names",
    [
        (events, 65536, ["report", "diff", "firefox", "speedscope", "pprof"]),
        (generations, 70000, ["script"]),
        (modules, 70000, ["report"]),
        (replaced_files, 70000, ["report"]),
        (objects_at_one_path, 50000, ["report"]),
        (processes_with_generated_code, 30000, ["report"]),
        (loaded_programs, 40000, ["dump", "redact"]),
    ],
)
def test_a_great_crowd(crowd, count, names, tmp_path):
    check(crowd, count, names, tmp_path)


def test_a_crowd_at_one_address_of_a_jitdump(tmp_path):
    dump, times = Jitdump(), range(100000)
    for time in times:
        dump.load(time, 0, "f", b"\xc3", index=time)
    dump.write(tmp_path)
    jit_recording([(0, time) for time in times], monotonic=True).write(tmp_path / "in")
    result = run_limited("script -i in -F ip,sym", tmp_path)
    assert result.stdout.split()[1::2] == [b"f"] * len(times)


@pytest.mark.slow
@pytest.mark.parametrize("crowd", CROWDS + SECTION_CROWDS)
def test_each_crowd_in_each_command(crowd, tmp_path):
    # A call graph under each frame of a deep stack is that large.
    names = [name for name in COMMANDS if (crowd, name) != (deep_stacks, "report")]
    check(crowd, 10000, names, tmp_path)
