"""Allocations and writes that fail, and files that shrink, at one moment after another.

A few moments are tried in each command, or all of them with PDATA_FAULTS=all.
"""

import os
import re
import shutil

import pytest
import scenes
from reading import COMMANDS, complaint, is_sanitized, run_limited
from support import PDATA, ROOT, compile_program, run

MOMENTS = 3
PRECIOUS = b"an earlier output"
pytestmark = pytest.mark.uninstrumented


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if is_sanitized():
        pytest.skip("a sanitizer has the allocator")
    return compile_program(
        "faults.c", tmp_path_factory.mktemp("faults") / "a.so", "-shared", "-fPIC", "-D_GNU_SOURCE"
    )


@pytest.fixture(scope="module")
def program(library):
    return scenes.Program(library.with_name("shares"))


@pytest.fixture(params=["with-a-binary", "self-contained"])
def recording(request, program):
    if request.param == "self-contained":
        return ROOT / "tests" / "fixtures" / "bpf.data"
    return scenes.two_events(program, program.path.with_name("made-up.data"))


class Trial:
    """One run with a fault at moment `at`, or none at 0, over an output that already exists."""

    def __init__(self, library, name, recording, folder, fault, at=0, path=""):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        shutil.copyfile(recording, folder / "in")
        (folder / "out").write_bytes(PRECIOUS)
        report = folder / "report"
        settings = f"LD_PRELOAD={library}", f"FAULT={fault}", f"FAULT_AT={at}"
        settings += f"FAULT_PATH={path}", f"FAULT_REPORT={report}"
        self.result = run_limited(name, folder, settings)
        self.status = self.result.returncode
        self.output = (folder / "out").read_bytes()
        self.litter = set(os.listdir(folder)) - {"in", "out", "folder", "report"}
        counts = report.read_text().split() if report.exists() else (0, 0)
        self.chances, self.unfreed = map(int, counts)

    def moments(self):
        step = 1 if os.environ.get("PDATA_FAULTS") == "all" else self.chances // MOMENTS + 1
        return range(self.chances, 0, -step)

    def place(self):
        """The functions that asked for the allocation that failed."""
        offsets = re.findall(rb"pdata(?:\(\+|\[)(0x\w+)", self.result.stderr)[:5]
        lines = run("addr2line", "-fe", PDATA, *map(bytes.decode, offsets)).stdout.split("\n")
        return " < ".join(lines[:-1:2])

    def problem(self, sound):
        """It must fail cleanly, or else give just what the `sound` run gave."""
        if problem := complaint(self.result):
            return problem
        if self.unfreed > sound.unfreed:
            return f"leaked {self.unfreed - sound.unfreed} blocks"
        if self.litter:
            return f"left {self.litter} behind"
        if self.status == 1:
            return "" if self.output in (PRECIOUS, sound.output) else "damaged the output"
        found, expected = ((each.status, each.output, each.result.stdout) for each in (self, sound))
        return "" if found == expected else "gave another result without failing"


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("fault", ["allocation", "write"])
def test_a_failure_is_clean(library, fault, name, recording, tmp_path):
    setup = library, name, recording, tmp_path / "run", fault
    sound = Trial(*setup)
    assert sound.status == 0 and (sound.chances or name == "extract")
    problems = {}
    for at in sound.moments():
        trial = Trial(*setup, at)
        if problem := trial.problem(sound):
            problems[trial.place()] = f"at {at}: {problem[:80]}"
        assert fault != "write" or b"No space left" in trial.result.stderr
    assert not problems, "\n".join(f"{place} {text}" for place, text in problems.items())


@pytest.mark.parametrize("name", COMMANDS)
def test_a_recording_that_shrinks(library, name, recording, tmp_path):
    setup = library, name, recording, tmp_path / "run", "shrink"
    sound = Trial(*setup)
    early = range(1, min(sound.chances, 64), 16)
    for at in [*early, *sound.moments()]:
        trial = Trial(*setup, at, "in")
        assert complaint(trial.result) == "", at
        if trial.status == 0 and name != "repair":
            assert trial.problem(sound) == "", at


@pytest.mark.parametrize("name", ["report", "annotate", "pprof", "archive"])
def test_a_binary_that_shrinks(library, name, tmp_path):
    program = scenes.Program(tmp_path / "shares")
    whole = program.path.read_bytes()
    recording = scenes.two_events(program, tmp_path / "made-up.data")
    setup = library, name, recording, tmp_path / "run", "shrink"
    for at in Trial(*setup).moments():
        program.path.write_bytes(whole)
        assert complaint(Trial(*setup, at, program.path).result) == "", at
