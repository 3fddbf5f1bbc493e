"""An archive answers as its original did with all the binaries at hand, and needs nothing else."""

import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import builder
import pytest
from archiving import (
    annotations,
    archive,
    build,
    folded_stacks,
    record,
    remove_jit_maps,
    symbol_counts,
    tail_sections,
)
from capturing import CLOCK, background, capture, perf_functions, perf_lines, until
from containers import status_of
from support import PDATA, manifest, need, pdata, pdata_json, perf, run

VIEWS = [
    ("report",),
    ("report", "--sort", "srcline", "--no-children"),
    ("script",),
    ("script", "-F", "ip,sym,symoff,dso,srcline"),
    ("annotate",),
    ("annotate", "--json"),
    ("report", "--json"),
]
RECORDINGS = {
    "fp": (["-g"], ["work:150"]),
    "dwarf": (["--call-graph", "dwarf"], ["work:150"]),
    "jit": (["-g", "-k", "mono"], ["jit:50"]),
    "jitdump": (["-g", "-k", "mono"], ["jitdump:40"]),
}
OBJECT = 4
NOBODY = ("--reuid=65534", "--regid=65534", "--clear-groups")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def made(tmp_path_factory, program):
    """By kind: the original, its archive, and what each view printed before the files went."""
    results = {}
    for kind, (options, steps) in RECORDINGS.items():
        folder = tmp_path_factory.mktemp(kind)
        copy = shutil.copy(program, folder)
        original = record(folder / "perf.data", *options, copy, *steps)
        views = [pdata(*view, "-i", original).stdout for view in VIEWS]
        results[kind] = original, archive(original, folder / "a.data", "--with-source"), views
        archive(original, folder / "unwound.data", "--unwind")
        remove_jit_maps(original)
        for path in [Path(copy), *folder.glob("*.dump")]:
            path.unlink()
    return results


def names(path, *options):
    return {symbol for *_, symbol in symbol_counts(path, "--file-only", *options)}


@pytest.mark.parametrize("kind", RECORDINGS)
def test_an_archive_alone_prints_what_the_original_did(made, kind):
    _, archived, views = made[kind]
    expected = {"jit": "generated loop", "jitdump": "tier_02"}.get(kind, "leaf")
    assert expected in views[0] and expected in views[2]
    for view, text in zip(VIEWS, views):
        assert pdata(*view, "--file-only", "-i", archived).stdout == text, view


def test_much_code_comes_back_byte_for_byte(tmp_path):
    python = os.path.realpath(sys.executable)
    script = "import json\nfor n in range(30000): json.loads(json.dumps({'a': [n]}))"
    original = record(tmp_path / "perf.data", python, "-c", script)
    archived = archive(original, tmp_path / "a.data", "--with-source")
    sections = pdata_json("dump", "--header", archived)["sections"]
    assert any(section["data"].get("split_code_count") for section in sections)
    expected = pdata_json("annotate", "-i", original)
    assert pdata_json("annotate", "--file-only", "-i", archived) == expected


def test_source_text_is_there_only_on_request(made):
    original, archived, _ = made["fp"]
    for path, wanted in (archived, True), (original.with_name("unwound.data"), False):
        text = pdata("annotate", "--file-only", "-i", path, "leaf").stdout
        assert ("the secret formula" in text) == wanted


@pytest.mark.uninstrumented
@pytest.mark.parametrize("kind", ["dwarf", "jitdump"])
def test_an_unprivileged_reader_opens_no_other_file(made, kind):
    _, archived, views = made[kind]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        Path(shutil.copy(archived, folder)).chmod(0o644)
        shutil.copy(PDATA, folder / "pdata")
        user = [need("setpriv"), *NOBODY] if os.getuid() == 0 else []
        strace = [*user, need("strace"), "-f", "-o", "trace", "-e", "trace=%file", "./pdata"]
        for view, text in list(zip(VIEWS, views))[:6:2]:
            command = [*strace, *view, "--file-only", "-i", "a.data"]
            assert run(*command, cwd=folder).stdout == text
            paths = re.findall(r'\((?:AT_FDCWD, )?"([^"]+)"', (folder / "trace").read_text())
            # What comes before the recording is the dynamic loader's doing.
            first = paths.index("a.data")
            # glibc's malloc asks about overcommit before it first shrinks a thread's heap.
            own = "/proc/self/", "/proc/sys/vm/overcommit_memory"
            assert {path for path in paths[first:] if not path.startswith(own)} == {"a.data"}


