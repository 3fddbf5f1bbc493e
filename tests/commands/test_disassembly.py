"""Instruction boundaries, targets and text, against objdump."""

import re
from pathlib import Path

import pytest
from machine_code import MAP_BASE, objdump, recording_of, text_section, write_elf
from support import lack, need, pdata_json, run

LIBRARIES = {
    "x86_64": ["/usr/x86_64-linux-gnu/lib", "/lib/x86_64-linux-gnu"],
    "i386": ["/usr/i686-linux-gnu/lib"],
    "aarch64": ["/usr/aarch64-linux-gnu/lib", "/lib/aarch64-linux-gnu"],
    "s390x": ["/usr/s390x-linux-gnu/lib"],
    "ppc64le": ["/usr/powerpc64le-linux-gnu/lib"],
    "riscv64": ["/usr/riscv64-linux-gnu/lib"],
}
SVE_OR_MTE = re.compile(r"\b[zp]\d+\b|^(cntb|ldg|stz?2?g|irg|gmi)\b|^dc gz?va")


def glibc(arch):
    for folder in LIBRARIES[arch]:
        if (Path(folder) / "libc.so.6").exists():
            return Path(folder) / "libc.so.6"
    lack(f"glibc for {arch} is not installed")


def disassemble(folder, arch, code, *options, address=0x1000, thumb=False):
    """pdata's instructions and objdump's, both by address."""
    library = write_elf(folder / "code.so", arch, code, address, thumb=thumb)
    recording = recording_of(library, arch)
    recording.sample(MAP_BASE + address)
    path = recording.write(folder / "perf.data")
    (symbol,) = pdata_json("annotate", "-i", path, "f", *options)["symbols"]
    assert "".join(each["bytes"] for each in symbol["instructions"]) == code.hex()
    ours = {address + each["offset"]: each for each in symbol["instructions"]}
    return ours, objdump(library, *options)


def plain(text):
    """objdump's text without its comments and names."""
    return re.sub(r"(\w+) <.*", r"0x\1", re.sub(r" (# |// |@ ).*", "", text))


def check_targets(ours, theirs):
    checked = 0
    for address, text in theirs.items():
        target = re.search(r"\b(\w+) <", re.sub(r" (# |// |@ ).*", "", text))
        if target and ours[address].get("kind") and not ours[address].get("undecoded"):
            assert ours[address]["text"].endswith("0x" + target[1]), text
            checked += 1
    assert checked


@pytest.mark.uninstrumented
def test_all_of_glibc_for_x86_64(tmp_path):
    address, code = text_section(glibc("x86_64"))
    ours, theirs = disassemble(tmp_path, "x86_64", code, address=address)
    assert ours.keys() == theirs.keys()
    assert not [each for each in ours.values() if each.get("undecoded")]
    check_targets(ours, theirs)
    # pdata leaves out the fixed operands of string instructions, and shows a shift by one.
    spelt_otherwise = re.compile(r"%[de]s:\(%r[sd]i\)|^(sh[lr]|sar|ro[lr])[bwlq]? [^$]")
    for address, text in theirs.items():
        assert ours[address]["text"] == plain(text) or spelt_otherwise.search(text)


@pytest.mark.uninstrumented
def test_all_of_glibc_for_arm64(tmp_path):
    address, code = text_section(glibc("aarch64"))
    ours, theirs = disassemble(tmp_path, "aarch64", code, address=address)
    assert ours.keys() == theirs.keys()
    undecoded = [theirs[address] for address, each in ours.items() if each.get("undecoded")]
    assert not [text for text in undecoded if not SVE_OR_MTE.search(text)]
    check_targets(ours, theirs)


@pytest.mark.parametrize("arch", ["i386", "s390x", "ppc64le", "riscv64"])
def test_some_of_glibc_elsewhere(tmp_path, arch):
    """From the start of qsort, since s390x has data in its first functions."""
    library = glibc(arch)
    start, code = text_section(library)
    table = run(need("nm"), "-D", library).stdout
    address = int(re.search(r"^(\w+) T qsort@", table, re.M)[1], 16)
    code = code[address - start :][:0x4000]
    ours, theirs = disassemble(tmp_path, arch, code, address=address)
    assert list(ours)[:-8] == list(theirs)[: len(ours) - 8]
    whole = {at: text for at, text in theirs.items() if at < address + len(code) - 32}
    for at, text in whole.items():
        target = re.search(r"\b(\w+) <", text)
        if "jump" in ours[at]:
            assert address + ours[at]["jump"] == int(target[1], 16), text
    assert sum("jump" in each for each in ours.values()) > 100
    if arch != "riscv64":  # That takes capstone 5.
        undecoded = [at for at in whole if ours[at].get("undecoded") and ".long" not in whole[at]]
        assert len(undecoded) < len(whole) / 50


