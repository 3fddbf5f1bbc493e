"""Names from ELF files: where the files are found, what proves them, and what they hold."""

import contextlib
import http.client
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from builder import Recording
from naming import (
    BASE,
    build_id,
    complaints,
    drop_section_headers,
    names,
    names_everywhere,
    record,
    recording_of,
    symbols,
)
from support import compile_program, need, pdata, pdata_json, perf, run

FUNCTIONS = ["leaf", "middle", "main"]
UNKNOWN = ["[unknown]"] * 3


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("stacks.c", tmp_path_factory.mktemp("elf") / "stacks")


def sampled(program, recorded_as=None, **options):
    table = symbols(program)
    return recording_of(program, [table[name] + 2 for name in FUNCTIONS], recorded_as, **options)


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def id_path(program):
    text = build_id(program).hex()
    return f".build-id/{text[:2]}/{text[2:]}"


def split_debug(program, folder):
    """A stripped copy and its debug file."""
    run("objcopy", "--only-keep-debug", program, folder / "split.debug")
    run("strip", program, "-o", folder / "split")
    return folder / "split", folder / "split.debug"


def counts(path, *flags):
    rows = pdata_json("report", "-i", path, "--no-children", *flags)["events"][0]["rows"]
    return {row["symbol"]: row["samples"] for row in rows}


@pytest.mark.parametrize("size", [8, 16, 20, 32])
@pytest.mark.parametrize("carrier", ["map", "sized entry", "padded entry"])
def test_build_ids_of_every_size_match(program, tmp_path, size, carrier):
    identifier = bytes(range(1, size + 1))
    binary = compile_program("stacks.c", tmp_path / "a", f"-Wl,--build-id=0x{identifier.hex()}")
    recording = sampled(binary, "/gone/a", build_id=identifier if carrier == "map" else None)
    if carrier != "map":
        recording.build_id("/gone/a", identifier, with_size=carrier == "sized entry")
    put(binary, tmp_path / "cache/.build-id/01" / identifier[1:20].hex() / "elf")
    assert names(recording, tmp_path, "--buildid-dir", tmp_path / "cache") == FUNCTIONS


def test_another_build_is_refused_and_explained(program, tmp_path):
    recording = sampled(program, build_id=b"\xab" * 20)
    assert names(recording, tmp_path) == UNKNOWN
    assert names(recording, tmp_path, "--symfs", "/") == UNKNOWN
    said = complaints(recording, tmp_path)
    assert build_id(program).hex() in said and "ab" * 20 in said and "--symfs" in said


def test_a_missing_binary_is_listed_with_its_share_and_a_remedy(program, tmp_path):
    said = complaints(sampled(program, "/gone/stacks"), tmp_path)
    assert re.search(r"100(\.0+)?%", said) and build_id(program).hex() in said
    assert "--buildid-dir" in said


@pytest.mark.parametrize(
    "flag, place",
    [
        ("--symfs", "gone/stacks"),
        ("--symfs", "stacks"),
        ("--symfs", "usr/lib/debug/{id}.debug"),
        ("--symfs", ".debug/{id}/elf"),
        ("--buildid-dir", "{id}/elf"),
        ("--buildid-dir", "{id}"),
        ("--buildid-dir", "gone/stacks/{hex}/elf"),
        ("--buildid-dir", "gone/stacks/{hex}"),
    ],
)
def test_each_place_is_searched(program, tmp_path, flag, place):
    put(program, tmp_path / "root" / place.format(id=id_path(program), hex=build_id(program).hex()))
    recording = sampled(program, "/gone/stacks")
    assert names(recording, tmp_path, flag, tmp_path / "root") == FUNCTIONS
    assert names(recording, tmp_path, flag, tmp_path / "root", "--file-only") == UNKNOWN


def test_a_short_id_in_a_cache_that_padded_it(tmp_path):
    binary = compile_program("stacks.c", tmp_path / "a", "-Wl,--build-id=md5")
    put(binary, tmp_path / "cache" / f"{id_path(binary)}00000000/elf")
    recording = sampled(binary, "/gone/a")
    assert names(recording, tmp_path, "--buildid-dir", tmp_path / "cache") == FUNCTIONS


