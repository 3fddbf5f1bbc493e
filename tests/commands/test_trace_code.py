"""A trace is decoded with the code that was there at the time."""

import re
import struct

import pytest
from jitdump import CODE, PID, Jitdump
from machine_code import write_elf
from sections import IMAGE, code, object_section
from spec.reader import Recording as Reader
from stepping import build_id
from support import ROOT, compile_program, pdata, pdata_json
from tracing import (
    MTC,
    TSC,
    Pt,
    Step,
    Steps,
    disassemble,
    gaps,
    instructions,
    kind_of,
    path_of,
    pt_recording,
)

KERNEL = 0xFFFFFFFF81000000
OBJECT = 4
BPF_EVENT, BPF_PROG_INFO = 18, 25


def listing_of(data, address, folder):
    (folder / "code").write_bytes(data)
    return disassemble(folder / "code", 0, len(data), address)


def as_step(ip, instruction):
    return Step(ip, len(instruction.bytes), kind_of(instruction.text))


def test_a_program_that_changes_its_code(tmp_path):
    # The first counts down from 3; the second jumps over some bytes and returns 7.
    bodies = ["b803000000ffc875fcc3", "eb039090cc31c083c007c3"]
    steps = Steps(compile_program("rewriter.c", tmp_path / "rewriter"), *bodies, function="rewrite")
    versions = [listing_of(bytes.fromhex(body), CODE, tmp_path) for body in bodies]
    recording, pt, dump, loads = pt_recording(monotonic=True), Pt(), Jitdump(), 0
    for each in steps.maps:
        recording.mmap(PID, each.start, each.size, each.path, each.offset)
        recording.build_id(each.path, build_id(each.path))
    recording.mmap(PID, CODE, 4096, "//anon")
    recording.mmap(PID, 0x1000, 0x1000, tmp_path / f"jit-{PID}.dump")
    pt.begin(steps.addresses[0])
    for ip, after in zip(steps.addresses, steps.addresses[1:]):
        if after == CODE:
            dump.load(pt.now, 0, f"version{loads}", bytes.fromhex(bodies[loads]), loads)
            loads += 1
            pt.now += 200
        found = versions[loads - 1][ip] if ip >> 12 == CODE >> 12 else steps.instruction(ip)
        pt.step(as_step(ip, found), after)
    pt.interrupt(steps.addresses[-1])
    dump.write(tmp_path)
    recording.trace(pt.data, time=pt.now, pid=PID, tid=PID)
    file = recording.write(tmp_path / "perf.data")
    pdata("archive", file, "-o", tmp_path / "archive")

    assert loads == 2 and instructions(file) == steps.addresses[:-1]
    assert instructions(tmp_path / "archive", "i1i", "--file-only") == steps.addresses[:-1]
    rows = pdata_json("report", file, "--sort", "symbol")["events"][-1]["rows"]
    counts = {row["symbol"]: row["period"] for row in rows}
    assert (counts["version0"], counts["version1"]) == (8, 4)


@pytest.mark.parametrize("timing", [TSC | MTC, TSC])
def test_exec_puts_another_program_at_the_same_addresses(timing, tmp_path):
    recording, pt, ran = pt_recording(timing), Pt(timing=timing), []
    for level in "-O0", "-O2":
        program = compile_program("branchy.c", tmp_path / f"branchy{level}", level)
        steps = Steps(program, 10, function="work")
        pt.now += 1000
        recording.comm(PID, program.name, time=pt.now - 500, is_exec=True)
        # A coarse clock still stands at a time before the map, as after dlopen.
        mapped = pt.now + (50 if timing == TSC else -400)
        for each in steps.maps:
            recording.mmap(PID, each.start, each.size, each.path, each.offset, time=mapped)
            recording.build_id(each.path, build_id(each.path))
        path, then = path_of(steps)
        pt.run(path, then)
        ran += [step.ip for step in path]
    recording.trace(pt.data, time=pt.now + 1, pid=PID, tid=PID)
    assert instructions(recording.write(tmp_path / "perf.data")) == ran


def test_dlopen_puts_another_library_at_the_same_addresses(tmp_path):
    loader = compile_program("loader.c", tmp_path / "loader")
    recording, pt, libraries, places, ran = pt_recording(), Pt(), [], set(), []
    for level in "-O0", "-O2":
        library = compile_program("branchy.c", tmp_path / f"{level}.so", level, "-shared", "-fPIC")
        libraries.append(library)
        steps = Steps(loader, *libraries, function="use")
        pt.now += 1000
        for each in steps.maps:
            if each.path == str(library) or not ran:
                recording.mmap(PID, each.start, each.size, each.path, each.offset, pt.now - 400)
        path, then = path_of(steps)
        pt.run(path, then)
        places |= {each.start for each in steps.maps if each.path == str(library)}
        ran += [step.ip for step in path]
    recording.trace(pt.data, time=pt.now + 1, pid=PID, tid=PID)
    assert len(places) == 1 and instructions(recording.write(tmp_path / "perf.data")) == ran


def run_straight(pt, listing, start):
    """Go through kernel code, taking no conditional branch. What it calls is filtered out."""
    ran, ip = [], start
    pt.now += 1000
    pt.begin(ip)
    while True:
        step, words = as_step(ip, listing[ip]), listing[ip].text.split()
        ran.append(ip)
        if step.kind == "return":
            pt.end()
            return ran
        ip = int(words[1], 16) if step.kind == "jump" else ip + step.size
        if step.kind == "call":
            pt.end(int(words[1], 16))
            pt.begin(ip)
        else:
            pt.step(step, ip)


