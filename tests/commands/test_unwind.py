"""DWARF unwinding, source lines and inline frames."""

import re
import shutil
import struct

import pytest
from builder import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, Recording
from naming import BASE, build_id, leaf_stacks, parse_stacks, record, recording_of, symbols
from support import ROOT, compile_program, need, pdata, pdata_json, run

NO_FRAME_POINTER = "-fomit-frame-pointer"
DWARF = ["--call-graph", "dwarf", "-N"]
PLAIN = ("leaf", "middle", "realigned", "main")
REGS_USER, STACK_USER = 1 << 12, 1 << 13


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("stacks.c", tmp_path_factory.mktemp("unwind") / "a", NO_FRAME_POINTER)


def only_stack(path, *flags):
    (stack,) = leaf_stacks(path, *flags)
    return stack


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("layout", ["-pie", "-no-pie", "-Wl,-z,max-page-size=0x200000"])
def test_every_linker_and_layout_gives_the_same_stack(tmp_path, linker, layout):
    need(f"ld.{linker}")
    flags = [NO_FRAME_POINTER, f"-fuse-ld={linker}", layout]
    binary = compile_program("stacks.c", tmp_path / "a", *flags)
    stack = only_stack(record(tmp_path / "perf.data", *DWARF, binary))
    assert (stack[:4], stack[-1]) == (PLAIN, "_start")


@pytest.mark.parametrize("way, caller", [("signal", "handler"), ("callback", "compare")])
def test_through_the_c_library(program, tmp_path, way, caller):
    stack = only_stack(record(tmp_path / "perf.data", *DWARF, program, way))
    assert stack[:3] == ("leaf", "middle", caller)
    assert "main" in stack[4:] and stack[-1] == "_start"


def test_through_the_vdso(program, tmp_path):
    path = record(tmp_path / "perf.data", *DWARF, program, "vdso")
    blocks = pdata("script", "-i", path, "-F", "ip,sym,dso", "--no-inline").stdout.split("\n\n")
    inside = [block for block in blocks if "[vdso]" in block]
    assert inside and all(" ask_time " in block and " main " in block for block in inside)


def test_a_stack_that_was_cut_short_is_reported(program, tmp_path):
    path = record(tmp_path / "perf.data", *DWARF, program, "deep")
    assert set(only_stack(path)[2:]) == {"deep"}
    report = pdata("report", "-i", path, "-g", "none")
    assert "truncated" in report.stderr and "dwarf,65528" in report.stderr


def test_who_saved_all_that_can_be_saved_is_not_told_to_save_more(tmp_path):
    binary, at = assemble(tmp_path, "frames_i386.S", "gcc", "-m32")
    registers = {6: 0, 7: 0xFFFE_0000, 8: at["in_leaf"]}
    path = built(tmp_path, "i686", binary, registers, [0xFFFF_8000, at["in_main"]], "I", 65528)
    said = pdata("report", "-i", path).stderr
    assert "64 KiB" in said and "65528" not in said


@pytest.mark.parametrize("flags", [[NO_FRAME_POINTER], ["-g0", "-O0"]], ids=["debug_frame", "none"])
def test_without_eh_frame(tmp_path, flags):
    binary = compile_program("stacks.c", tmp_path / "a", "-fno-asynchronous-unwind-tables", *flags)
    stacks = leaf_stacks(record(tmp_path / "perf.data", *DWARF, binary))
    assert stacks.most_common(1)[0][0][:4] == PLAIN


def test_a_capture_unwinds_without_its_binary(program, tmp_path):
    binary, path = shutil.copy(program, tmp_path / "a"), tmp_path / "perf.data"
    pdata(
        "capture", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", path, "--", binary, "signal"
    )
    binary.unlink()
    stack = only_stack(path, "--file-only")
    assert "main" in stack and stack[-1] == "_start"


