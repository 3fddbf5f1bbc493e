"""Inlined calls from .dwo and .dwp files."""

import re
import shutil

import pytest
from naming import recording_of
from support import ROOT, need, pdata, run

SOURCE = ROOT / "tests/programs/stacks.c"


def build(folder, compiler, *flags):
    """A program of two units, so that the second lies further on in a package."""
    folder.mkdir(exist_ok=True)
    (folder / "first.c").write_text("int first(int x) { return 3 * x; }\n")
    flags = ["-g", "-O2", *flags]
    run(need(compiler), *flags, "-c", "first.c", SOURCE, cwd=folder)
    run(compiler, "first.o", "stacks.o", "-o", "app", cwd=folder)
    return folder / "app"


def sample_all(binary, folder):
    """A recording with a sample at each instruction of the functions that have inlined calls."""
    listings = [run("objdump", f"--disassemble={f}", binary).stdout for f in ("middle", "main")]
    addresses = [int(at, 16) for at in re.findall(r"(?m)^ +(\w+):\t.*\t", "".join(listings))]
    return recording_of(binary, addresses, chains=True).write(folder / "a.data"), addresses


def inlined(path, *flags):
    """For each sample, the calls that are inlined at it, innermost first."""
    text = pdata("script", "-i", path, "-F", "ip,sym", "--inline", *flags).stdout
    return [re.findall(r"(\w+) \(inlined\)", block) for block in text.strip().split("\n\n")]


def inlined_by_llvm(binary, addresses):
    text = run(need("llvm-symbolizer"), "-e", binary, *map(hex, addresses)).stdout
    return [block.splitlines()[:-2:2] for block in text.strip().split("\n\n")]


@pytest.mark.parametrize(
    "compiler, flags, packer",
    [
        ("gcc", ["-gdwarf-4"], None),
        ("gcc", ["-gdwarf-5", "-fdebug-types-section"], None),
        ("gcc", ["-gdwarf-5", "-gz"], None),
        ("clang", ["-gdwarf-4"], None),
        ("clang", ["-gdwarf-5", "-ffunction-sections"], None),
        ("gcc", ["-gdwarf-4"], "dwp"),
        ("clang", ["-gdwarf-5"], "llvm-dwp"),
    ],
)
def test_inlined_calls_are_those_of_the_unsplit_program(tmp_path, compiler, flags, packer):
    binary = build(tmp_path / "split", compiler, "-gsplit-dwarf", *flags)
    path, addresses = sample_all(binary, tmp_path)
    expected = inlined_by_llvm(build(tmp_path / "whole", compiler, *flags), addresses)
    assert ["inner_inline", "outer_inline"] in expected
    if packer:
        run(need(packer), "-e", "app", "-o", "app.dwp", cwd=binary.parent)
        run("rm", "first.dwo", "stacks.dwo", cwd=binary.parent)
    assert inlined(path) == expected
    pdata("archive", path, "-o", tmp_path / "archived")
    assert inlined(tmp_path / "archived", "--file-only") == expected


def test_a_missing_or_foreign_half_is_told_and_its_remedy_works(tmp_path):
    binary = build(tmp_path / "split", "gcc", "-gsplit-dwarf")
    path, _ = sample_all(binary, tmp_path)
    expected = inlined(path)
    (tmp_path / "kept").mkdir()
    shutil.move(binary.parent / "stacks.dwo", tmp_path / "kept")
    said = pdata("archive", path, "-o", tmp_path / "archived").stderr
    assert "stacks.dwo was not found" in said
    assert "stacks.dwo" in pdata("script", "--inline", "--file-only", tmp_path / "archived").stderr
    shutil.copy(binary.parent / "first.dwo", binary.parent / "stacks.dwo")
    assert "of another build" in pdata("script", "--inline", path).stderr
    assert not any(inlined(path))
    assert inlined(path, "--symfs", tmp_path / "kept") == expected