@pytest.mark.parametrize("settings", ["", "[buildid]\n\tdir = {}/elsewhere # Roomier.\n"])
def test_perfs_own_cache_serves_once_the_binary_is_gone(program, tmp_path, settings):
    (tmp_path / ".perfconfig").write_text(settings.format(tmp_path))
    home = {**os.environ, "HOME": str(tmp_path)}
    binary = put(program, tmp_path / "copy")
    perf("buildid-cache", "--add", binary, env=home)
    recording = sampled(binary)
    binary.unlink()
    assert names(recording, tmp_path, env=home) == FUNCTIONS


def test_a_file_that_nothing_confirms_is_reported(program, tmp_path):
    recording = sampled(program, build_id=None)
    assert names(recording, tmp_path) == FUNCTIONS
    assert re.search("unverified|confirm", complaints(recording, tmp_path))


def test_a_file_of_another_architecture_is_refused(program, tmp_path):
    recording = sampled(program, build_id=None, arch="aarch64")
    assert names(recording, tmp_path) == UNKNOWN
    assert "is for x86_64" in complaints(recording, tmp_path)


@pytest.mark.parametrize("change", ["replaced", "overwritten"])
def test_without_ids_only_the_mapped_inode_is_trusted(program, tmp_path, change):
    binary = put(program, tmp_path / "copy")
    path = record(tmp_path / "perf.data", "-B", "-N", binary)
    assert counts(path)["leaf"] > 0
    if change == "replaced":
        put(program, tmp_path / "new").rename(binary)
    later = path.stat().st_mtime + (5 if change == "overwritten" else -5)
    os.utime(binary, (later, later))
    assert "leaf" not in counts(path)
    assert "leaf" in counts(path, "--symfs", "/")


def test_a_binary_replaced_while_recording_does_not_get_its_successors_names(program, tmp_path):
    other = compile_program("stacks.c", tmp_path / "other", "-Dleaf=other_leaf")
    binary = put(program, tmp_path / "app")
    path = record(
        tmp_path / "perf.data", "-N", "sh", "-c", f"{binary}; mv {other} {binary}; {binary}"
    )
    first_run = re.search(r"app +(\d+)", perf("script", "-i", path, "-F", "comm,pid").stdout)[1]
    found = counts(path, "--pid", first_run)
    assert found[None] and "other_leaf" not in found


@pytest.mark.parametrize("kind", ["fifo", "folder", "text", "cut"])
def test_what_is_no_elf_file_is_harmless(program, tmp_path, kind):
    path = tmp_path / "odd"
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "folder":
        path.mkdir()
    else:
        path.write_bytes(b"#!/bin/sh\n" if kind == "text" else program.read_bytes()[:3000])
    assert names(sampled(program, path), tmp_path, timeout=60) == UNKNOWN


def test_stripped_functions_keep_their_bounds(program, tmp_path):
    stripped, debug = split_debug(program, tmp_path)
    debug.unlink()
    table = symbols(program)
    expected = [f"unnamed@{table[name]:#x}" for name in FUNCTIONS]
    assert counts(sampled(program, stripped).write(tmp_path / "a.data")) == dict.fromkeys(
        expected, 1
    )


@pytest.mark.parametrize("with_id", [True, False])
def test_debuglink_is_followed_and_checked(tmp_path, with_id):
    flag = "-Wl,--build-id" + ("" if with_id else "=none")
    full = compile_program("stacks.c", tmp_path / "full", flag)
    stripped, debug = split_debug(full, tmp_path)
    run("objcopy", f"--add-gnu-debuglink={debug}", stripped)
    recording = sampled(full, stripped, build_id=build_id(full) if with_id else None)
    assert names(recording, tmp_path) == FUNCTIONS
    compile_program("stacks.c", debug, flag, "-Dleaf=other_leaf")
    assert not {"leaf", "other_leaf"} & set(names(recording, tmp_path))


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_debug_file_alone_gives_names(tmp_path, linker):
    need(f"ld.{linker}")
    full = compile_program("stacks.c", tmp_path / "full", f"-fuse-ld={linker}")
    put(split_debug(full, tmp_path)[1], tmp_path / "root" / f"{id_path(full)}.debug")
    assert names(sampled(full, "/gone"), tmp_path, "--buildid-dir", tmp_path / "root") == FUNCTIONS