def built(folder, arch, binary, registers, words, word="Q", asked=None):
    """One sample of a program that is mapped where it was linked."""
    stack = struct.pack(f"<{len(words)}{word}", *words)
    tail = bytes(32) + struct.pack("<QI", sum(1 << bit for bit in registers), asked or len(stack))
    recording = Recording(arch=arch, sample_type=CALLCHAIN | REGS_USER | STACK_USER, tail=tail)
    recording.mmap(1, 0x400000, 1 << 20, binary, build_id=build_id(binary))
    values = [2 if word == "Q" else 1, *(registers[bit] for bit in sorted(registers)), len(stack)]
    rest = struct.pack(f"<{len(values)}Q", *values) + stack + struct.pack("<Q", len(stack))
    recording.sample(symbols(binary)["in_leaf"], rest=rest)
    return recording.write(folder / "built.data")


def unwind_built(*arguments):
    """Its stack, which an archive must give unaided."""
    path = built(*arguments)
    pdata("archive", path, "-o", path.with_suffix(".archive"))
    assert only_stack(path.with_suffix(".archive"), "--file-only") == only_stack(path)
    return only_stack(path)


def assemble(folder, source, compiler, *flags):
    path = ROOT / "tests/programs" / source
    flags = ["-nostdlib", "-static", "-no-pie", "-Wl,--build-id,-Ttext-segment=0x400000", *flags]
    run(need(compiler), path, "-o", folder / "a", *flags)
    return folder / "a", symbols(folder / "a")


@pytest.mark.parametrize("signature", [0, 0x005A << 48, 0x2B7F80 << 32])
def test_arm64_with_signed_return_addresses(tmp_path, signature):
    binary, at = assemble(tmp_path, "frames_arm64.S", "aarch64-linux-gnu-gcc")
    sp = 0x7F_FFFF_0000
    words = [sp + 32, at["in_bare"] | signature, 0, 0]  # signer's frame.
    words += [sp + 64, at["in_main"] | signature, 0, 0]  # bare's, which has no rows.
    words += [0, at["in_start"], 0, 0]
    registers = {29: sp, 30: at["in_signer"], 31: sp, 32: at["in_leaf"]}
    stack = unwind_built(tmp_path, "aarch64", binary, registers, words)
    assert stack == ("leaf", "signer", "bare", "main", "_start")


@pytest.mark.parametrize("arch", ["i686", "x86_64"])
def test_i386(tmp_path, arch):
    binary, at = assemble(tmp_path, "frames_i386.S", "gcc", "-m32")
    sp = 0xFFFF_0000
    words = [sp + 16, at["in_main"], 0, sp + 32, 0, 0, 0, at["in_start"]]
    registers = {6: 0x1234, 7: sp, 8: at["in_leaf"]}
    assert unwind_built(tmp_path, arch, binary, registers, words, "I") == ("leaf", "main", "_start")


def cross_assemble(folder, source, target, *flags):
    path = ROOT / "tests/programs" / source
    run(need("clang"), f"--target={target}", "-c", path, "-o", folder / "a.o", *flags)
    flags = ["--build-id", "--image-base=0x400000", "-z", "separate-code"]
    run(need("ld.lld"), folder / "a.o", "-o", folder / "a", *flags)
    return folder / "a", symbols(folder / "a")


@pytest.mark.parametrize("arch", ["armv7l", "aarch64"])
@pytest.mark.parametrize("thumb", [0, 1])
@pytest.mark.parametrize("tables", [".ARM.exidx", ".debug_frame"])
def test_32_bit_arm(tmp_path, arch, thumb, tables):
    flags = ["-mthumb" if thumb else "-marm", *(["-DDWARF"] if tables == ".debug_frame" else [])]
    binary, at = cross_assemble(tmp_path, "frames_arm.S", "armv7-linux-gnueabihf", *flags)
    sp = 0xBE00_0000
    words = [0] * (600 + 4) + [0, sp + 2480, at["in_based"] | thumb]  # wide's frame.
    words += [0] * (620 - len(words)) + [0, at["in_start"] | thumb]  # based's, which r7 finds.
    registers = {7: 0, 13: sp, 14: at["in_wide"] | thumb, 15: at["in_leaf"]}
    if arch == "aarch64":
        registers = {7: 0, 15: 0, 30: registers[14], 31: sp, 32: registers[15]}
    stack = unwind_built(tmp_path, arch, binary, registers, words, "I")
    assert stack == ("leaf", "wide", "based", "_start")


