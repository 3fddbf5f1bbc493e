"""Arbitrary bytes, as each kind of code."""

import random
import sys
from pathlib import Path

for choice in range(0x40):
    code = random.Random(choice).randbytes(64)
    (Path(sys.argv[1]) / f"kind-{choice}").write_bytes(bytes([choice]) + code)
