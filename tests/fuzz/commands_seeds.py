"""The seeds of the container and of replay, each with a few of the commands, and one of waits."""

import subprocess
import sys
import tempfile
from pathlib import Path

from waiting import a_bit_of_each

HERE = Path(__file__).parent
LINES = len((HERE.parent / "robustness" / "commands.txt").read_text().splitlines())
STRIDE = 4

with tempfile.TemporaryDirectory() as folder:
    for maker in "container_seeds.py", "replay_seeds.py":
        subprocess.run([sys.executable, HERE / maker, folder], check=True)
    for n, seed in enumerate(sorted(Path(folder).iterdir())):
        for line in range(n % STRIDE, LINES, STRIDE):
            Path(sys.argv[1], f"{seed.name}-{line}").write_bytes(bytes([line]) + seed.read_bytes())
for line in range(LINES):
    Path(sys.argv[1], f"waits-{line}").write_bytes(bytes([line]) + a_bit_of_each().file())