def test_risc_v(tmp_path):
    binary, at = cross_assemble(tmp_path, "frames_riscv.S", "riscv64-linux-gnu", "-mno-relax")
    sp = 0x3F_FFFF_0000
    words = [0, 0, sp + 64, at["in_bare"], 0, 0, 0, at["in_main"], 0, 0, 0, at["in_start"]]
    registers = {0: at["in_leaf"], 1: at["in_saver"], 2: sp, 8: 0}
    stack = unwind_built(tmp_path, "riscv64", binary, registers, words)
    assert stack == ("leaf", "saver", "bare", "main", "_start")


@pytest.mark.parametrize("arch", ["ppc64le", "s390x", "mips64"])
def test_an_architecture_that_is_not_unwound_says_so(tmp_path, arch):
    binary, _ = assemble(tmp_path, "frames_i386.S", "gcc", "-m32")
    path = built(tmp_path, arch, binary, {1: 0x1000}, [0] * 4)
    assert "cannot unwind" in pdata("report", "-i", path).stderr


@pytest.mark.parametrize("kept_as", ["recording", "archive", "redacted"])
def test_an_arm64_leafs_caller_comes_from_the_link_register(tmp_path, kept_as):
    binary, at = assemble(tmp_path, "frames_arm64.S", "aarch64-linux-gnu-gcc")
    tail = bytes(32) + struct.pack("<Q", 1 << 30)
    recording = Recording(arch="aarch64", sample_type=CALLCHAIN | REGS_USER, tail=tail)
    recording.mmap(1, 0x400000, 1 << 20, binary, build_id=build_id(binary))
    moments = [
        ("in_leaf", "in_signer", [], ("leaf", "signer", "bare")),
        (
            "in_leaf",
            "in_signer",
            [CONTEXT_KERNEL, 1 << 63],
            ("[unknown]", "leaf", "signer", "bare"),
        ),
        ("in_signer", "in_signer", [], ("signer", "bare")),  # The register is stale.
        ("in_bare", "in_main", [], ("bare", "bare")),  # No row says where the caller is.
    ]
    for time, (ip, link, kernel, _) in enumerate(moments, 1):
        chain = [*kernel, CONTEXT_USER, at[ip], at["in_bare"]]
        recording.sample(chain[1], time=time, chain=chain, rest=struct.pack("<2Q", 2, at[link]))
    path = recording.write(tmp_path / "a.data")
    if kept_as != "recording":
        pdata("archive", path, "-o", tmp_path / "b", *["--redact"] * (kept_as == "redacted"))
        binary.unlink()
        path = tmp_path / "b"
    stacks = parse_stacks(pdata("script", "-i", path, "-F", "ip,sym").stdout)
    assert stacks == [expected for *_, expected in moments]


def instruction_addresses(binary, *functions):
    listings = (run("objdump", f"--disassemble={name}", binary).stdout for name in functions)
    return [int(at, 16) for text in listings for at in re.findall(r"(?m)^ +(\w+):\t.*\t", text)]


DEBUG_FORMS = {
    "dwarf 5": ("gcc", [], None),
    "dwarf 4": ("gcc", ["-gdwarf-4", "-O2"], None),
    "clang": ("clang", ["-O2"], None),
    "no aranges": ("gcc", [], ["objcopy", "-R", ".debug_aranges"]),
    "zlib": ("gcc", [], ["objcopy", "--compress-debug-sections=zlib"]),
    "zlib-gnu": ("gcc", [], ["objcopy", "--compress-debug-sections=zlib-gnu"]),
    "zstd": ("gcc", [], ["objcopy", "--compress-debug-sections=zstd"]),
}