def test_unwind_keeps_the_stacks_in_a_twentieth_of_the_size(made):
    original, archived, _ = made["dwarf"]
    unwound = original.with_name("unwound.data")
    stacks = folded_stacks(unwound, "--file-only", "--no-inline")
    assert any("main;repeat;work;descend;descend;descend;descend;leaf" in s for s in stacks)
    assert stacks == folded_stacks(archived, "--file-only", "--no-inline")
    assert unwound.stat().st_size * 20 < original.stat().st_size
    assert "stack_bytes" not in pdata_json("verify", unwound)["discloses"]
    assert len(perf_lines(unwound, "ip")) > 5 * len(perf_lines(unwound, "ip", "-G"))


@pytest.mark.parametrize("kind", RECORDINGS)
def test_perf_reads_the_same_samples(made, kind):
    original, archived, _ = made[kind]
    fields = "comm,tid,time,period,ip,dso"
    assert perf_lines(archived, fields, "-G") == perf_lines(original, fields, "-G") != []


def test_perf_inject_keeps_what_is_embedded(made, tmp_path):
    _, archived, views = made["fp"]
    perf("inject", "-i", archived, "-o", tmp_path / "injected.data")
    assert pdata("annotate", "--file-only", "-i", tmp_path / "injected.data").stdout == views[4]


@pytest.mark.parametrize("kind", RECORDINGS)
def test_archiving_again_removes_nothing(made, kind, tmp_path):
    _, archived, _ = made[kind]
    again = archive(archived, tmp_path / "again.data", "--no-code", "--file-only")
    before, after = (
        [content for kind, content in tail_sections(path.read_bytes()) if kind == OBJECT]
        for path in (archived, again)
    )
    assert before == after != []


def test_a_host_with_the_debug_file_adds_what_was_missing(program, tmp_path):
    stripped = tmp_path / "stripped"
    run(need("strip"), "-o", stripped, program)
    first = archive(record(tmp_path / "perf.data", stripped, "work:60"), tmp_path / "first.data")
    stripped.unlink()
    assert "leaf" not in names(first)

    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", program).stdout)[1]
    debug = tmp_path / "cache" / ".build-id" / build_id[:2] / build_id[2:] / "debug"
    debug.parent.mkdir(parents=True)
    run(need("objcopy"), "--only-keep-debug", program, debug)
    second = archive(first, tmp_path / "second.data", "--buildid-dir", tmp_path / "cache")
    (leaf,) = annotations(second, "leaf", "--file-only")
    assert all(each["bytes"] and each["line"] for each in leaf["instructions"])


@pytest.mark.parametrize("options", [(), ("--unwind",), ("--redact",), ("--no-symbol-names",)])
def test_the_same_input_gives_the_same_private_bytes(made, tmp_path, options):
    for kind in "dwarf", "jitdump":
        one = archive(made[kind][1], tmp_path / "one.data", *options, "--threads", "1")
        other = archive(made[kind][1], tmp_path / "other.data", *options, "--threads", "3")
        assert one.read_bytes() == other.read_bytes()
        assert stat.S_IMODE(one.stat().st_mode) == 0o600


