"""Recordings that between them take the reading commands through each parser and library.

Each function fills a folder, where the recording is called "in".
"""

import gzip
import shutil

import scenes
from accesses import counted_run, false_sharing
from capturing import CLOCK, capture
from crowds import crowded
from jitdump import CODE, PID, jit_recording, reusing_dump
from reading import COMMANDS
from section_crowds import loaded_programs, remarks, typed_events, versions_of_generated_code
from stepping import Steps, stepped_recording
from support import ROOT, compile_program, pdata, pdata_json_lines
from waiting import a_bit_of_each

FIXTURE = ROOT / "tests" / "fixtures" / "bpf.data"


def with_a_binary(folder):
    scenes.two_events(scenes.Program(folder.with_name("shares")), folder / "in")


def self_contained(folder):
    shutil.copyfile(FIXTURE, folder / "in")


def compressed_twice(folder):
    pdata("convert", FIXTURE, "--pipe", "-z", "-o", folder / "in")
    (folder / "in").write_bytes(gzip.compress((folder / "in").read_bytes()))


def saved_stacks(folder):
    """One sample to unwind, through a binary whose debug sections are compressed."""
    flags = "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-gz", "-static"
    program = compile_program("stacks.c", folder.with_name("stacks"), *flags)
    whole = folder.with_name("whole.data")
    capture(whole, *CLOCK, "--call-graph", "dwarf", "--no-embed", program)
    samples = pdata_json_lines("dump", "--type", "SAMPLE", whole)
    moment = "{}.{:09}".format(*divmod(int(samples[len(samples) // 2]["time"]), 10**9))
    pdata("convert", whole, "--time", f"{moment},{moment}", "-o", folder / "in")


def generated_code(folder):
    reusing_dump().write(folder)
    (folder / f"perf-{PID}.map").write_text(f"{CODE + 0x400:x} 40 _ZN4Tree4growEi\n")
    samples = (1, 11), (0x100, 16), (1, 21), (0x410, 22)
    jit_recording(samples, monotonic=True).write(folder / "in")


def tracepoints(folder):
    scenes.tracepoint().write(folder / "in")


def waits(folder):
    a_bit_of_each().write(folder / "in")


def branch_stacks(folder):
    steps = Steps(compile_program("branchy.c", folder.with_name("branchy")), 20, function="work")
    stepped_recording(steps).write(folder / "in")


def memory_accesses(folder):
    program = compile_program("contended.c", folder.with_name("contended"), "-no-pie", "-pthread")
    false_sharing(program).write(folder / "in")


def counters(folder):
    counted_run(3).write(folder / "in")


def other_sections(folder):
    recording = crowded(versions_of_generated_code, 3)
    for crowd in loaded_programs, remarks, typed_events:
        crowd(recording, 2)
    recording.write(folder / "in")


# The commands that need more than samples of a clock.
SPECIAL_SCENES = {
    waits: ["wall", "wall-firefox", "latency", "timehist", "trace", "lock"],
    branch_stacks: ["branches", "blocks", "history", "autofdo", "llvm-sample", "bolt"],
    memory_accesses: ["mem", "c2c"],
    counters: ["stat"],
}
GENERAL = [name for name in COMMANDS if name not in sum(SPECIAL_SCENES.values(), [])]

# The commands to try on each.
SCENES = {
    **SPECIAL_SCENES,
    with_a_binary: GENERAL,
    self_contained: [
        *("dump", "script", "report", "annotate-json", "verify", "diff", "html"),
        *("convert-endian", "repair", "archive", "redact", "extract"),
    ],
    compressed_twice: ["dump", "stats", "report", "verify", "convert", "repair"],
    saved_stacks: ["script", "report", "annotate", "archive", "unwind"],
    generated_code: ["script", "report", "annotate", "archive"],
    tracepoints: ["dump", "script", "script-json", "convert-endian", "redact"],
    other_sections: ["dump", "report", "annotate", "convert-endian", "redact"],
}
