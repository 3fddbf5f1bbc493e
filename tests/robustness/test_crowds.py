"""Very many of one thing cost in proportion, which the limits on each run are there to show."""

import pytest
from crowds import CROWDS, crowded, deep_stacks, events, generations, modules, replaced_files
from reading import COMMANDS, complaint, run_limited

pytestmark = pytest.mark.uninstrumented


def check(crowd, count, names, folder):
    crowded(crowd, count).write(folder / "in")
    for name in names:
        result = run_limited(COMMANDS[name], folder)
        assert complaint(result) == "", name
        assert result.returncode == 0 or b"limit of" in result.stderr, name


@pytest.mark.parametrize(
    "crowd, count, names",
    [
        (events, 65536, ["report", "diff", "firefox", "speedscope", "pprof"]),
        (generations, 70000, ["script"]),
        (modules, 70000, ["report"]),
        (replaced_files, 70000, ["report"]),
    ],
)
def test_a_great_crowd(crowd, count, names, tmp_path):
    check(crowd, count, names, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("crowd", CROWDS)
def test_each_crowd_in_each_command(crowd, tmp_path):
    # A call graph under each frame of a deep stack is that large.
    names = [name for name in COMMANDS if (crowd, name) != (deep_stacks, "report")]
    check(crowd, 10000, names, tmp_path)
