"""Crowds, as in crowds.py, of what a recording carries to explain itself."""

import struct

from builder import CALLCHAIN
from crowds import KERNEL_CODE, PAGE
from jitdump import CODE, PID
from sections import (
    EVENT,
    IMAGE,
    NOTE,
    OBJECT,
    ORIGIN,
    PROGRAM,
    WHOLE_FILE,
    code,
    counted,
    event_section,
    function,
    image_section,
    object_section,
    program_info,
    program_section,
    sized,
    ulebs,
)

BUILD_ID = bytes(range(20))
NOP, RETURN = b"\x90", b"\xc3"
ONE_INT = struct.pack("<HBB5I4I", 0xEB9F, 1, 0, 24, 0, 16, 16, 3, 1, 1 << 24, 4, 32) + b"\0i\0"


def one_function(at=0):
    return {"symbols": [function(at, 2, "f")], "code": [code(at, NOP + RETURN)]}


def one_object(recording, addresses, **lists):
    """An object with these lists, and a sample at each address."""
    lists.setdefault("segments", WHOLE_FILE)
    recording.section(OBJECT, object_section(b"/absent", **lists))
    recording.mmap(1, PAGE, 1 << 30, "/absent")
    for time, address in enumerate(addresses):
        recording.sample(PAGE + address, time=time)


def one_long_function(recording, count, **lists):
    lists.setdefault("code", [code(0, NOP * count)])
    one_object(recording, range(count), symbols=[function(0, count, "f")], **lists)


def objects(recording, count):
    for n in range(1, count):
        section = object_section(b"/absent/%d" % n, segments=WHOLE_FILE, **one_function())
        recording.section(OBJECT, section)
        recording.mmap(1, n * PAGE, PAGE, f"/absent/{n}")
        recording.sample(n * PAGE, time=n)


def objects_at_one_path(recording, count):
    for n in range(1, count):
        section = object_section(b"/absent", inode=n, segments=WHOLE_FILE, **one_function())
        recording.section(OBJECT, section)
        recording.mmap(1, n * PAGE, PAGE, "/absent", inode=n)
        recording.sample(n * PAGE, time=n)


def maps_of_a_large_object(recording, count):
    """They differ in their inode, and the build id gives them all the one section."""
    symbols = [function(2, 2, f"f{n}") for n in range(count)]
    section = object_section(b"/absent", build_id=BUILD_ID, segments=WHOLE_FILE, symbols=symbols)
    recording.section(OBJECT, section)
    recording.build_id("/absent", BUILD_ID)
    for n in range(1, count):
        recording.mmap(1, n * PAGE, PAGE, "/absent", inode=n)
        recording.sample(n * PAGE + 2, time=n)


def versions_of_generated_code(recording, count):
    recording.mmap(PID, CODE, PAGE, "//anon")
    for n in range(1, count):
        version = PID, CODE, 2, n, n + 1
        recording.section(OBJECT, object_section(b"", 4, version=version, **one_function(CODE)))
        recording.sample(CODE, pid=PID, time=n)


def processes_with_generated_code(recording, count):
    for pid in range(PID, PID + count):
        version = pid, 0, 0, 0, 2**64 - 1
        recording.section(OBJECT, object_section(b"", 4, version=version, **one_function(CODE)))
        recording.mmap(pid, CODE, PAGE, "//anon")
        recording.sample(CODE, pid=pid)


def segments(recording, count):
    listed = [struct.pack("<QQQ", 2 * n, 4 * n, 2) for n in range(count)]
    one_object(recording, range(0, 2 * count, 2), segments=listed, **one_function())


def nested_functions(recording, count):
    symbols = [function(1, 2 * (count - n), f"f{n}") for n in range(count)]
    one_object(recording, range(count, 2 * count), symbols=symbols)


def functions_of_one_name(recording, count):
    symbols = [function(2, 2, "f")] * count
    one_object(recording, range(0, 2 * count, 2), symbols=symbols, code=[code(2, NOP * 2)] * count)


def small_functions_in_a_large_one(recording, count):
    symbols = [function(0, 4 * count, "large"), *(function(2, 1, f"f{n}") for n in range(count))]
    one_object(recording, range(2 * count, 3 * count), symbols=symbols)


def pieces_of_code(recording, count):
    one_long_function(recording, count, code=[code(0, NOP), *[code(1, NOP)] * count])


def jumps(recording, count):
    """Each goes as far as it can."""
    data = b"".join(struct.pack("<Bi", 0xE9, 5 * (count - 2 * n - 2)) for n in range(count))
    one_long_function(recording, len(data), code=[code(0, data)])