@pytest.mark.parametrize("kind, options", [("fp", []), ("dwarf", ["--redact"])])
def test_a_selection_keeps_only_its_samples(made, tmp_path, kind, options):
    whole = made[kind][1]
    times = [words[0].rstrip(":") for words in perf_lines(whole, "time", "--ns")]
    window = "--time", f"{times[10]},{times[39]}"
    part = archive(whole, tmp_path / "part.data", *window, *options)
    assert perf_lines(part, "time", "--ns") == perf_lines(whole, "time", "--ns")[10:40]
    assert folded_stacks(part, "--file-only") == folded_stacks(whole, "--file-only", *window)


def test_an_archive_can_go_through_pipes(made):
    _, archived, views = made["dwarf"]
    stream = pdata("archive", "-", "-o", "-", input=archived.read_bytes(), text=False).stdout
    script = pdata("script", "--file-only", "-i", "-", input=stream, text=False)
    assert script.stdout.decode() == views[2]


def test_it_says_what_is_covered_and_keeps_a_note(made, tmp_path):
    original, archived, _ = made["fp"]
    result = pdata("archive", original, "-o", tmp_path / "late.data", "--note", "slow | since 2")
    assert re.search(r"Not covered:\n.*% +no names for .*/archived: ", result.stderr)
    assert "slow | since 2" in pdata("dump", "--header", tmp_path / "late.data").stdout
    assert "`slow \\| since 2`" in pdata("verify", "--summary", tmp_path / "late.data").stdout


def test_verify_tells_what_the_file_explains_unaided(made):
    original, archived, _ = made["fp"]
    samples = len(perf_lines(original, "ip", "-G"))
    bare, full = (pdata_json("verify", path)["coverage"] for path in (original, archived))
    assert (bare["samples"], bare["named"], bare["annotated"]) == (samples, 0, 0)
    counts = symbol_counts(archived, "--file-only")
    named = sum(n for (*_, name), n in counts.items() if name and "unnamed@" not in name)
    assert full["named"] == named > 0
    assert full["annotated"] >= named

    summary = pdata("verify", "--summary", archived).stdout
    assert f"`cpu-clock:u` ({samples} samples)" in summary and os.uname().release in summary
    assert re.search(r"\| [\d.]+% \| \d+ \| `leaf` \| `archived` \|", summary)
    assert os.uname().nodename not in summary


def test_verify_names_the_part_with_a_flipped_bit(made, tmp_path):
    whole = archive(made["jit"][1], tmp_path / "small.data", "--redact").read_bytes()
    step = len(whole) // 150
    for at in [*range(8, 104, 5), *range(104, len(whole), step), *range(-80, 0, 7)]:
        damaged = bytearray(whole)
        damaged[at] ^= 1 << at % 8
        (tmp_path / "flipped.data").write_bytes(damaged)
        result = pdata("verify", tmp_path / "flipped.data", status=(1, 3))
        parts = "header|attr|record|feature|section|tail"
        assert re.search(parts, result.stdout + result.stderr, re.I), at


@pytest.mark.parametrize("replace", ["rm archived", "cp /bin/true archived"])
def test_capture_embeds_a_binary_that_was_redeployed(program, tmp_path, replace):
    shutil.copy(program, tmp_path)
    script = f"./archived work:300 && {replace}"
    capture("perf.data", *CLOCK, "--", "sh", "-c", script, cwd=tmp_path)
    (leaf,) = annotations(tmp_path / "perf.data", "leaf", "--file-only")
    listing = run(need("objdump"), "-d", "--disassemble=leaf", "--insn-width=16", program).stdout
    expected = [text.replace(" ", "") for text in re.findall(r":\t([\w ]+)\t", listing)]
    assert [each["bytes"] for each in leaf["instructions"]] == expected


def test_perf_finds_the_binaries_of_a_capture_by_build_id(program, tmp_path):
    capture(tmp_path / "perf.data", *CLOCK, "--", program, "work:50")
    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", program).stdout)[1]
    assert f"{build_id} {program}" in perf("buildid-list", "-i", tmp_path / "perf.data").stdout


