"""The reading commands on big-endian and 32-bit hosts, and the static binary in a bare guest."""

import hashlib
import json
import os
import sys

import pytest
from support import ROOT, manifest, need, pdata, run

sys.path.append(str(ROOT / "tests" / "guest"))
import debian  # noqa: E402
import guest  # noqa: E402
import guest_programs  # noqa: E402

pytestmark = pytest.mark.slow

FIXTURE = ROOT / "tests/fixtures/bpf.data"
# Debian's name, the compiler's, the library folder's and QEMU's.
HOSTS = {
    "s390x": ("s390x-linux-gnu", "s390x-linux-gnu", "qemu-s390x"),
    "i386": ("i686-linux-gnu", "i386-linux-gnu", "qemu-i386"),
}


def make(*words):
    clean = {**os.environ, "MAKEFLAGS": ""}
    run("make", "-s", "-C", ROOT, f"-j{os.cpu_count()}", *words, env=clean)


@pytest.fixture(scope="module", params=HOSTS)
def foreign_pdata(request):
    triplet, libraries, qemu = HOSTS[request.param]
    root = debian.unpacked("libraries", request.param, guest_programs.CROSS_PACKAGES)
    build = f"build/{request.param}"
    make(
        f"BUILD={build}",
        f"CC={need(triplet + '-gcc')}",
        "CFLAGS=-O1 -Werror",
        f"CPPFLAGS=-isystem{root}/usr/include",
        f"LDFLAGS=-static -L{root}/usr/lib/{libraries}",
        *(f"HAVE_{name}=0" for name in "BPF DW CAPSTONE ZYDIS TRACEEVENT IBERTY IPT LZMA".split()),
        "HAVE_NCURSES=0",
        "HAVE_OPENCSD=0",
        f"{build}/pdata",
    )
    return need(qemu), ROOT / build / "pdata"


@pytest.mark.parametrize("entry", manifest())
def test_sample_digest(foreign_pdata, entry):
    words = ["dump", "--json", "--type", "SAMPLE", entry["path"]]
    lines = []
    for line in run(*foreign_pdata, *words, status=(0, 3)).stdout.split("\n")[:-1]:
        sample = json.loads(line)
        values = [sample.get(name, "-") for name in ("pid", "tid", "time")]
        lines.append("{} {} {} {}\n".format(*values, sample.get("ip", "0x-")[2:]))
    assert hashlib.sha256("".join(sorted(lines)).encode()).hexdigest() == entry["sample_digest"]


@pytest.mark.parametrize("words", ["dump", "script", "report", "verify", "export --format folded"])
def test_same_output_as_here(foreign_pdata, words):
    words = [*words.split(), FIXTURE, *(["--file-only"] if words not in ("dump", "verify") else [])]
    assert run(*foreign_pdata, *words).stdout == pdata(*words).stdout


def test_static_binary_captures_beside_only_busybox(tmp_path):
    make("static")
    binary = ROOT / "build/pdata-static"
    assert binary.stat().st_size < 3_000_000
    guest.run("pdata-static capture -a -g -- timeout 1 yes >/dev/null || true", tmp_path, [binary])
    listed = json.loads(
        pdata("annotate", "--file-only", "--json", "-i", tmp_path / "perf.data").stdout
    )["symbols"]
    assert any(each["dso"] == "[kernel.kallsyms]" and each["instructions"] for each in listed)


def test_static_binary_builds_for_arm64():
    includes, link = guest_programs.cross_flags()
    compiler = need(guest_programs.CROSS_COMPILER)
    flags = [f"CPPFLAGS={' '.join(includes)}", f"LDFLAGS={' '.join(link)}"]
    make("BUILD=build/arm64", f"CC={compiler}", *flags, "static")
    binary = ROOT / "build/arm64/pdata-static"
    assert binary.stat().st_size < 3_000_000
    assert "--call-graph" in run(need("qemu-aarch64"), binary, "capture", "--help").stdout
