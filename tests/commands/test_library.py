"""libpdata as a user gets it: installed, found by pkg-config and linked into the examples."""

import collections
import os
import re

import pytest
from builder import CALLCHAIN, CONTEXT_USER, Recording
from support import ROOT, compile_program, make, need, pdata, perf, run

pytestmark = pytest.mark.uninstrumented

EXAMPLES = ROOT / "tests" / "examples"
BPF_FIXTURE = ROOT / "tests" / "fixtures" / "bpf.data"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def build(prefix, source, static=False):
    found = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    query = ["--cflags", "--libs", *(["--static"] if static else []), "pdata"]
    flags = run(need("pkg-config"), *query, env=found).stdout.split()
    if static:
        flags[flags.index("-lpdata")] = "-l:libpdata.a"
    compiler = ["g++", "-std=c++11"] if source.suffix == ".cc" else ["gcc", "-std=c99"]
    program = prefix / source.stem
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-Wl,-rpath,{prefix}/lib"]
    run(*compiler, *strict, source, *flags, "-o", program)
    return program


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """30 samples in work(), called from main(), of a real program."""
    folder = tmp_path_factory.mktemp("library")
    program = compile_program("calls_work.c", folder / "calls_work", "-no-pie")
    symbols = [line.split() for line in run(need("nm"), program).stdout.splitlines()]
    at = {words[-1]: int(words[0], 16) for words in symbols if len(words) == 3}
    made = Recording(sample_type=CALLCHAIN)
    made.build_id(
        program, bytes.fromhex(run("readelf", "-n", program).stdout.split("ID: ")[1][:40])
    )
    made.comm(1, "worker")
    made.mmap(1, 0x400000, 0x2000, program)
    for time in range(1, 31):
        chain = [CONTEXT_USER, at["work"], at["main"] + 1]
        made.sample(at["work"], time=time, period=7, chain=chain)
    return made.write(folder / "perf.data")


@pytest.mark.parametrize("static", [False, True])
def test_records(prefix, recording, static):
    program = build(prefix, EXAMPLES / "count_records.c", static)
    assert ("libpdata.so.1" in run("ldd", program).stdout) != static
    lines = run(program, recording).stdout.splitlines()
    assert lines == ["host host", f"MMAP2 {recording.parent}/calls_work", "32 records"]
    assert "is not a recording" in run(program, program, status=1).stderr


def test_stacks_and_images(prefix, recording):
    program = build(prefix, EXAMPLES / "stacks.c")
    lines = run(program, recording).stdout.splitlines()
    assert collections.Counter(lines) == {"worker;main;work 7": 30}
    assert re.search(r"^# bpf_trampoline_\d+: \d+ bytes$", run(program, BPF_FIXTURE).stdout, re.M)


def test_a_query(prefix, recording):
    assert run(build(prefix, EXAMPLES / "hottest.c"), recording).stdout == "210 work\n"


def test_writing_from_cplusplus(prefix, recording, tmp_path):
    run(build(prefix, EXAMPLES / "thin.cc"), recording, tmp_path / "thin.data")
    times = perf("script", "--ns", "-F", "time", "-i", tmp_path / "thin.data").stdout.split()
    assert times == ["0.000000001:", "0.000000011:", "0.000000021:"]
    pdata("verify", tmp_path / "thin.data")


def test_interface_keeps_its_baseline(prefix):
    """`make abi-baseline` takes in additions; nothing may change or go."""
    baseline = ROOT / "format/public/pdata.abi"
    headers = [
        "--headers-dir2",
        prefix / "include/pdata",
        "--drop-private-types",
        "--no-architecture",
    ]
    result = run(need("abidiff"), *headers, baseline, prefix / "lib/libpdata.so", status=None)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("library, which", [("libpdata.so", "-D"), ("libpdata.a", "-g")])
def test_exports_are_those_of_the_header(prefix, library, which):
    header = (prefix / "include/pdata/pdata.h").read_text()
    declared = set(re.findall(r"^PDATA_API [^(]*?(\w+)\(", header, re.MULTILINE))
    listing = run("nm", which, "--defined-only", prefix / "lib" / library).stdout
    assert set(re.findall(r" [B-Z] (\w+)", listing)) == declared


def test_staged_install_runs_and_uninstalls(tmp_path, recording):
    where = [f"DESTDIR={tmp_path}", "PREFIX=/opt/pdata"]
    make("install", *where)
    root = tmp_path / "opt/pdata"
    assert "work" in run(root / "bin/pdata", "report", recording, cwd="/").stdout
    commands = re.findall(r"^  ([\w-]+)  +[A-Z]", run(root / "bin/pdata", "--help").stdout, re.M)
    pages = {page.stem for page in root.glob("share/man/man1/*.1")}
    assert "report" in commands and pages == {"pdata", *(f"pdata-{name}" for name in commands)}
    assert "libdir=/opt/pdata/lib\n" in (root / "lib/pkgconfig/pdata.pc").read_text()
    make("uninstall", *where)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_missing_library_is_named_with_its_package(tmp_path):
    result = make(f"BUILD={tmp_path}", "CPPFLAGS=-nostdinc", status=2)
    assert "libelf-dev" in result.stderr and "libzstd-dev" in result.stderr
