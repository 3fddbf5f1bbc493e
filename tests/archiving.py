"""What the tests of archive, redaction and extract share."""

import struct
from collections import Counter
from pathlib import Path

from capturing import CLOCK, stored_records
from support import compile_program, need, pdata, pdata_json, pdata_json_lines, perf, run

COMPRESSED, COMPRESSED2 = 81, 83


def build(folder, *flags):
    return compile_program("archived.c", folder / "archived", *flags)


def record(output, *arguments):
    """Record with perf, leaving nothing in the user's build-id cache."""
    perf("record", "-N", *CLOCK, "-F", "2000", "-o", output, *arguments, cwd=output.parent)
    return output


def archive(recording, output, *options):
    pdata("archive", recording, "-o", output, *options)
    return output


def remove_jit_maps(recording):
    for pid in {sample["pid"] for sample in pdata_json_lines("dump", "--type=SAMPLE", recording)}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def unzstd(data):
    # A stream of compressed records need not end its last frame.
    return run(need("zstd"), "-dc", input=data, text=False, status=None).stdout


def tail_sections(data):
    """The kind and the decompressed bytes of each of pdata's sections."""
    end = data.rindex(b"\x89PDATA\r\n") + 8
    tail_size, count = struct.unpack_from("<QI", data, end - 32)
    for at in range(end - 32 - 40 * count, end - 32, 40):
        kind, flags, offset, size = struct.unpack_from("<IIQQ", data, at)
        start = end - tail_size + offset
        yield kind, unzstd(data[start:][:size]) if flags & 1 else data[start:][:size]


def every_byte(path):
    """The file, followed by all that is compressed in it, taken apart without pdata."""
    stream = b""
    for kind, stored in stored_records(path):
        if kind == COMPRESSED:
            stream += stored[8:]
        elif kind == COMPRESSED2:
            stream += stored[16:][: struct.unpack_from("=Q", stored, 8)[0]]
    data = path.read_bytes()
    return data + unzstd(stream) + b"".join(content for _, content in tail_sections(data))


def symbol_counts(path, *options):
    counts = Counter()
    for event in pdata_json("report", "--no-children", "-i", path, *options)["events"]:
        for row in event["rows"]:
            counts[event["name"], row["comm"], row["dso"], row["symbol"]] += row["samples"]
    return +counts


def annotations(path, symbol, *options):
    return pdata_json("annotate", "-i", path, symbol, *options)["symbols"]


def instruction_counts(path, symbol, *options):
    """For each body of a function, the offset, length and samples of each instruction."""
    return sorted(
        [(each["offset"], len(each["bytes"]), each["samples"]) for each in body["instructions"]]
        for body in annotations(path, symbol, *options)
    )


def folded_stacks(path, *options):
    text = pdata("export", "--format", "folded", "--no-inline", "-i", path, *options).stdout
    return sorted(text.splitlines())