def source_lines(recording, count):
    one_long_function(
        recording,
        count,
        strings=[sized(b"%d.c" % n) for n in range(count)],
        lines=[ulebs(1, 1) + b"\1\0" + ulebs(0, n + 1, n + 1, 0) for n in range(count)],
        source_lines=[ulebs(n + 1, n + 1) + sized(b"text") for n in range(count)],
    )


def inlined_calls(recording, count):
    """One place with as many frames as it can have, and a sample at each of its bytes."""
    depth = min(count, 0xFFFF)
    frames = b"".join(ulebs(n + 1, 1, n + 1, 0) for n in range(depth))
    strings = [sized(b"f%d" % n) for n in range(depth)]
    lines = [ulebs(0, count) + struct.pack("<H", depth) + frames]
    one_long_function(recording, count, strings=strings, lines=lines)


def shortfalls(recording, count):
    listed = [b"\0" + sized(b"cause %d" % n, b"remedy") for n in range(count)]
    one_object(recording, range(count), shortfalls=listed)


def images(recording, count):
    for n in range(count):
        name, address = b"bpf_trampoline_%d" % n, KERNEL_CODE + n * PAGE
        recording.section(IMAGE, image_section(address, name, NOP + RETURN))
        recording.ksymbol(address, PAGE, name)
        recording.sample(address, time=n + 1)


def images_at_one_address(recording, count):
    name = b"bpf_trampoline_1"
    for n in range(count):
        recording.section(IMAGE, image_section(KERNEL_CODE, name, NOP + RETURN, 3 * n))
        recording.ksymbol(KERNEL_CODE, PAGE, name, time=3 * n)
        recording.sample(KERNEL_CODE, time=3 * n + 1)
        recording.ksymbol(KERNEL_CODE, PAGE, name, time=3 * n + 2, unregister=True)


def rewrites_of_a_dispatcher(recording, count):
    name = b"bpf_dispatcher_xdp"
    recording.ksymbol(KERNEL_CODE, PAGE, name)
    for n in range(count):
        offset = n % (PAGE // 2) * 2
        recording.section(IMAGE, image_section(KERNEL_CODE, name, NOP * 2, n, 2, offset))
        recording.sample(KERNEL_CODE + offset, time=n)


def pokes_of_an_image(recording, count):
    name = b"bpf_trampoline_1"
    recording.section(IMAGE, image_section(KERNEL_CODE, name, NOP * 100))
    recording.ksymbol(KERNEL_CODE, PAGE, name)
    for n in range(1, count):
        old, new = (0x90, 0xCC) if n % 2 else (0xCC, 0x90)
        recording.side(20, recording.pack("QHHBB2x", KERNEL_CODE + 1, 1, 1, old, new), time=n)
        recording.sample(KERNEL_CODE + 1, time=n)


def loaded_programs(recording, count, stride=64):
    name, entries = f"bpf_prog_{0:016x}_f", []
    for n in range(1, count):
        address = KERNEL_CODE + n * stride
        entries.append(program_info(n, address))
        recording.section(PROGRAM, program_section(n, b"target"))
        recording.ksymbol(address, 2, name, time=4 * n)
        recording.side(18, recording.pack("HHI8x", 1, 0, n), time=4 * n + 1)
        recording.sample(address, time=4 * n + 2)
        recording.ksymbol(address, 2, name, time=4 * n + 3, unregister=True)
    recording.features[25] = counted(entries)
    recording.features[26] = counted([struct.pack("<I", n) + sized(ONE_INT) for n in range(count)])


def loaded_programs_at_one_address(recording, count):
    loaded_programs(recording, count, stride=0)


def typed_events(recording, count):
    for n in range(1, min(count, 0xFFFF)):
        recording.event(f"e{n}", CALLCHAIN, config=10)
        recording.section(EVENT, event_section(ONE_INT, 1, n))
        recording.sample(PAGE, time=n, event=n)


def remarks(recording, count):
    for n in range(count):
        withheld = struct.pack("<I", 1 + n % 4) + sized(b"cause %d" % n)
        recording.section(ORIGIN, sized(b"") + counted([withheld]))
        recording.section(NOTE, b"note %d" % n)
        recording.mmap(-1, KERNEL_CODE + n * PAGE, PAGE, f"/absent/m{n}.ko")
        recording.sample(KERNEL_CODE + n * PAGE, time=n)


SECTION_CROWDS = [
    objects,
    objects_at_one_path,
    maps_of_a_large_object,
    versions_of_generated_code,
    processes_with_generated_code,
    segments,
    nested_functions,
    functions_of_one_name,
    small_functions_in_a_large_one,
    pieces_of_code,
    jumps,
    source_lines,
    inlined_calls,
    shortfalls,
    images,
    images_at_one_address,
    rewrites_of_a_dispatcher,
    pokes_of_an_image,
    loaded_programs,
    loaded_programs_at_one_address,
    typed_events,
    remarks,
]
