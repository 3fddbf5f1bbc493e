"""docs/python.md's examples run in order, and print what it shows."""

import contextlib
import io
import os
import re
import shutil
import sys

import matplotlib.image
import pytest
from builder import Recording
from support import ROOT, compile_program, need, run

FIXTURES = ROOT / "tests/fixtures"
BLOCK = r"^```(python|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?"


def write_builds(folder):
    """The same job under three builds of a program. The last made encode() three times slower."""
    folder.mkdir()
    for day, (build_id, encodes) in enumerate([("3f2a", 60), ("91c7", 61), ("e05b", 183)], 1):
        flags = ["-no-pie", f"-Wl,--build-id=0x{build_id * 10}"]
        program = compile_program("shares.c", folder.parent / build_id, *flags)
        symbols = [line.split() for line in run(need("nm"), program).stdout.splitlines()]
        at = {words[2]: int(words[0], 16) for words in symbols if len(words) == 3}
        made = Recording()
        made.features[29] = made.pack("IIQQ", 1, 1, (20000 + day) * 86400 * 10**9, 0)
        made.mmap(1, 0x400000, 0x2000, program, build_id=bytes.fromhex(build_id * 10))
        for name in ["parse"] * 200 + ["encode"] * encodes + ["flush"] * 100:
            made.sample(at[name], period=10**6)
        made.write(folder / f"{day}.data")


def set_scene(folder):
    shutil.copy(FIXTURES / "bpf.data", folder / "perf.data")
    shutil.copy(FIXTURES / "waits.data", folder)
    (folder / "hosts").mkdir()
    for host, name in ("web-1", "bpf.data"), ("web-2", "bpf.data"), ("web-3", "format-1/pipe.data"):
        renamed = (FIXTURES / name).read_bytes().replace(b"guest\0\0\0", host.encode() + b"\0\0\0")
        (folder / f"hosts/{host}.data").write_bytes(renamed)
    (folder / "hosts/web-4.data").touch()
    write_builds(folder / "nightly")


def run_block(language, code, names):
    if language == "console":
        command = code.split("\n")[0].removeprefix("$ ")
        path = {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
        told = run("sh", "-c", command, env=path, status=(0, 3)).stderr
        return f"$ {command}\n" + told.replace(os.getcwd(), "/srv")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue().rstrip() + "\n"


@pytest.mark.filterwarnings("ignore::pdata.CaveatWarning")
def test_examples(tmp_path, monkeypatch):
    set_scene(tmp_path)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(BLOCK, (ROOT / "docs/python.md").read_text(), re.M | re.S)
    assert len(blocks) > 5
    names = {}
    for language, code, shown in blocks:
        assert run_block(language, code, names) == (
            code if language == "console" else shown or "\n"
        )
    assert matplotlib.image.imread("latency.png").std() > 0
