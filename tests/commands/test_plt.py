"""PLT entries, as each linker writes them for each architecture."""

import re

import pytest
from naming import names, recording_of
from support import need, run

IMPORTS = ["first", "second", "third"]
TARGETS = {
    "x86_64": ("x86_64-linux-gnu", "call {}@plt"),
    "i686": ("i686-linux-gnu", "call {}@plt"),
    "aarch64": ("aarch64-linux-gnu", "bl {}"),
    "armv7l": ("armv7-linux-gnueabihf", "bl {}"),
    "riscv64": ("riscv64-linux-gnu", "jal {}"),
    "s390x": ("s390x-linux-gnu", "brasl %r14, {}@plt"),
    "ppc64le": ("powerpc64le-linux-gnu", "bl {}; nop"),
}
RETPOLINES = ["ld.lld", "-z", "retpolineplt"]
LINKS = [
    *[(arch, ["ld.lld"]) for arch in TARGETS if arch != "s390x"],
    *[(arch, ["ld.mold"]) for arch in TARGETS],
    *[
        (arch, linker)
        for arch in ("x86_64", "i686")
        for linker in (
            ["ld.bfd"],
            ["ld.bfd", "-z", "ibtplt"],
            ["ld.gold"],
            ["ld.lld", "-z", "force-ibt"],
            RETPOLINES,
            [*RETPOLINES, "-z", "now"],
        )
    ],
    ("aarch64", ["ld.lld", "-z", "force-bti", "-z", "pac-plt"]),
]


@pytest.mark.parametrize("arch, linker", LINKS, ids=lambda value: "".join(value))
def test_a_call_lands_in_the_entry_of_what_it_calls(tmp_path, arch, linker):
    target, call = TARGETS[arch]
    source = ".abiversion 2\n" * (arch == "ppc64le") + ".globl caller\ncaller:\n"
    source += "addis 2, 12, .TOC. - caller@ha\n" * (arch == "ppc64le")
    source += "".join(call.format(name) + "\n" for name in IMPORTS)
    source += ".size caller, . - caller\n"
    if arch == "riscv64":
        source = ".option norelax\n" + source.replace("jal ", "call ")
    flags = [f"--target={target}", "-c", "-x", "assembler", "-"]
    run(need("clang"), *flags, "-o", tmp_path / "a.o", input=source)
    if arch == "i686":
        linker = [*linker, "-m", "elf_i386"]
    library = tmp_path / "a.so"
    run(need(linker[0]), *linker[1:], "-shared", "--build-id", tmp_path / "a.o", "-o", library)

    listing = run(need("objdump"), "--disassemble=caller", library).stdout
    called = [int(at, 16) for at in re.findall(r"\t(?:call|bl|brasl|jalr)\s.*?(\w+) <", listing)]
    assert len(called) == len(IMPORTS)
    run("strip", library)  # Some linkers name the entries in their own way.
    recording = recording_of(library, [at + step for at in called for step in (0, 8)], arch=arch)
    assert names(recording, tmp_path) == [f"{name}@plt" for name in IMPORTS for _ in range(2)]


def test_the_lazy_half_of_an_entry_under_branch_tracking(tmp_path):
    source = "".join(f"call {name}@plt\n" for name in IMPORTS)
    flags = ["-shared", "-nostdlib", "-Wl,-z,ibtplt", "-x", "assembler", "-"]
    run(need("gcc"), *flags, "-o", tmp_path / "a", input=source)
    listing = run("objdump", "-d", "-j", ".plt", tmp_path / "a").stdout
    pushes = re.findall(r"(\w+):.*push +\$(\w+)", listing)
    slots = re.findall(r"JUMP_SLOT +\w+ (\w+)", run("readelf", "-rW", tmp_path / "a").stdout)
    found = names(recording_of(tmp_path / "a", [int(at, 16) for at, _ in pushes]), tmp_path)
    assert found == [slots[int(number, 16)] + "@plt" for _, number in pushes] != []


@pytest.mark.parametrize(
    "arch, triple",
    [
        ("armv7l", "arm-linux-gnueabihf"),
        ("riscv64", "riscv64-linux-gnu"),
        ("s390x", "s390x-linux-gnu"),
        ("i686", "i686-linux-gnu"),
        ("ppc64le", "powerpc64le-linux-gnu"),
    ],
)
def test_the_entries_of_debians_libraries(tmp_path, arch, triple):
    library = f"/usr/{triple}/lib/libresolv.so.2"
    listing = run(need("objdump"), "-d", library).stdout
    if arch == "ppc64le":  # objdump does not name these, but each import has one.
        starts = re.findall(
            r"(\w+):.*std +r2,24\(r1\)\n.*ld +r12,.*\(r2\)\n.*mtctr.*\n.*bctr\n", listing
        )
        slots = re.findall(r"JMP_SLOT +\w+ (\w+)", run("readelf", "-rW", library).stdout)
        found = names(recording_of(library, [int(at, 16) for at in starts], arch=arch), tmp_path)
        assert sorted(found) == sorted(f"{name}@plt" for name in slots) != []
        return
    expected = {int(at, 16): name for at, name in re.findall(r"(?m)^(\w+) <(\w+@plt)>:", listing)}
    assert len(expected) > 20
    assert names(recording_of(library, list(expected), arch=arch), tmp_path) == list(
        expected.values()
    )