@pytest.mark.parametrize("form", DEBUG_FORMS)
def test_lines_agree_with_addr2line(tmp_path, form):
    compiler, flags, rewrite = DEBUG_FORMS[form]
    binary = compile_program("stacks.c", tmp_path / "a", *flags, compiler=compiler)
    addresses = instruction_addresses(binary, "leaf", "middle", "main")
    expected = run("addr2line", "-s", "-e", binary, *map(hex, addresses)).stdout
    if rewrite:
        run(*rewrite, binary)
    path = recording_of(binary, addresses).write(tmp_path / "a.data")
    found = pdata("script", "-i", path, "-F", "ip,srcline").stdout
    line = re.compile(r"\w+\.[ch]:[1-9]\d*")
    assert line.findall(found) == line.findall(expected) != []


def inline_stack(binary, folder):
    listing = run("objdump", "--disassemble=middle", binary).stdout
    call = int(re.search(r"(\w+):\t.*call.*<leaf", listing)[1], 16)
    recording = Recording(sample_type=CALLCHAIN)
    recording.mmap(1, BASE, 1 << 20, binary, build_id=build_id(binary))
    leaf = BASE + symbols(binary)["leaf"]
    recording.sample(leaf, chain=[2**64 - 512, leaf, BASE + call + 5])
    text = pdata(
        "script", "-i", recording.write(folder / "a.data"), "-F", "ip,sym", "--inline"
    ).stdout
    return [name.removesuffix(" (inlined)") for name in parse_stacks(text)[0]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inline_frames(tmp_path, compiler):
    binary = compile_program("stacks.c", tmp_path / "a", compiler=compiler)
    assert inline_stack(binary, tmp_path) == ["leaf", "inner_inline", "outer_inline", "middle"]


def test_inline_frames_whose_names_dwz_moved_to_another_file(tmp_path):
    first = compile_program("stacks.c", tmp_path / "a")
    second = compile_program("stacks.c", tmp_path / "b", "-O2")
    run(need("dwz"), "-m", tmp_path / "common", first, second)
    assert inline_stack(first, tmp_path) == ["leaf", "inner_inline", "outer_inline", "middle"]


def test_source_text(program, tmp_path):
    path = recording_of(program, [symbols(program)["middle"]]).write(tmp_path / "a.data")
    instructions = pdata_json("annotate", "-i", path, "middle")["symbols"][0]["instructions"]
    (call,) = [each for each in instructions if each["text"].startswith("call")]
    assert call["source"].strip() == "leaf(); // The call in inner_inline."


@pytest.mark.uninstrumented
def test_inline_frames_at_twenty_thousand_addresses_with_no_other_program(tmp_path):
    source = tmp_path / "large.cpp"
    source.write_text(
        "#include <regex>\n"
        "int main(int, char **v) { return std::regex_search(v[0], std::regex(v[1])); }\n"
    )
    binary = tmp_path / "large"
    run(need("g++"), "-O1", "-g", source, "-o", binary)
    text = re.search(r"(?m)^\.text +(\d+) +(\d+)", run("size", "-A", binary).stdout)
    addresses = range(int(text[2]), int(text[2]) + int(text[1]), 2)[:20_000]
    listing = run(
        "addr2line", "-a", "-i", "-e", binary, input="\n".join(map(hex, addresses))
    ).stdout
    expected = [block.count("\n") - 1 for block in re.split(r"(?m)^0x", listing)[1:]]

    recording = Recording(sample_type=CALLCHAIN)
    recording.mmap(1, BASE, 1 << 30, binary, build_id=build_id(binary))
    for time, address in enumerate(list(addresses) * 5, 1):
        recording.sample(BASE + address, time=time, chain=[2**64 - 512, BASE + address])
    flags = [
        "-i",
        recording.write(tmp_path / "a.data"),
        "-F",
        "ip,sym",
        "--inline",
        "--no-demangle",
    ]
    depths = list(map(len, parse_stacks(pdata("script", *flags, env={"PATH": ""}).stdout)))
    assert len(depths) == 100_000 and max(depths) > 5
    assert depths == expected * 5
