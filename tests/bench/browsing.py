"""How soon the terminal browser shows its first table, and how soon it answers each key."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from tests.bench.measure import PDATA, measure

# Ctrl-L follows each key. It has the whole screen written again, once the key has been dealt with.
REDRAW, FIRST_LINE = b"\x0c", b" samples, "
KEYS = {
    "Down": b"j",
    "Unfold": b"+",
    "Zoom to the object": b"d",
    "Zoom out": b"d",
    "Flame graph": b"F",
    "Back to the table": b"q",
    "Parts of the time": b"T",
    "Zoom to one": b"\n",
    "Code": b"a",
}


def wait_for_screen(terminal: int, start: float) -> tuple[float, float]:
    """Seconds until anything was shown, and until the screen was."""
    shown, first = b"", 0.0
    while FIRST_LINE not in shown:
        shown += os.read(terminal, 1 << 16)
        first = first or time.monotonic()
    last = time.monotonic()
    while select.select([terminal], [], [], 0.1)[0]:
        os.read(terminal, 1 << 16)
    return first - start, last - start


def time_browser(recording: Path) -> None:
    text = measure(f"{PDATA} report --stdio -i {recording}")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    start, variables = time.monotonic(), {**os.environ, "TERM": "xterm"}
    command = [str(PDATA), "report", "-i", str(recording)]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=variables
    ) as run:
        try:
            table = wait_for_screen(ours, start)[1]
            print(f"\nThe browser's first table: {table:.2f} s. The text: {text.seconds:.2f} s.\n")
            print("| Key | Answer or progress | Answer |\n|---|---|---|")
            for name, key in KEYS.items():
                start = time.monotonic()
                os.write(ours, key + REDRAW)
                first, last = wait_for_screen(ours, start)
                print(f"| {name} | {1000 * first:.0f} ms | {1000 * last:.0f} ms |")
        finally:
            run.kill()
    os.close(ours)
    os.close(theirs)
