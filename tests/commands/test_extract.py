"""The extracted folder gives stock perf its names, and nothing lands outside it."""

import gzip
import re
import shutil
import stat
import struct

import builder
import pytest
from archiving import annotations, archive, build, record, remove_jit_maps
from capturing import perf_functions, perf_lines, symbol
from support import need, pdata, perf, run, shared

AUXTRACE = 71


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program"))


def extract(recording, folder):
    pdata("extract", recording, "-o", folder)
    return folder


def frames(path, *options):
    """Each frame's function and offset, in the program itself."""
    lines = perf_lines(path, "ip,sym,symoff,dso", "--no-inline", *options)
    found = [words[1] for words in lines if words[-1].endswith("/archived)")]
    # In the real program, perf takes the PLT for a part of _init. Its first entry has no name.
    return [frame for frame in found if not re.match(r"_init|.*@plt|unnamed@", frame)]


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-Wl,--build-id=none",)])
def test_perf_names_the_same_functions(tmp_path, flags):
    program = build(tmp_path, *flags)
    original = record(tmp_path / "perf.data", "-g", program, "work:80")
    expected, in_libc = frames(original), perf_functions(original)
    whole = archive(original, tmp_path / "whole.data")
    redacted = archive(original, tmp_path / "redacted.data", "--redact")
    program.unlink()
    assert any(frame.startswith("descend+") for frame in expected)
    assert frames(whole) != expected

    for path in whole, redacted:
        folder = extract(path, path.with_suffix(""))
        assert frames(path, "--symfs", folder) == expected
        names = {words[1] for words in perf_lines(path, "ip,sym", "-G", "--symfs", folder)}
        assert names >= {name for name in in_libc if "memset" in name}


def test_the_elf_file_is_sound_and_has_the_code(program, tmp_path):
    whole = archive(record(tmp_path / "perf.data", program, "work:50"), tmp_path / "whole.data")
    folder = extract(whole, tmp_path / "out")
    copy = folder / str(program).lstrip("/")
    assert run(need("readelf"), "-aW", copy).stderr == ""
    assert symbol(copy, "leaf") == symbol(program, "leaf")
    _, offset, size = symbol(program, "leaf")
    assert copy.read_bytes()[offset:][:size] == program.read_bytes()[offset:][:size]
    listing = perf("annotate", "--stdio", "-i", whole, "--symfs", folder, "leaf").stdout
    assert re.search(r"call +\w+ <memset@plt>", listing)
    for path in [folder, *folder.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


def test_generated_code_becomes_a_map_and_elf_files(program, tmp_path):
    original = record(tmp_path / "perf.data", "-k", "mono", program, "jitdump:30")
    whole = archive(original, tmp_path / "whole.data")
    remove_jit_maps(original)
    folder = extract(whole, tmp_path / "out")
    (body,) = annotations(whole, "tier_02", "--file-only")
    (jit_map,) = folder.glob("tmp/perf-*.map")
    assert f"{body['address'][2:]} 18 tier_02\n" in jit_map.read_text()
    listing = run(need("objdump"), "-d", *folder.glob("code/jit-*.elf")).stdout
    assert re.search(rf"<tier_02>:.*movabs \${body['address']},%rax", listing, re.S)


def test_an_older_perf_opens_the_archive_and_names_its_kernel_functions(tmp_path):
    original = shared("guest-recordings/x86_64-6.12-bpf-subprog.data")
    kallsyms = tmp_path / "kallsyms"
    text = shared("guest-recordings/x86_64-6.12.kallsyms-text.gz").read_bytes()
    kallsyms.write_bytes(gzip.decompress(text))

    def names(path, *options):
        lines = perf_lines(path, "ip,sym,dso", "-G", *options)
        return [words[1] for words in lines if words[-1] == "([kernel.kallsyms])"]

    whole = archive(original, tmp_path / "whole.data", "--kallsyms", kallsyms)
    expected = names(whole, "--kallsyms", kallsyms)
    assert "[unknown]" not in expected != []
    for path in whole, archive(whole, tmp_path / "redacted.data", "--redact"):
        folder = extract(path, path.with_suffix(""))
        assert names(path, "--symfs", folder, "--kallsyms", folder / "kallsyms") == expected


def test_bpf_code_and_btf_become_plain_files(tmp_path):
    original = shared("guest-recordings/x86_64-6.12-bpf-subprog.data")
    folder = extract(original, tmp_path / "out")
    truth = shared("guest-recordings/x86_64-6.12-bpf-subprog.truth").read_text()
    bodies = list(folder.glob("bpf/bpf_prog_*.bin"))
    assert len(bodies) >= 2 and all(path.read_bytes().hex() in truth for path in bodies)
    blobs = [path.read_bytes() for path in folder.glob("btf/*.btf")]
    assert blobs and all(b[:2] == b"\x9f\xeb" and b in original.read_bytes() for b in blobs)


def test_each_trace_buffer_becomes_a_file(tmp_path):
    recording = builder.Recording()
    for index, trace in (0, b"first..."), (3, b"another."), (0, b"second.."):
        recording.record(AUXTRACE, struct.pack("QQQIiiI", 8, 0, 0, index, 1, 0, 0))
        recording.records.append(trace)
    folder = extract(recording.write(tmp_path / "perf.data"), tmp_path / "out")
    traces = {path.name: path.read_bytes() for path in folder.glob("aux/*")}
    assert traces == {"0.bin": b"first...second..", "3.bin": b"another."}


def sampled_at(program, path, output):
    """An archive with one sample in the program, which was mapped under this path."""
    recording = builder.Recording()
    recording.mmap(1, 0x10000, 0x10000, path)
    recording.sample(0x10000 + symbol(program, "leaf")[1])
    return archive(recording.write(output.with_suffix(".in")), output)


def test_a_path_cannot_climb_out(program, tmp_path):
    copy = shutil.copy(program, tmp_path / "climber")
    whole = sampled_at(program, f"/../../../../../../../../..{copy}", tmp_path / "a.data")
    result = pdata("extract", whole, "-o", tmp_path / "out")
    assert "no safe name" in result.stderr
    assert (tmp_path / "climber").read_bytes() == program.read_bytes()


@pytest.mark.parametrize("depth", [1, None])
def test_a_link_in_the_folder_is_not_followed(program, tmp_path, depth):
    whole = sampled_at(program, program, tmp_path / "a.data")
    outside = tmp_path / "outside"
    outside.mkdir()
    link = tmp_path.joinpath("out", *program.parts[1:][:depth])
    link.parent.mkdir(parents=True)
    link.symlink_to(outside if depth else outside / "file")
    extract(whole, tmp_path / "out")
    assert not list(outside.iterdir())
