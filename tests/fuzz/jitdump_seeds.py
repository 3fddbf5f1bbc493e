"""A jitdump with lines, reused addresses and a move, in each byte order."""

import sys
from pathlib import Path

from jitdump import reusing_dump

for name, order in ("little", "<"), ("big", ">"):
    (Path(sys.argv[1]) / name).write_bytes(reusing_dump(order).data)