def test_archive_finds_a_replaced_binary_while_it_runs(program, tmp_path):
    copy = Path(shutil.copy(program, tmp_path))
    with background(copy, "touch:up", "await:go", "work:100000", cwd=tmp_path) as process:
        until((tmp_path / "up").exists)
        wait = f"touch go; until [ $(cut -d' ' -f14 /proc/{process.pid}/stat) -gt 9 ]; do :; done"
        original = record(tmp_path / "perf.data", "-p", process.pid, "--", "sh", "-c", wait)
        copy.unlink()
        shutil.copy("/bin/true", copy)
        assert "leaf" in names(archive(original, tmp_path / "a.data"))


@pytest.fixture
def container(tmp_path):
    """The command that runs /opt/archived as pid 1, with a root and a /tmp of its own."""
    unshare = [need("unshare"), "--map-root-user", "--mount", "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("namespaces cannot be made here")
    for folder in "root", "shared":
        (tmp_path / folder).mkdir()
    script = f"""
        mount -t tmpfs none root; cd root; mkdir opt tmp shared old
        mount --bind ../shared shared; cp {build(tmp_path, "-static")} opt/; rm ../archived
        {need("pivot_root")} . old; exec /opt/archived "$@"
    """
    return [*unshare, "sh", "-ec", script, "sh"]


def test_capture_embeds_a_container_that_has_exited(container, tmp_path):
    capture("perf.data", *CLOCK, "--", *container, "work:200", "jit:200", cwd=tmp_path)
    assert names(tmp_path / "perf.data") >= {"leaf", "generated loop"}


def test_archive_reaches_into_a_running_container(container, tmp_path):
    steps = ["work:50", "jit:50", "touch:/shared/done", "await:/shared/end"]
    script = '"$@" >/dev/null 2>&1 & until [ -e shared/done ]; do sleep 0.01; done'
    try:
        original = record(
            tmp_path / "perf.data", "--", "sh", "-c", script, "sh", *container, *steps
        )
        assert names(archive(original, tmp_path / "a.data")) >= {"leaf", "generated loop"}
    finally:
        (tmp_path / "shared" / "end").touch()


def test_the_kernel_of_another_host_is_not_read(tmp_path):
    recording = builder.Recording()
    start = 0xFFFFFFFF81000000
    recording.mmap(-1, start, 1 << 24, "[kernel.kallsyms]_text", offset=start)
    recording.sample(start + 0x1000)
    result = pdata("archive", recording.write(tmp_path / "in.data"), "-o", tmp_path / "a.data")
    assert "the running kernel was not read" in result.stderr and "another host" in result.stderr
    assert names(tmp_path / "a.data") == {None}


def test_wrong_uses_change_nothing(made, tmp_path):
    original = made["fp"][0]
    before = original.read_bytes()
    assert "-o FILE" in pdata("archive", original, status=2).stderr
    pdata("archive", original, "-o", original, status=(1, 2))
    pdata("archive", original, "-o", tmp_path / "a.data", "--redact", "--with-source", status=2)
    assert original.read_bytes() == before and not list(tmp_path.iterdir())


def test_an_unfinished_recording_gives_a_whole_archive(made, tmp_path):
    whole = made["fp"][0].read_bytes()
    (tmp_path / "cut.data").write_bytes(whole[: len(whole) // 2])
    pdata("archive", tmp_path / "cut.data", "-o", tmp_path / "a.data", status=3)
    pdata("verify", tmp_path / "a.data")
    assert sum(perf_functions(tmp_path / "a.data").values()) > 0


@pytest.mark.parametrize("entry", manifest())
def test_outside_recordings_keep_their_profile(entry, tmp_path):
    if status_of(entry):
        pytest.skip("it is not whole")
    expected = symbol_counts(entry["path"], "--file-only")
    whole = archive(entry["path"], tmp_path / "whole.data", "--file-only")
    assert symbol_counts(whole, "--file-only") == expected
    redacted = archive(entry["path"], tmp_path / "redacted.data", "--file-only", "--redact")
    assert sorted(symbol_counts(redacted, "--file-only").values()) == sorted(expected.values())
