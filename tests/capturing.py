"""What the tests of capture share. They read its files with perf, as the independent witness."""

import contextlib
import os
import re
import shutil
import struct
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from support import PDATA, compile_program, need, pdata, perf, run

# These tests sample user space only, so that they ask nothing of this machine's kernel.
CLOCK = ("-e", "cpu-clock:u")


def build_workload(folder, *flags):
    return compile_program("captured.c", folder / "captured", "-pthread", "-no-pie", *flags)


@contextlib.contextmanager
def ordinary_user(*programs, uid=65534):
    """A folder with copies of pdata and these programs, and how to run one there without root."""
    drop = [need("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(PDATA, folder / "pdata")
        for program in programs:
            shutil.copy(program, folder)
        prefix = drop if os.getuid() == 0 else []
        yield folder, lambda *command, **options: run(*prefix, *command, cwd=folder, **options)


def symbol(program, name):
    """The address, file offset and size of a symbol, as binutils give them."""
    line = re.search(rf"^(\w+) (\w+) . {name}$", run(need("nm"), "-S", program).stdout, re.M)
    address, size = int(line[1], 16), int(line[2], 16)
    segments = re.findall(r"LOAD +(\w+) (\w+)", run(need("readelf"), "-lW", program).stdout)
    offset, start = max((int(o, 16), int(s, 16)) for o, s in segments if int(s, 16) <= address)
    return address, address - start + offset, size


def counting(workload):
    """Arguments for an event that gives exactly one sample for each call of counted()."""
    event = ("-e", f"mem:{symbol(workload, 'counter')[0]:#x}/8:w:u")
    if perf("stat", *event, "true", status=None).returncode:
        pytest.skip("this machine has no breakpoints")
    return event


def capture(output, *arguments, **options):
    return pdata("capture", "-o", output, *arguments, **options)


@contextlib.contextmanager
def background(*command, **options):
    options.setdefault("stderr", subprocess.PIPE)
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def capturing(output, *arguments, **options):
    return background(PDATA, "capture", "-o", output, *arguments, **options)


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def perf_lines(path, fields, *options):
    """The words of each line that `perf script` prints."""
    text = perf("script", "-f", "-i", path, "-F", fields, *options).stdout
    return [line.split() for line in text.splitlines() if line.strip()]


def perf_counts(path, fields):
    return Counter(" ".join(words) for words in perf_lines(path, fields, "-G"))


def perf_functions(path):
    return Counter(" ".join(words[1:]) for words in perf_lines(path, "ip,sym", "-G"))


def perf_attrs(path):
    """Each event's name, and its attr as perf prints it."""
    lines = perf("evlist", "-f", "-v", "-i", path).stdout.splitlines()
    return [tuple(line.split(": ", 1)) for line in lines if not line.startswith("#")]


def stored_records(path):
    """The type and the bytes of each record of a finished file, with any trace that follows."""
    data = path.read_bytes()
    at, size = struct.unpack_from("=QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("=IHH", data, at)
        length += struct.unpack_from("=Q", data, at + 8)[0] if kind == 71 else 0
        yield kind, data[at:][:length]
        at += length