X86 = [
    "f30f1efa",  # endbr64
    "3effe0",  # notrack jmp
    "2ee800000000",  # cs call
    "0fb9cc",  # ud1
    "670fb94016",  # ud1 with memory
    "0f01ee",  # rdpkru
    "0f01e8",  # serialize
    "f0480fb137",  # lock cmpxchg
    "65488b042580140300",  # %gs:
    "48b80080eeffff88ffff",  # movabs
    "c4e2f1f7c2",  # shlx
    "62f27d4850c1",  # vpdpbusd
    "62f17cd958440801",  # masked, zeroing and broadcast
    "62f17c1858c1",  # rounding
    "62f17c585a08",  # a broadcast to wider elements
    "c5fd5a08",  # vcvtpd2psy
    "c5f95a08",  # vcvtpd2psx
    "62f37d4866080f",  # vfpclasspsz
    "62f1fe087b08",  # vcvtusi2ssq
    "f20f38f008",  # crc32b
    "660f381408",  # blendvps
    "ec",  # in
    "6aff",  # push
    "cf",  # iret
    "c4e2735ec2",  # AMX
    "8fe878c0c105",  # XOP
    "9bd97c2402",  # fstcw
    "dee9",  # fsubrp
    "c8100001",  # enter
    "66f7c13412",  # test
    "f7d9",  # neg
    "c7f8f0ffffff",  # xbegin
    "ff1500000000",  # call *
]


def test_rare_x86(tmp_path):
    ours, theirs = disassemble(tmp_path, "x86_64", bytes.fromhex("".join(X86)))
    assert [each["bytes"] for each in ours.values()] == X86
    assert [each["text"] for each in ours.values()] == [plain(text) for text in theirs.values()]


def test_intel_syntax(tmp_path):
    code = bytes.fromhex("55" "488b44cb10" "65488b042580140300" "0fb607" "ffd0" "75f0" "c3")
    ours, theirs = disassemble(tmp_path, "x86_64", code, "-M", "intel")
    assert [each["text"] for each in ours.values()] == [plain(text) for text in theirs.values()]


def test_unknown_bytes_leave_the_next_instruction_aligned(tmp_path):
    unassigned, invalid, cut = "62f27d48ffc1", "06", "e800"
    code = bytes.fromhex(unassigned + "55" + invalid + "5d" + cut)
    ours, _ = disassemble(tmp_path, "x86_64", code)
    assert [(each["text"], "undecoded" in each) for each in ours.values()] == [
        (".byte 0x62,0xf2,0x7d,0x48,0xff,0xc1", True),
        ("push %rbp", False),
        (".byte 0x06", True),
        ("pop %rbp", False),
        (".byte 0xe8,0x00", True),
    ]


def test_an_unknown_wide_thumb_instruction_keeps_its_halves_in_order(tmp_path):
    ours, _ = disassemble(tmp_path, "arm", bytes.fromhex("f1fff2ff"), thumb=True)
    assert [each["text"] for each in ours.values()] == [".inst.w 0xfff1fff2"]


ARM64 = """
    bti c; bti j; paciasp; autiasp; pacibsp; xpaclri; csdb; sb; retaa; retab; braaz x3;
    blraa x1, x2; blrab x4, sp; pacia x0, x1; autdb x5, sp; paciza x9; xpaci x30; pacga x0, x1, x2;
    ldadd w0, w1, [x2]; ldaddal x0, x1, [sp]; ldclrab w3, w4, [x5]; ldsetlh w3, w4, [x5];
    ldumaxa x1, xzr, [x2]; stadd x1, [x10]; steorl w1, [x10]; swpal x1, x2, [x3];
    casal x0, x1, [x2]; casab w0, w1, [x2]; casl w7, w8, [x9]; casp w0, w1, w2, w3, [x4];
    caspal x0, x1, x2, x3, [x4]; ldapr x0, [x1]; ldaprb w0, [x1]; ldapur w0, [x1, #-8];
    stlurh w0, [x1]; sdot v0.4s, v1.16b, v2.16b; udot v3.2s, v4.8b, v5.8b;
    eor3 v0.16b, v1.16b, v2.16b, v3.16b; msr pan, #1; udf #7
"""


def test_newer_arm64(tmp_path):
    assembler = need("aarch64-linux-gnu-as")
    run(assembler, "-march=armv8.5-a+sha3", "-o", tmp_path / "a.o", input=ARM64)
    ours, theirs = disassemble(tmp_path, "aarch64", text_section(tmp_path / "a.o")[1])
    assert [each["text"] for each in ours.values()] == list(theirs.values())


ARM = """
    .syntax unified
    push {r4, lr}
1:  ldr r4, =0xf123f7fe
    cmp r0, #1
    it eq
    popeq {r4, pc}
    blx r4
    bne 1b
    b 2f
    .ltorg
2:  pop {r4, pc}
"""


@pytest.mark.parametrize("mode", [".arm", ".thumb"])
def test_arm_and_its_literals(tmp_path, mode):
    assembler = [need("clang"), "-target", "armv7", "-c", "-xassembler"]
    run(*assembler, "-o", tmp_path / "a.o", "-", input=mode + ARM)
    code = text_section(tmp_path / "a.o")[1]
    ours, _ = disassemble(tmp_path, "arm", code, thumb=mode == ".thumb")
    theirs = objdump(tmp_path / "a.o", "--adjust-vma=0x1000")  # This file marks its data.
    assert ours.keys() == theirs.keys()
    assert [each["text"].split()[0] for each in ours.values()] == [
        re.sub(r"\.[nw]$", "", text.split()[0]) for text in theirs.values()
    ]
    kinds = [each["kind"] for each in ours.values() if "kind" in each]
    assert kinds == ["branch", "call", "branch", "jump", "return"]
    check_targets(ours, theirs)
