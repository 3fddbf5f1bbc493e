"""Runs a command with one thing going wrong, at one moment after another.

A few moments are tried in each command, or all of them with PDATA_FAULTS=all.
"""

import os
import re
import shutil

import pytest
from reading import complaint, is_sanitized, run_limited
from support import PDATA, compile_program, run

MOMENTS = 3
PRECIOUS = b"an earlier output"


def build_library(folder):
    if is_sanitized():
        pytest.skip("a sanitizer has the allocator")
    return compile_program("faults.c", folder / "faults.so", "-shared", "-fPIC", "-D_GNU_SOURCE")


class Trial:
    """One run with a fault at moment `at`, or none at 0.

    It works in a fresh copy of the folder `scene`, where an output called "out" already exists.
    """

    def __init__(self, library, words, scene, folder, fault, at=0, path=""):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(scene, folder)
        (folder / "out").write_bytes(PRECIOUS)
        report = folder / "report"
        settings = f"LD_PRELOAD={library}", f"FAULT={fault}", f"FAULT_AT={at}"
        settings += f"FAULT_PATH={path}", f"FAULT_REPORT={report}"
        self.result = run_limited(words, folder, settings)
        self.status = self.result.returncode
        self.output = (folder / "out").read_bytes() if (folder / "out").exists() else None
        self.new_files = set(os.listdir(folder)) - {*os.listdir(scene), "out", "report"}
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

    def failed_in_fragile_library(self):
        """These two may crash, or leak their own blocks, when one of their allocations fails."""
        return re.search(rb"/lib(dw|traceevent)[-.]", self.result.stderr)

    def untidiness(self, sound):
        """What is wrong with the way that it ended, beside the `sound` run; or nothing."""
        if problem := complaint(self.result):
            return problem
        if b"did not survive" in self.result.stderr and not self.failed_in_fragile_library():
            return "crashed"
        if self.unfreed > sound.unfreed and not self.failed_in_fragile_library():
            return f"leaked {self.unfreed - sound.unfreed} blocks"
        litter = self.new_files - sound.new_files
        return f"left {litter} behind" if litter else ""


def check_each_moment(setup, judge):
    """`setup` has Trial's arguments up to the fault, and judge(trial, sound) names any problem."""
    sound = Trial(*setup)
    assert sound.status == 0, sound.result.stderr
    problems = {}
    for at in sound.moments():
        trial = Trial(*setup, at)
        if problem := trial.untidiness(sound) or judge(trial, sound):
            problems[trial.place(), problem[:80]] = at
    assert not problems, "\n".join(f"at {at}: {place}" for place, at in problems.items())
    return sound.chances
