"""Asks pdata to name chosen addresses, and binutils for the right answers."""

import re
from collections import Counter

from builder import CALLCHAIN, CONTEXT_USER, Recording
from support import need, pdata, perf, run

BASE = 0x55550000_0000


def build_id(path):
    return bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1])


def symbols(path, *flags):
    """The address of each defined symbol, by name."""
    lines = run(need("nm"), "--defined-only", *flags, path).stdout.splitlines()
    return {line.split(" ", 2)[2]: int(line.split()[0], 16) for line in lines}


def file_offset(path, address):
    listing = run("readelf", "-lW", path).stdout
    for fields in re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+)", listing):
        offset, start, size = (int(field, 16) for field in fields)
        if start <= address < start + size:
            return address - start + offset
    raise AssertionError(f"{path} does not load {address:#x}")


def recording_of(path, addresses, recorded_as=None, arch="x86_64", chains=False, **map_options):
    """One sample at each address of a program, mapped whole."""
    recording = Recording(arch=arch, sample_type=CALLCHAIN * chains)
    if "build_id" not in map_options:
        map_options["build_id"] = build_id(path)
    recording.mmap(1, BASE, 1 << 30, recorded_as or path, **map_options)
    shift = file_offset(path, addresses[0]) - addresses[0]
    for time, address in enumerate(addresses, 1):
        ip = BASE + address + shift
        recording.sample(ip, time=time, chain=[CONTEXT_USER, ip])
    return recording


def names(recording, folder, *flags, **options):
    """The name of each sample's function, in time order."""
    path = recording.write(folder / "names.data")
    lines = pdata("script", "-i", path, "-F", "ip,sym", *flags, **options).stdout.splitlines()
    return [line.split(None, 1)[1].strip() for line in lines]


def complaints(recording, folder, *flags, **options):
    """All that a report says, as one line."""
    result = pdata("report", "-i", recording.write(folder / "names.data"), *flags, **options)
    return " ".join((result.stdout + result.stderr).replace("#", " ").split())


def record(output, *arguments, **options):
    fast = ["-q", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "2000"]
    perf("record", *fast, "-o", output, *arguments, **options)
    return output


def parse_stacks(text):
    """From `script -F ip,sym`: each sample's names, innermost first."""
    blocks = [block.strip().splitlines() for block in text.split("\n\n")]
    return [tuple(line.split(None, 1)[1].strip() for line in block) for block in blocks if block]


def leaf_stacks(path, *flags):
    """The distinct stacks of the samples in leaf(), with their counts."""
    text = pdata("script", "-i", path, "-F", "ip,sym", "--no-inline", *flags).stdout
    return Counter(stack for stack in parse_stacks(text) if stack[0] == "leaf")


def names_everywhere(recording, folder, *flags):
    """The same, once it is known that an archive gives them unaided."""
    found = names(recording, folder, *flags)
    pdata("archive", folder / "names.data", "-o", folder / "names.archive", *flags)
    text = pdata("script", "-i", folder / "names.archive", "--file-only", "-F", "ip,sym").stdout
    assert [line.split(None, 1)[1].strip() for line in text.splitlines()] == found
    return found


def drop_section_headers(path, output):
    """A copy of a 64-bit ELF file, as sstrip would leave it."""
    content = bytearray(path.read_bytes())
    content[40:48], content[60:64] = bytes(8), bytes(4)
    output.write_bytes(content)
    return output
