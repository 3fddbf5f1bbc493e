"""What the tests of dump, convert, repair and verify share."""

import hashlib
import re
import struct

from support import need, pdata_json, pdata_json_lines, run

# The one outside recording that is damaged: it ends in a message from perf.
DAMAGED = {"linuxperfdata-compressed2-pipe-trailing-text.data"}
# Records that only frame others, or carry what a file keeps in its header.
FRAMING = {
    "COMPRESSED",
    "COMPRESSED2",
    "HEADER_ATTR",
    "HEADER_FEATURE",
    "HEADER_TRACING_DATA",
    "HEADER_BUILD_ID",
    "HEADER_EVENT_TYPE",
}
OF_THE_CONTAINER = ("file_offset", "compressed", "record_size")
PERF_SAMPLE = re.compile(r"PERF_RECORD_SAMPLE\(IP, \w+\): (-?\d+)/(-?\d+): (\w+) period")


def status_of(entry):
    return 3 if entry["name"] in DAMAGED else 0


def samples(path, *options, **more):
    return pdata_json_lines("dump", "--type", "SAMPLE", *options, path, **more)


def digest(records):
    """As the manifests define it."""
    lines = sorted(
        f"{r.get('pid', '-')} {r.get('tid', '-')} {r.get('time', '-')} "
        f"{r.get('ip', '-').removeprefix('0x')}\n"
        for r in records
        if r["type"] == "SAMPLE"
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def contents(path, **more):
    """The records, less all that depends on the container."""
    return [
        {key: value for key, value in record.items() if key not in OF_THE_CONTAINER}
        for record in pdata_json_lines("dump", path, **more)
        if record["type"] not in FRAMING
    ]


def header(path, **more):
    return pdata_json("dump", "--header", path, **more)


def features(path, **more):
    return {feature["name"]: feature["data"] for feature in header(path, **more)["features"]}


def perf_samples(path, program="perf"):
    """The pid, tid and ip of each sample that perf reads, sorted."""
    options = ("report", "-D", "--no-itrace", "--force", "-i", path)
    found = PERF_SAMPLE.findall(run(need(program), *options, status=None).stdout)
    return sorted((int(pid), int(tid), int(ip, 16)) for pid, tid, ip in found)


def as_perf_samples(records):
    return sorted((r.get("pid", -1), r.get("tid", -1), int(r.get("ip", "0"), 16)) for r in records)


def order_of(image):
    return ">" if image.startswith(b"2ELIFREP") else "<"


def data_extent(image):
    """The offset and size of a file's records."""
    return struct.unpack_from(order_of(image) + "QQ", image, 40)


def stored_records(path):
    image = path.read_bytes()
    offset, size = data_extent(image)
    return image[offset : offset + size]


def stored_features(image):
    """The bytes of each feature of a file, by bit."""
    order = order_of(image)
    offset, size, _, _, *words = struct.unpack_from(order + "8Q", image, 40)
    bits = [bit for bit in range(256) if words[bit // 64] >> bit % 64 & 1]
    extents = struct.iter_unpack(order + "QQ", image[offset + size :][: 16 * len(bits)])
    return {bit: image[at : at + length] for bit, (at, length) in zip(bits, extents)}


def raw_zstd(data):
    """The start of a zstd frame that holds `data` in one stored block, and is left open."""
    return bytes.fromhex("28b52ffd0058") + zstd_block(data)


def zstd_block(data):
    return struct.pack("<I", len(data) << 3)[:3] + data