def test_mini_debug_info(program, tmp_path):
    stripped, debug = split_debug(program, tmp_path)
    run("objcopy", "-S", *(f"--keep-symbol={name}" for name in FUNCTIONS), debug)
    run(need("xz"), debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", stripped)
    assert names(sampled(program, stripped), tmp_path) == FUNCTIONS


def plt_calls(path, objdump):
    listing = run(need(objdump), "-d", path).stdout
    return {int(at, 16): name for at, name in re.findall(r"\b(\w+) <(\w+@plt)>\n", listing)}


@pytest.mark.parametrize(
    "prefix, flags",
    [
        ("", []),
        ("", ["-Wl,-z,now", "-Wl,-z,ibtplt"]),
        ("", ["-fuse-ld=lld"]),
        ("aarch64-linux-gnu-", []),
        ("aarch64-linux-gnu-", ["-no-pie", "-Wl,-z,force-bti,-z,pac-plt"]),
    ],
)
def test_plt_entries_are_named_as_objdump_names_them(tmp_path, prefix, flags):
    binary = compile_program("stacks.c", tmp_path / "a", *flags, compiler=f"{prefix}gcc")
    expected = plt_calls(binary, f"{prefix}objdump")
    assert "qsort@plt" in expected.values()
    recording = recording_of(binary, list(expected), arch="aarch64" if prefix else "x86_64")
    assert names(recording, tmp_path) == list(expected.values())


def test_the_few_imports_of_a_library_that_exports_much(tmp_path):
    long = "long" * 500
    lines = [f".globl f{n}\nf{n}: ret" for n in range(2000)] + ["call brief", f"call {long}"]
    (tmp_path / "a.s").write_text("\n".join(lines) + "\n")
    run(need("gcc"), "-shared", "-nostdlib", tmp_path / "a.s", "-o", tmp_path / "a")
    expected = plt_calls(tmp_path / "a", "objdump")
    assert set(expected.values()) == {"brief@plt", f"{long}@plt"}
    assert names(recording_of(tmp_path / "a", list(expected)), tmp_path) == list(expected.values())


def test_molds_plt_entries(tmp_path):
    need("ld.mold")
    binary = compile_program("stacks.c", tmp_path / "a", "-fuse-ld=mold")
    expected = {at: name for name, at in symbols(binary).items() if re.match(r"\w+\$plt", name)}
    found = names(recording_of(binary, list(expected)), tmp_path)
    assert found == [name.split("$")[0] + "@plt" for name in expected.values()] != []


def test_aliases_and_demangling_agree_with_perf(tmp_path):
    library = Path(run(need("g++"), "-print-file-name=libstdc++.so.6").stdout.strip()).resolve()
    listing = run("nm", "-D", "--defined-only", library).stdout.splitlines()
    addresses = sorted({int(line.split()[0], 16) for line in listing if line.split()[1] in "TW"})
    recording = recording_of(library, addresses)
    ours = names(recording, tmp_path)
    lines = perf("script", "-i", tmp_path / "names.data", "-F", "ip,sym").stdout.splitlines()
    assert ours == [line.split(None, 1)[1].strip() for line in lines]
    assert len(ours) > 1000
    assert all("::" not in name for name in names(recording, tmp_path, "--no-demangle"))


def test_this_hosts_vdso_is_used_only_with_its_build_id(tmp_path):
    maps = Path("/proc/self/maps").read_text()
    start, end = (int(at, 16) for at in re.search(r"(\w+)-(\w+) .*\[vdso\]", maps).groups())
    with open("/proc/self/mem", "rb") as memory:
        memory.seek(start)
        (tmp_path / "vdso").write_bytes(memory.read(end - start))
    table = symbols(tmp_path / "vdso", "-D", "--without-symbol-versions")
    address = next(at for name, at in table.items() if name.endswith("_gettimeofday"))

    def name(identifier):
        recording = Recording()
        recording.mmap(1, BASE, end - start, "[vdso]", build_id=identifier)
        recording.sample(BASE + address)
        return names(recording, tmp_path)[0]

    assert name(build_id(tmp_path / "vdso")).endswith("gettimeofday")
    assert name(b"\xab" * 20) == name(None) == "[unknown]"


@pytest.fixture
def server(program, tmp_path):
    """The environment that points at a debuginfod on loopback, which has the program."""
    put(program, tmp_path / "served/stacks")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
    environment.update(DEBUGINFOD_URLS="", DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache"))
    command = [need("debuginfod"), "-d", ":memory:", "-p", str(port), "-F", tmp_path / "served"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            wait_until_served(port, build_id(program).hex(), process)
            yield {**environment, "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}"}
        finally:
            process.kill()


def wait_until_served(port, identifier, process):
    for _ in range(1200):
        assert process.poll() is None
        connection = http.client.HTTPConnection("127.0.0.1", port)
        with contextlib.closing(connection), contextlib.suppress(OSError):
            connection.request("GET", f"/buildid/{identifier}/executable")
            if connection.getresponse().status == 200:
                return
        time.sleep(0.1)
    pytest.fail("debuginfod never served the program")


def test_debuginfod_is_asked_only_on_request(program, tmp_path, server):
    recording = sampled(program, "/gone/stacks")
    assert names(recording, tmp_path, env=server) == UNKNOWN
    assert not (tmp_path / "cache").exists()
    assert names(recording, tmp_path, "--debuginfod", env=server) == FUNCTIONS
    unset = {**server, "DEBUGINFOD_URLS": ""}
    assert "DEBUGINFOD_URLS" in complaints(recording, tmp_path, "--debuginfod", env=unset)


def test_got_slots_and_variables_are_named(tmp_path):
    binary = compile_program("stacks.c", tmp_path / "a", "-fno-plt")
    path = sampled(binary).write(tmp_path / "a.data")
    assert "counter+0x8" in pdata("annotate", "-i", path, "leaf").stdout
    assert "qsort@got" in pdata("annotate", "-i", path, "main").stdout


def test_what_perf_archive_packs_works_as_it_unpacks(program, tmp_path):
    binary = put(program, tmp_path / "copy")
    (tmp_path / "there").mkdir()
    there = {"cwd": tmp_path, "env": {**os.environ, "HOME": str(tmp_path / "there")}}
    path = record(tmp_path / "perf.data", binary, **there)
    perf("archive", **there)
    binary.unlink()
    (tmp_path / "here").mkdir()
    run("tar", "xf", tmp_path / "perf.data.tar.bz2", "-C", tmp_path / "here")
    assert "leaf" not in counts(path)
    assert "leaf" in counts(path, "--buildid-dir", tmp_path / "here")


def test_a_pipe_resolves_on_the_host_that_recorded_it(program, tmp_path):
    flags = ["-q", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "-"]
    stream = perf("record", *flags, program, text=False).stdout
    assert b" leaf" in pdata("script", "-i", "-", input=stream, text=False).stdout


def test_names_in_d(tmp_path):
    mangled = ["_D4shop4cart5totalFiZi", "_D3std5stdio__T7writelnTAyaZQnFNfQjZv", "_Dmain"]
    endless = "_D1aF" + "S1aF" * 60
    lines = [f".globl {name}\n{name}: ret\n" for name in [*mangled, endless]]
    (tmp_path / "a.s").write_text("".join(lines))
    run(need("gcc"), "-shared", "-nostdlib", tmp_path / "a.s", "-o", tmp_path / "a")
    at = symbols(tmp_path / "a")
    expected = run("c++filt", "-s", "dlang", *mangled).stdout.splitlines()
    assert expected[0] == "shop.cart.total(int)"
    recording = recording_of(tmp_path / "a", [at[name] for name in [*mangled, endless]])
    assert names(recording, tmp_path) == [*expected, endless]


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_file_without_section_headers(tmp_path, hash_style):
    flags = ["-Wl,--export-dynamic-symbol=main", f"-Wl,--hash-style={hash_style}"]
    full = compile_program("stacks.c", tmp_path / "full", *flags)
    bare = drop_section_headers(full, tmp_path / "bare")
    exported = {at: name for name, at in symbols(full, "-D").items() if name in FUNCTIONS}
    stubs = {at: name for at, name in plt_calls(full, "objdump").items() if "cxa" not in name}
    expected = {**exported, **stubs}
    assert {"main", "qsort@plt"} <= set(expected.values())
    recording = recording_of(full, list(expected), bare)
    assert names_everywhere(recording, tmp_path) == list(expected.values())
    hidden = symbols(full)["compare"]
    assert counts(recording_of(full, [hidden], bare).write(tmp_path / "a")) == {
        f"unnamed@{hidden:#x}": 1
    }
