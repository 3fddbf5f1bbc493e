import subprocess
import sys
from pathlib import Path

from builder import CALLCHAIN, Recording

recording = Recording(sample_type=CALLCHAIN)
recording.comm(1, "one")
recording.sample(0x1000, chain=[1, 2, 3])
records = recording.pipe()[16:]
packed = subprocess.check_output(["zstd"], input=records)
for name, seed in {
    "small": b"\7" + records,
    "large": b"\xff" + records,
    "zstd": b"\0" + packed * 2,
}.items():
    Path(sys.argv[1], name).write_bytes(seed)
