"""Past a limit of docs/limits.md, the refusal names it and takes no great time or memory."""

import lzma
import struct
import zlib

import pytest
from builder import Recording, tracing_data
from crowds import PAGE, crowded, events, generations
from jitdump import PID, jit_recording
from naming import recording_of, symbols
from reading import complaint, run_limited
from section_crowds import inlined_calls, maps_of_a_large_object, one_function, one_object, segments
from sections import NOTE, OBJECT, WHOLE_FILE, code, function, object_section, section_chunk
from support import compile_program, pdata, run

GIB = 1 << 30
ZSTD_MAGIC = bytes.fromhex("28b52ffd")
SHF_COMPRESSED = 0x800


def refusal(words, folder, statuses=(1, 3)):
    result = run_limited(words, folder)
    assert complaint(result) == "" and result.returncode in statuses
    return " ".join((result.stdout + result.stderr).decode().split())


def run_of(byte, blocks):
    """zstd blocks, each of four bytes that stand for 128 KiB."""
    return (struct.pack("<I", 1 << 20 | 2)[:3] + bytes([byte])) * blocks


def write_with_hole(path, start, size, end=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(len(start) + size)
        file.seek(len(start) + size)
        file.write(end)


def test_events(tmp_path):
    Recording(events=["e"] * 65537).write(tmp_path / "in")
    assert "limit of 65536 events" in refusal("dump --stats in", tmp_path)


def test_an_attr(tmp_path):
    (tmp_path / "in").write_bytes(Recording(size=4096).pipe())
    assert refusal("dump --stats in", tmp_path, [0])
    (tmp_path / "in").write_bytes(Recording(size=4104).pipe())
    assert "limit of 4096" in refusal("dump --stats in", tmp_path)


def test_the_ids_of_events(tmp_path):
    size = 8 * ((1 << 24) + 1)
    image = bytearray(Recording().file())
    attrs_at, attrs_size = struct.unpack_from("<QQ", image, 24)
    struct.pack_into("<QQ", image, attrs_at + attrs_size - 16, len(image), size)
    write_with_hole(tmp_path / "in", image, size)
    assert "limit of 16777216 event ids" in refusal("dump --stats in", tmp_path)


def test_the_size_of_features(tmp_path):
    image = bytearray(Recording().file())
    table_at = sum(struct.unpack_from("<QQ", image, 40))
    struct.pack_into("<QQ", image, table_at, len(image), GIB // 2)
    write_with_hole(tmp_path / "in", image, GIB // 2)
    assert "limit of 512 MiB" in refusal("dump --stats in", tmp_path)


def test_sections(tmp_path):
    recording = Recording()
    recording.record(65, section_chunk(NOTE, b"note"))
    recording.records *= (1 << 20) + 1
    (tmp_path / "in").write_bytes(recording.pipe())
    assert "limit of 1048576 sections" in refusal("dump --stats in", tmp_path)


def test_the_records_after_too_large_a_trace_are_read(tmp_path):
    before, after = Recording(), Recording()
    before.record(71, struct.pack("<Q32x", GIB + 8))
    after.sample(0xABCDEF)
    write_with_hole(tmp_path / "in", before.pipe(), GIB + 8, after.records[0])
    said = refusal("script -i in -F ip", tmp_path, [3])
    assert "limit of 1024 MiB" in said and "abcdef" in said and "not records" not in said


def test_the_fields_of_a_tracepoint(tmp_path):
    def write(count):
        fields = b"".join(b"\tfield:int f%d;\toffset:0;\tsize:4;\n" % n for n in range(count))
        recording = Recording()
        recording.features[1] = tracing_data(b"name: wide\nID: 7\nformat:\n" + fields)
        recording.write(tmp_path / "in")

    write(1024)
    refusal("verify in", tmp_path, [0])
    write(1025)
    assert "limit of 1024 fields" in refusal("verify in", tmp_path)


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
    write_with_hole(tmp_path / name, b"", GIB + 1)
    assert f"limit of {GIB} bytes" in refusal("report -i in --json", tmp_path, [0])


def sampled_program(folder):
    binary = compile_program("stacks.c", folder / "program")
    recording_of(binary, [symbols(binary)["leaf"]]).write(folder / "in")
    return binary


def test_a_compressed_binary(tmp_path):
    write_with_hole(sampled_program(tmp_path), ZSTD_MAGIC, 2 * GIB)
    assert "limit of 2047 MiB" in refusal("report -i in", tmp_path, [0])


@pytest.mark.parametrize("size, limit", [(GIB, "4096 to 1"), (2 * GIB, "2047 MiB")])
def test_a_compressed_section_of_a_binary(tmp_path, size, limit):
    binary = sampled_program(tmp_path)
    image = bytearray(binary.read_bytes())
    (first,), (count,) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<H", image, 60)
    headers = range(first, first + 64 * count, 64)
    (symtab,) = (at for at in headers if image[at + 4 : at + 8] == b"\2\0\0\0")
    struct.pack_into("<Q", image, symtab + 8, SHF_COMPRESSED)
    struct.pack_into("<I4xQ", image, *struct.unpack_from("<Q", image, symtab + 24), 1, size)
    binary.write_bytes(image)
    assert f"limit of {limit}" in refusal("report -i in", tmp_path, [0])


def test_a_function_to_annotate(tmp_path):
    recording = Recording()
    one_object(recording, [0], symbols=[function(0, (16 << 20) + 1, "f")], code=[code(0, b"\x90")])
    recording.write(tmp_path / "in")
    assert "larger than the 16 MiB" in refusal("annotate -i in f", tmp_path, [0, 1])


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


def extract(folder, *sections):
    recording = Recording()
    for section in sections:
        recording.section(OBJECT, section)
    recording.write(folder / "in")
    return refusal("extract in -o out", folder, [0])


def test_the_depth_of_an_extracted_file(tmp_path):
    paths = b"/a" * 64 + b"/file", b"/b" * 65 + b"/file"
    objects = (object_section(path, segments=WHOLE_FILE, **one_function()) for path in paths)
    assert "limit of 64 folders" in extract(tmp_path, *objects)
    assert (tmp_path / "out").joinpath(*"a" * 64, "file").is_file()
    assert not (tmp_path / "out/b").exists()


def test_the_size_of_an_extracted_file(tmp_path):
    far = [struct.pack("<QQQ", 2 * GIB, 0, 2)]
    said = extract(tmp_path, object_section(b"/far", segments=far, **one_function()))
    assert "limit of 2 GiB" in said
    assert not (tmp_path / "out/far").exists()


@pytest.mark.parametrize("pieces", [60000, 60001])
def test_the_sections_of_an_extracted_file(tmp_path, pieces):
    lists = {"symbols": [function(2, 1, "f")], "code": [code(2, b"\xc3")] * pieces}
    said = extract(tmp_path, object_section(b"", kind=4, **lists))
    assert ("limit of 60000 sections" in said) == (pieces > 60000)
    assert run("readelf", "-SW", tmp_path / "out/code/jit-0.elf").stdout.count(" .text ") == 60000


def test_the_events_of_one_table(tmp_path):
    crowded(events, 66).write(tmp_path / "in")
    assert "may join 64 events" in refusal("report in --group", tmp_path)


def test_generations(tmp_path):
    path = crowded(generations, 300).write(tmp_path / "in")
    lines = pdata("script", "-i", path, "-G", "-F", "ip,dso").stdout.splitlines()
    known = [f"{2 * PAGE:x}", "(/absent)"]
    assert [line.split() == known for line in lines] == [True] * 256 + [False] * 42
