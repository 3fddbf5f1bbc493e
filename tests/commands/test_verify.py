"""pdata verify: structure and checksums."""

import struct

import pytest
from containers import data_extent, header, status_of, stored_features
from support import compile_program, manifest, pdata, pdata_json, perf


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    workload = compile_program("busy.c", folder / "busy")
    pdata("capture", "-e", "cpu-clock:u", "-F", 500, "-o", folder / "perf.data", "--", workload)
    return folder / "perf.data"


def sections(path):
    return [each for each in header(path, text=True)["sections"] if each["name"] != "CHECKSUMS"]


@pytest.mark.parametrize("entry", manifest())
def test_outside_recordings_are_whole(entry):
    found = pdata_json("verify", entry["path"], status=status_of(entry))
    assert (found["checksums"], found["records"]) == ("none", sum(entry["records"].values()))
    assert len(found["faults"]) == bool(status_of(entry))


def test_a_flipped_bit_is_caught_and_its_part_named(tmp_path, captured):
    image = captured.read_bytes()
    assert pdata_json("verify", captured)["checksums"] == "all"
    start, size = data_extent(image)
    bits = list(stored_features(image))
    extents = dict(zip(bits, struct.iter_unpack("<QQ", image[start + size :][: 16 * len(bits)])))
    parts = [
        ("header", 16, 104 - 16, 1),
        ("attrs", 104, start - 104, 7),
        ("records", start, 64, 3),
        ("records", start, size, size // 40),
        ("feature table", start + size, 16 * len(bits), 5),
        ("HOSTNAME", *extents[3], 9),
        ("BPF_BTF", extents[26][0], 4, 1),
        ("section", extents[26][0] + 4, extents[26][1] - 4, extents[26][1] // 40),
        ("section", sum(extents[26]) - 72, 72, 3),
    ]
    for name, offset, length, step in parts:
        for at in range(offset, offset + length, step):
            flipped = bytearray(image)
            flipped[at] ^= 1 << at % 8
            (tmp_path / "flipped").write_bytes(flipped)
            result = pdata("verify", "flipped", cwd=tmp_path, status=(1, 3))
            said = result.stderr + result.stdout.partition("Faults")[2].partition("\n\n")[0]
            assert name.removesuffix("s") in said, (at, said)


def test_a_file_that_perf_inject_rewrote_is_not_damaged(tmp_path, captured):
    perf("inject", "-b", "-i", captured, "-o", tmp_path / "injected")
    found = pdata_json("verify", tmp_path / "injected")
    assert (found["status"], found["checksums"]) == ("whole", "sections")
    assert sections(tmp_path / "injected") == sections(captured) != []


@pytest.mark.parametrize("options", ["", "--pipe", "-z", "--endian big", "--for-perf 6.1"])
def test_embedded_data_survives_a_trip(tmp_path, captured, options):
    pdata("convert", captured, "-o", tmp_path / "there", *options.split())
    pdata(
        "convert", tmp_path / "there", "-o", tmp_path / "back", "--endian=little", "--no-compress"
    )
    assert pdata_json("verify", tmp_path / "there")["status"] == "whole"
    assert pdata_json("verify", tmp_path / "back")["checksums"] == "all"
    before, after = (
        pdata_json("dump", "--header", "-v", p)["sections"] for p in (captured, tmp_path / "back")
    )
    assert [s for s in after if s["number"] > 1] == [s for s in before if s["number"] > 1] != []


def test_a_cut_pipe_is_not_whole_even_between_records(tmp_path, captured):
    piped = pdata("convert", captured, "-o", "-", text=False).stdout
    (tmp_path / "cut").write_bytes(piped[: piped.rindex(b"\x89PDATA\r\n") - 8])
    assert pdata_json("verify", tmp_path / "cut", status=3)["faults"]


@pytest.mark.parametrize("options", ["", "-z"])
def test_a_pipe_has_checksums_too(tmp_path, captured, options):
    piped = pdata("convert", captured, *options.split(), "-o", "-", text=False).stdout
    assert pdata_json("verify", "-", input=piped, text=False)["checksums"] == "all"
    for at in range(16, piped.rindex(b"\x89PDATA\r\n") + 8, len(piped) // 60):
        flipped = bytearray(piped)
        flipped[at] ^= 1 << at % 8
        pdata("verify", "-", input=flipped, text=False, status=(1, 3))


def test_new_checksums_do_not_hide_old_damage(tmp_path, captured):
    image = captured.read_bytes()
    (tmp_path / "changed").write_bytes(image.replace(b"busy\0", b"lazy\0", 1))
    for command, status in ("convert", 3), ("archive --redact", 3), ("repair", 0):
        result = pdata(
            *command.split(), tmp_path / "changed", "-o", tmp_path / "out", status=status
        )
        assert "does not match" in result.stderr
