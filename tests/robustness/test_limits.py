"""Past a limit of docs/limits.md, the refusal names it and takes no great time or memory."""

import lzma
import struct
import zlib

import pytest
from builder import Recording
from crowds import PAGE, crowded, events, generations
from jitdump import PID, jit_recording
from reading import complaint, run_limited
from section_crowds import inlined_calls, maps_of_a_large_object, segments
from support import pdata

GIB = 1 << 30
ZSTD_MAGIC = bytes.fromhex("28b52ffd")


def refusal(words, folder, statuses=(1, 3)):
    result = run_limited(words, folder)
    assert complaint(result) == "" and result.returncode in statuses
    return " ".join((result.stdout + result.stderr).decode().split())


def run_of(byte, blocks):
    """zstd blocks, each of four bytes that stand for 128 KiB."""
    return (struct.pack("<I", 1 << 20 | 2)[:3] + bytes([byte])) * blocks


def test_events(tmp_path):
    Recording(events=["e"] * 65537).write(tmp_path / "in")
    assert "limit of 65536 events" in refusal("dump --stats in", tmp_path)


def test_an_attr(tmp_path):
    (tmp_path / "in").write_bytes(Recording(size=4096).pipe())
    assert refusal("dump --stats in", tmp_path, [0])
    (tmp_path / "in").write_bytes(Recording(size=4104).pipe())
    assert "limit of 4096" in refusal("dump --stats in", tmp_path)


def test_the_expansion_of_a_whole_file(tmp_path):
    start = Recording().pipe()
    stored = struct.pack("<I", len(start) << 3)[:3] + start
    (tmp_path / "in").write_bytes(ZSTD_MAGIC + b"\0\x58" + stored + run_of(0x20, 1 << 16))
    assert "limit of 4096 to 1" in refusal("report -i in", tmp_path)


def test_the_expansion_of_compressed_records(tmp_path):
    recording = Recording()
    recording.record(81, ZSTD_MAGIC + b"\0\x58" + run_of(0x20, 16000))
    recording.write(tmp_path / "in")
    assert "limit of 4096 to 1" in refusal("report -i in", tmp_path)


def test_a_zstd_window(tmp_path):
    (tmp_path / "in").write_bytes(ZSTD_MAGIC + bytes([0, (28 - 10) << 3]) + run_of(0, 1))
    assert "limit of 128 MiB" in refusal("dump in", tmp_path)


def test_an_xz_dictionary(tmp_path):
    packed = bytearray(lzma.compress(Recording().file()))
    packed[16] = 31  # 192 MiB, in the header of the first block.
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    (tmp_path / "in").write_bytes(packed)
    assert "limit of 128 MiB" in refusal("dump in", tmp_path)


def test_the_files_of_a_directory(tmp_path):
    recording = Recording()
    recording.features[24] = struct.pack("<Q", 1)
    (tmp_path / "in").mkdir()
    recording.write(tmp_path / "in" / "data")
    for n in range(4097):
        (tmp_path / "in" / f"data.{n}").touch()
    assert "limit of 4096 files" in refusal("dump --stats in", tmp_path)


@pytest.mark.parametrize("name", [f"perf-{PID}.map", f"jit-{PID}.dump"])
def test_a_file_of_generated_code(tmp_path, name):
    jit_recording().write(tmp_path / "in")
    with open(tmp_path / name, "wb") as file:
        file.truncate(GIB + 1)
    assert f"limit of {GIB} bytes" in refusal("report -i in --json", tmp_path, [0])


@pytest.mark.parametrize(
    "crowd, most, limit",
    [
        (segments, 1024, "1024 segments"),
        (inlined_calls, 512, "512 inlined calls"),
        (maps_of_a_large_object, 17, "16 objects"),
    ],
)
def test_an_embedded_object(tmp_path, crowd, most, limit):
    crowded(crowd, most).write(tmp_path / "in")
    assert "limit" not in refusal("report -i in", tmp_path, [0])
    crowded(crowd, most + 1).write(tmp_path / "in")
    assert f"limit of {limit}" in refusal("report -i in", tmp_path, [0])


def test_extract_goes_on_after_an_object_past_a_limit(tmp_path):
    crowded(segments, 1025).write(tmp_path / "in")
    said = refusal("extract in -o folder", tmp_path, [0])
    assert "skipped a file: in: an OBJECT section is past the limit" in said


def test_the_events_of_a_pprof_profile(tmp_path):
    crowded(events, 4098).write(tmp_path / "in")
    assert "limit of 4096 events" in refusal("export in --format pprof -o out", tmp_path)


def test_generations(tmp_path):
    path = crowded(generations, 300).write(tmp_path / "in")
    lines = pdata("script", "-i", path, "-G", "-F", "ip,dso").stdout.splitlines()
    known = [f"{2 * PAGE:x}", "(/absent)"]
    assert [line.split() == known for line in lines] == [True] * 256 + [False] * 42
