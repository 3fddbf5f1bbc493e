"""The commands that read a recording, and what it means for one to survive it."""

import contextlib
import functools
import os
import resource
import subprocess
from pathlib import Path

from support import PDATA

SECONDS = 10
MEBIBYTES = 1024

# By name. Each runs in a folder of its own, on a recording called "in".
COMMANDS = dict(
    line.split(None, 1)
    for line in Path(__file__).with_name("commands.txt").read_text().splitlines()
)


@functools.cache
def is_sanitized() -> bool:
    program = Path(PDATA).read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def run_limited(
    words: str, folder: Path, settings: tuple[str, ...] = ()
) -> subprocess.CompletedProcess[bytes]:
    """Run a command with more in its environment. Past a limit it dies or runs out of memory.

    The limit on time is on the processor's, so that a busy machine fails nothing.
    """
    limits = {resource.RLIMIT_CPU: SECONDS, resource.RLIMIT_DATA: MEBIBYTES << 20}
    if is_sanitized():
        settings += (f"ASAN_OPTIONS=hard_rss_limit_mb={2 * MEBIBYTES}",)
        limits = {resource.RLIMIT_CPU: 5 * SECONDS}
    command = [PDATA, *words.split()]
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **dict(each.split("=", 1) for each in settings)} if settings else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        # From outside, as a wrapper would take longer to start than most commands take to run.
        with contextlib.suppress(ProcessLookupError):
            for kind, limit in (*limits.items(), (resource.RLIMIT_CORE, 0)):
                resource.prlimit(process.pid, kind, (limit, limit))
        try:
            output, errors = process.communicate(timeout=12 * SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            output, errors = b"", b"it hangs"
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    """What is wrong with the way that a command ended, or nothing."""
    said = result.stderr.decode(errors="replace")
    if result.returncode not in (0, 1, 3):
        return f"status {result.returncode}: {said[-400:]}"
    if "Sanitizer" in said or "runtime error:" in said:
        return said[:2000]
    if result.returncode == 1 and "pdata: " not in said:
        return f"failed without a message of its own: {said[-400:]}"
    return ""
