"""SPEC.md agrees with the code, and is enough to read what pdata writes."""

import hashlib
import struct

import pytest
from builder import Recording, padded
from containers import digest, header, perf_samples, samples
from support import ROOT, compile_program, manifest, need, pdata

import reader
import tables


def read(path):
    need("zstd")
    return reader.Recording(path.read_bytes())


def digest_by_spec(path):
    lines = sorted(line + "\n" for line in read(path).samples())
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def test_the_tables_are_those_of_the_code():
    generator, text = tables.Tables(), tables.SPEC.read_text()
    assert generator.fill(text) == text, "run tests/spec/tables.py"
    assert not generator.missing()


@pytest.mark.parametrize("entry", manifest("guest-recordings"))
def test_the_small_reader_reads_perfs_files(entry):
    assert digest_by_spec(entry["path"]) == entry["sample_digest"]


@pytest.mark.parametrize("compression", [[], ["-z"]])
def test_the_small_reader_lists_the_samples_of_a_capture(tmp_path, compression):
    workload, path = compile_program("busy.c", tmp_path / "busy"), tmp_path / "perf.data"
    pdata("capture", *compression, "-e", "cpu-clock:u", "-g", "-o", path, "--", workload)
    assert len(list(read(path).samples())) == len(perf_samples(path)) > 10
    assert digest_by_spec(path) == digest(samples(path))


@pytest.mark.parametrize("options", ["", "-z", "--pipe", "--pipe -z", "--endian big"])
def test_an_image_written_from_the_spec_comes_back(tmp_path, options):
    xxh64 = pytest.importorskip("xxhash").xxh64_intdigest
    code = bytes(range(256)) * 300
    section = struct.pack("<IIQQI", 1, 0, 0xFFFF0000, 5, 0)
    for field in b"bpf_trampoline_1", b"target", b"", code:
        section += struct.pack("<I", len(field)) + field
    recording = Recording()
    for offset in range(0, len(section), 50000):
        piece = section[offset : offset + 50000]
        head = struct.pack("<HHI4Q", 1, 1, 2, offset, len(section), xxh64(section), len(piece))
        recording.record(65, padded(reader.MAGIC + head + piece))
    recording.sample(0xFFFF0010)
    pdata(
        "convert",
        "-i-",
        "-o",
        tmp_path / "out",
        *options.split(),
        input=recording.pipe(),
        text=False,
    )
    assert list(read(tmp_path / "out").images()) == [f"bpf_trampoline_1 ffff0000 {code.hex()}"]


def test_the_small_reader_lists_the_trampoline_of_a_capture_in_the_guest():
    path = ROOT / "tests" / "fixtures" / "bpf.data"
    assert digest_by_spec(path) == digest(samples(path))
    images = [each["data"] for each in header(path)["sections"] if each["name"] == "IMAGE"]
    assert any(image["kind"] == "trampoline" and image["code"] for image in images)
    assert list(read(path).images()) == [
        f"{image['name']} {int(image['address'], 16) + image['offset']:x} {image['code']}"
        for image in images
    ]
