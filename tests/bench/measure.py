"""Runs commands and measures them: time by hyperfine, peak memory by GNU time."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

PDATA = os.environ.get("PDATA", str(Path(__file__).resolve().parents[2] / "build" / "pdata"))
PATIENCE = 60  # Seconds, after which a command is stopped.
TIMED_OUT = 124


@dataclass
class Cost:
    seconds: float
    least_seconds: float
    cpu_seconds: float
    mib: float
    finished: bool

    def __str__(self) -> str:
        if not self.finished:
            return f"over {self.seconds:.0f} s"
        return f"{self.seconds:.3g} s, {self.mib:,.0f} MiB"


def output(command: str) -> str:
    """The standard output of a shell command, which must succeed."""
    done = subprocess.run(
        command, shell=True, capture_output=True, stdin=subprocess.DEVNULL, errors="replace"
    )
    if done.returncode:
        raise SystemExit(f"{command}\nfailed: {done.stderr[-2000:]}")
    return done.stdout


def hyperfine(command: str, runs: int) -> dict:
    with tempfile.NamedTemporaryFile("r") as export:
        options = ["--ignore-failure", "--runs", str(runs), "--export-json", export.name]
        subprocess.run(["hyperfine", *options, command], check=True, capture_output=True)
        result: dict = json.load(export)["results"][0]
    if set(result["exit_codes"]) - {0, TIMED_OUT}:
        raise SystemExit(f"{command}\nfailed with status {result['exit_codes']}")
    return result


def measure(command: str, source: str = "", budget: float = 4, patience: float = PATIENCE) -> Cost:
    """Run once for the memory, then as often as `budget` seconds allow, for the median time.

    `source` is a command to pipe into it. It is stopped after `patience` seconds.
    """
    pipe = f"{source} | " if source else ""
    with tempfile.NamedTemporaryFile("r") as peak:
        result = hyperfine(
            f"{pipe}/usr/bin/time -o {peak.name} -f %M timeout {patience:.2f} {command}", 1
        )
        mib = int(peak.read().split()[-1]) / 1024
    runs = min(int(budget / max(result["median"], 0.001)), 20)
    if runs > 1 and TIMED_OUT not in result["exit_codes"]:
        result = hyperfine(pipe + command, runs)
    finished = TIMED_OUT not in result["exit_codes"]
    return Cost(result["median"], result["min"], result["user"] + result["system"], mib, finished)
