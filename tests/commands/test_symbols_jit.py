"""Names, code and lines of generated code: JIT maps, jitdumps and simpleperf's symbols."""

import gzip
import os
import random
import re
from collections import Counter

import pytest
from builder import Recording
from jitdump import CODE, PID, Jitdump, jit_recording, reusing_dump
from naming import BASE, complaints, names, names_everywhere, record
from support import need, pdata, pdata_json, perf, run, shared

MAP = f"{CODE:x} 40 JS:*first app.js:1\n{CODE + 0x40:x} a0 second\n"
EXPECTED = ["JS:*first app.js:1", "second", "[unknown]"]


SAVED_FORMS = {
    "plain": MAP,
    "crlf": MAP.replace("\n", "\r\n"),
    "bom": "\ufeff" + MAP,
    "utf-16": MAP.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + MAP).encode("utf-16-be"),
    "no last line end": MAP[:-1],
    "blank lines": "\n" + MAP.replace("\n", "\n \n"),
    "prefixed": re.sub(r"(?m)^(\w+) (\w+)", r"0x0000\1 0x\2", MAP),
    "upper case": re.sub(r"(?m)^\w+ \w+", lambda found: found[0].upper(), MAP),
    "tabs": re.sub(r"(?m)^(\w+) (\w+) ", r"\1\t\2\t", MAP),
    "cut": MAP + "7f00",
    "gzip": gzip.compress(MAP.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_maps_as_people_save_them(tmp_path, form):
    content = SAVED_FORMS[form]
    name = f"perf-{PID}.map" + (".gz" if form == "gzip" else "")
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert names(jit_recording(), tmp_path) == EXPECTED


def test_a_missing_or_zeroed_map_is_diagnosed(tmp_path):
    assert "--perf-basic-prof" in complaints(jit_recording(), tmp_path)
    (tmp_path / f"perf-{PID}.map").write_text("0 40 first\n0000 10 second\n")
    assert "addresses are zero" in complaints(jit_recording(), tmp_path)


def test_a_later_line_covers_an_earlier_one(tmp_path):
    lines = [(0x20, 0x10, "oldest"), (0, 0x100, "old"), (0x80, 0x10, "new")]
    text = "".join(f"{CODE + start:x} {size:x} {name}\n" for start, size, name in lines)
    (tmp_path / f"perf-{PID}.map").write_text(text)
    recording = jit_recording([(0x20, 1), (0x80, 2), (0x90, 3)])
    assert names(recording, tmp_path) == ["old", "new", "old"]


def test_a_hundred_thousand_symbols(tmp_path):
    order = [n * 7919 % 100_000 for n in range(100_000)]
    text = "".join(f"{CODE + n * 32:x} 20 f{n}\n" for n in order)
    (tmp_path / f"perf-{PID}.map").write_text(text)
    recording = jit_recording([(n * 32 + 31, time) for time, n in enumerate(order[:5000], 1)])
    assert names(recording, tmp_path) == [f"f{n}" for n in order[:5000]]


REUSE_SAMPLES = [(1, 11), (0x100, 16), (1, 21), (0x201, 31)]
JAVA = "java.lang.String.indexOf(int, long[])"


@pytest.mark.parametrize("order", "<>")
def test_a_jitdump_names_each_version_in_its_time(tmp_path, order):
    reusing_dump(order).write(tmp_path)
    assert names(jit_recording(REUSE_SAMPLES, monotonic=True), tmp_path) == ["A", JAVA, "B", "B"]


def test_code_lasts_until_any_of_its_bytes_is_reused(tmp_path):
    """The records are out of turn, as they are when several threads write them."""
    generator, dump = random.Random(1), Jitdump()
    starts = [8 * generator.randrange(64) for _ in range(300)]
    loads = [range(start, start + generator.randrange(1, 40)) for start in starts]
    for time, place in generator.sample(list(enumerate(loads)), len(loads)):
        dump.load(time, place.start, f"f{time}", bytes(len(place)), index=time)
    dump.write(tmp_path)

    samples, expected, live = [], [], {}
    for time, place in enumerate(loads):
        live = {name: held for name, held in live.items() if not set(held) & set(place)}
        live[f"f{time}"] = place
        for offset in generator.sample(range(560), 5):
            samples.append((offset, time))
            expected += [name for name, held in live.items() if offset in held] or ["[unknown]"]
    recording = jit_recording(samples, monotonic=True)
    assert names(recording, tmp_path) == expected
    pdata("archive", recording.write(tmp_path / "a.data"), "-o", tmp_path / "archived")
    lines = pdata("script", "-i", tmp_path / "archived", "--file-only", "-F", "ip,sym").stdout
    assert lines.split()[1::2] == expected


def test_a_jitdump_gives_each_versions_code_and_lines(tmp_path):
    reusing_dump().write(tmp_path)
    path = jit_recording(REUSE_SAMPLES, monotonic=True).write(tmp_path / "a.data")
    (first,) = pdata_json("annotate", "-i", path, "A")["symbols"]
    shown = [(each["bytes"], each["file"], each["line"]) for each in first["instructions"]]
    assert shown == [("55", "app.js", 10), ("90", "app.js", 12), ("c3", "app.js", 12)]
    second = pdata_json("annotate", "-i", path, "B")["symbols"][0]
    assert [each["bytes"] for each in second["instructions"]] == ["53", "5b", "c3"]


def test_on_another_clock_reused_addresses_are_not_guessed(tmp_path):
    reusing_dump().write(tmp_path)
    recording = jit_recording(REUSE_SAMPLES)
    assert names(recording, tmp_path) == ["[unknown]", JAVA, "[unknown]", "B"]
    assert "-k mono" in complaints(recording, tmp_path)


def test_nodes_jitdump_agrees_with_perf_inject(tmp_path):
    (tmp_path / "app.js").write_text(
        "function spin(n) {\n  let x = 0;\n  for (let i = 0; i < n; i++)\n"
        "    x = (x * 31 + i) % 1009;\n  return x;\n}\nfor (let i = 0; i < 300; i++) spin(1e5);\n"
    )
    here = {"cwd": tmp_path, "env": {**os.environ, "HOME": str(tmp_path)}}
    path = record(tmp_path / "a.data", "-k", "mono", need("node"), "--perf-prof", "app.js", **here)
    perf("inject", "--jit", "-i", path, "-o", "injected.data", **here)

    def spinning(result):
        return Counter(re.findall(r"\S*spin.*", result.stdout))

    fields = ["script", "-F", "ip,sym", "-i"]
    expected = spinning(perf(*fields, "injected.data", **here))
    assert expected
    assert spinning(pdata(*fields, path, **here)) == expected
    assert spinning(pdata(*fields, "injected.data", **here)) == expected
    if int(run("node", "-p", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("the names agree, but this Node garbles its records of lines")
    lines = re.findall(r"app\.js:(\d+)\n", pdata("script", "-F", "ip,srcline", "-i", path).stdout)
    assert Counter(lines).most_common(1)[0][0] in ("3", "4")


@pytest.mark.parametrize("name", ["jit-symbols", "offcpu"])
def test_simpleperfs_embedded_symbols(name):
    path = shared(f"corpus/simpleperf-{name}.data")
    rows = pdata_json("report", "-i", path, "--file-only", "--no-children", "--no-demangle")[
        "events"
    ][0]["rows"]
    rows = [row for row in rows if row["dso"] != "[kernel.kallsyms]"]
    named = [row for row in rows if row["symbol"]]
    content = path.read_bytes()
    assert all(row["symbol"].encode() in content for row in named)
    assert sum(row["samples"] for row in named) > 0.9 * sum(row["samples"] for row in rows)


def test_half_a_name_at_the_end_of_a_block_is_not_used(tmp_path):
    (tmp_path / f"perf-{PID}.map").write_text(MAP[:-3].rjust(4096))
    assert names(jit_recording(), tmp_path) == [EXPECTED[0], "[unknown]", "[unknown]"]


def test_an_address_that_is_reused_thousands_of_times(tmp_path):
    dump = Jitdump()
    for time in range(1, 3001):
        dump.load(time, 8 * (time % 2), f"f{time}", bytes(16), index=time)
    dump.write(tmp_path)
    recording = jit_recording([(8, 1500), (0, 1501), (8, 2999), (20, 3000)], monotonic=True)
    assert names_everywhere(recording, tmp_path) == ["f1500", "[unknown]", "f2999", "[unknown]"]


@pytest.mark.parametrize("is_there", [True, False])
def test_a_map_names_the_code_of_a_file_without_symbols(tmp_path, is_there):
    if is_there:
        (tmp_path / "Library.dll").write_bytes(b"MZ" + bytes(200))
    (tmp_path / f"perf-{PID}.map").write_text(f"{BASE + 0x10:x} 10 Library::Method\n")
    recording = Recording()
    recording.mmap(PID + 1, 0x1000, 0x1000, tmp_path / "Library.dll", offset=0x2000)
    recording.mmap(PID, BASE, 0x1000, tmp_path / "Library.dll", offset=0x2000)
    recording.mmap(PID, CODE, 0x1000, "//anon")
    for time, (pid, ip) in enumerate([(PID, BASE + 0x14), (PID, BASE), (PID + 1, 0x1010)], 1):
        recording.sample(ip, pid=pid, time=time)
    assert names_everywhere(recording, tmp_path) == [
        "Library::Method",
        "[unknown]",
        "Library::Method",
    ]

    recording.mmap(PID, BASE, 0x1000, "//anon", time=9)  # The line may be for this code instead.
    assert names(recording, tmp_path) == ["[unknown]"] * 3


def test_injected_files_give_names_and_lines_without_build_ids(tmp_path):
    dump = Jitdump()
    dump.lines(0, [(0, 10, b"app.js"), (64, 20, b"app.js"), (192, 30, b"app.js")])
    dump.load(5, 0, "jitted", b"\x90" * 256)
    dump.write(tmp_path)
    samples = [(1, 11), (100, 12), (255, 13)]
    recording = jit_recording(samples, monotonic=True, folder=tmp_path)
    recording.build_id("[kernel.kallsyms]", b"K" * 20, mode=1)  # Or perf adds the files' ids.
    recording.write(tmp_path / "a.data")
    here = {"cwd": tmp_path, "env": {**os.environ, "HOME": str(tmp_path)}}
    perf("inject", "--jit", "-i", "a.data", "-o", "injected", **here)
    (tmp_path / f"jit-{PID}.dump").unlink()
    pdata("archive", "injected", "-o", "archived", cwd=tmp_path)
    for flags in ["injected"], ["archived", "--file-only"]:
        text = pdata("script", "-F", "ip,sym,srcline", "-i", *flags, cwd=tmp_path).stdout
        assert re.findall(r"jitted\s+app.js:(\d+)", text) == ["10", "20", "30"]