def test_a_trampoline_from_a_guest_before_and_after_the_kernel_patches_it(tmp_path):
    guest = Reader((ROOT / "tests/fixtures/bpf.data").read_bytes())
    (line,) = [each for each in guest.images() if each.startswith("bpf_trampoline")]
    name, address, image = line.split()
    address, image = int(address, 16), bytes.fromhex(image)
    recording, pt = pt_recording(kernel=True), Pt()
    recording.ksymbol(address, len(image), name)
    for kind, content in guest.tail_sections():
        if kind == IMAGE:
            recording.section(kind, content)
    listing = listing_of(image, address, tmp_path)
    before = run_straight(pt, listing, address)

    # On detaching, a nop after the call of the function becomes a jump to the epilogue.
    nop = next(ip for ip in before if listing[ip].text.startswith("nopl"))
    epilogue = next(ip for ip in reversed(before) if listing[ip].text.startswith("movabs"))
    jump = b"\xe9" + struct.pack("<i", epilogue - nop - 5)
    recording.poke(nop, listing[nop].bytes, jump, pt.now + 500)
    patched = image[: nop - address] + jump + image[nop - address + 5 :]
    after = run_straight(pt, listing_of(patched, address, tmp_path), address)
    recording.trace(pt.data, time=pt.now + 1)

    file = recording.write(tmp_path / "perf.data")
    assert len(after) < len(before) and gaps(file, "--file-only") == []
    assert instructions(file, "i1i", "--file-only") == before + after


def test_a_bpf_program_from_a_guest_only_while_it_is_loaded(tmp_path):
    guest = Reader((ROOT / "tests/fixtures/bpf.data").read_bytes())
    programs = guest.feature(BPF_PROG_INFO)
    info_size, _, _, _, program_id, tag, _, _, code_at = struct.unpack_from(
        "<IIQII8sIIQ", programs, 4
    )
    addresses_at, sizes_at = struct.unpack_from("<QQ", programs, 20 + 112)
    arrays = programs[20 + info_size :]
    (address,) = struct.unpack_from("<Q", arrays, addresses_at)
    (size,) = struct.unpack_from("<I", arrays, sizes_at)
    listing = listing_of(arrays[code_at : code_at + size], address, tmp_path)

    recording, pt = pt_recording(kernel=True), Pt()
    recording.features[BPF_PROG_INFO] = programs
    recording.ksymbol(address, size, "bpf_prog_traced", time=pt.now)
    recording.side(BPF_EVENT, recording.pack("HHI8s", 1, 0, program_id, tag), time=pt.now)
    ran = run_straight(pt, listing, address)
    recording.side(BPF_EVENT, recording.pack("HHI8s", 2, 0, program_id, tag), time=pt.now + 400)
    recording.ksymbol(address, size, "bpf_prog_traced", time=pt.now + 400, unregister=True)
    run_straight(pt, listing, address)
    recording.trace(pt.data, time=pt.now + 1)

    file = recording.write(tmp_path / "perf.data")
    assert len(ran) > 10 and instructions(file, "i1i", "--file-only") == ran
    assert gaps(file, "--file-only")


@pytest.mark.parametrize("saved", [0, 1], ids=["saved before", "saved after"])
def test_a_static_key_in_the_kernel_is_as_it_was_at_the_time(saved, tmp_path):
    bodies = [bytes.fromhex(key + "ffc0ffc0c3") for key in ("0f1f440000", "e902000000")]
    recording, pt = pt_recording(kernel=True), Pt()
    recording.mmap(-1, KERNEL, 1 << 20, "[kernel.kallsyms]_text", KERNEL)
    text = [code(KERNEL, bodies[saved])]
    identity = (0, KERNEL, 1 << 20, 0, 2**64 - 1)
    recording.section(
        OBJECT, object_section(b"[kernel.kallsyms]_text", 2, code=text, version=identity)
    )
    ran = run_straight(pt, listing_of(bodies[0], KERNEL, tmp_path), KERNEL)
    recording.poke(KERNEL, bodies[0][:5], bodies[1][:5], pt.now + 500)
    ran += run_straight(pt, listing_of(bodies[1], KERNEL, tmp_path), KERNEL)
    recording.trace(pt.data, time=pt.now + 1)
    file = recording.write(tmp_path / "perf.data")
    assert len(ran) == 7 and instructions(file, "i1i", "--file-only") == ran
    shown = pdata("script", "-i", file, "--file-only", "--insn-trace").stdout
    assert re.findall("insn: (0f|e9)", shown) == ["0f", "e9"]


def test_an_endless_circle_of_jumps_is_a_gap(tmp_path):
    write_elf(tmp_path / "circle", "x86_64", bytes.fromhex("90eb0090ebfb"))
    recording, pt = pt_recording(), Pt()
    recording.mmap(PID, 0x10000, 0x2000, tmp_path / "circle")
    pt.begin(0x11000)
    pt.target(0x11000)
    recording.trace(pt.data, time=pt.now, pid=PID, tid=PID)
    assert gaps(recording.write(tmp_path / "perf.data")) == ["the trace does not fit the code"]
