import gzip
import os
import struct
import subprocess
import sys
from pathlib import Path

from builder import CALLCHAIN, RAW, READ, Recording, padded

folder = Path(sys.argv[1])


def convert(source: Path, name: str, *options: str) -> None:
    subprocess.run(
        [os.environ["PDATA"], "convert", source, "-o", folder / name, *options], check=True
    )


for order, name in ("<", "little"), (">", "big"):
    recording = Recording(order, events=("cpu-clock", "faults"), sample_type=CALLCHAIN | RAW | READ)
    # A marker and an end, so that convert writes pdata's checksums.
    for content in 0, 3:
        recording.record(65, b"\x89PDATA\r\n" + struct.pack("<HHI4Q", 1, content, 0, 0, 0, 0, 0))
    recording.comm(1, "one")
    recording.mmap(1, 0x1000, 0x1000, "/bin/one", build_id=bytes(range(20)))
    recording.build_id("/bin/one", bytes(range(20)))
    recording.sample(0x1000, chain=[1, 2, 3], raw=b"raw", read=bytes(8))
    for kind in *range(1, 9), *range(11, 23), 69, 70, *range(72, 80), 85, 86, 32772, 32773:
        recording.record(kind, bytes(192 if kind == 86 else 88))
    recording.record(71, recording.pack("Q", 24) + bytes(32))
    recording.records.append(padded(b"\x02\x82" * 8 + b"\x99\x01\x06"))
    (folder / f"{name}-pipe").write_bytes(recording.pipe())
    (folder / f"{name}-gzip").write_bytes(gzip.compress(recording.file()))
    convert(folder / f"{name}-pipe", f"{name}-checksummed")
    convert(folder / f"{name}-pipe", f"{name}-zstd", "-z")
    del recording.records[:2]
    recording.write(folder / f"{name}-file")

for fixture in Path("tests/fixtures").glob("*.data"):
    convert(fixture, fixture.name, "--time", "0%-1%")
