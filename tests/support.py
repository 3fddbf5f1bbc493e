"""What the command tests share: running pdata and its peers, and finding recordings."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PDATA = os.environ.get("PDATA", str(ROOT / "build" / "pdata"))
SHARED = Path(os.environ.get("PDATA_RECORDINGS", ROOT.parent / "shared"))


def run(*command, status=0, text=True, **options):
    """Run a command and check its exit status: one, any of several, or with None whichever."""
    if text:
        options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run([str(word) for word in command], stderr=subprocess.PIPE, **options)
    allowed = [status] if isinstance(status, int) else status
    assert allowed is None or result.returncode in allowed, (command, result.stderr[-2000:])
    return result


def pdata(*arguments, **options):
    return run(PDATA, *arguments, **options)


def pdata_json(*arguments, **options):
    return json.loads(pdata(*arguments, "--json", **options).stdout)


def pdata_json_lines(*arguments, **options):
    lines = pdata(*arguments, "--json", **options).stdout.split("\n")
    return [json.loads(line) for line in lines if line]


def lack(reason):
    """Skip a test for want of something. In CI nothing may be wanting, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def make(*words, **options):
    """Run make on the build that is being tested."""
    build = os.path.relpath(Path(PDATA).parent, ROOT)
    clean = {**os.environ, "MAKEFLAGS": ""}
    return run("make", "-s", "-C", ROOT, f"BUILD={build}", *words, env=clean, **options)


def need(program):
    """The path of a program. Without it the test is skipped, but fails in CI."""
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin:/sbin")
    if not path:
        lack(f"{program} is not installed")
    return path


def perf(*arguments, **options):
    return run(need("perf"), *arguments, **options)


def shared(name):
    """A recording from outside the project, such as "corpus/quipper-hybrid.data"."""
    if not (SHARED / name).exists():
        lack(f"{name} is not among the outside recordings in {SHARED}")
    return SHARED / name


def manifest(*folders):
    """Test parameters: the manifest entry of each outside recording, with its "path"."""
    entries = []
    for folder in folders or ("corpus", "guest-recordings"):
        listing = SHARED / folder / "manifest.json"
        if not listing.exists():
            assert not os.environ.get("CI"), f"{listing} is missing"
            skip = pytest.mark.skip(reason=f"the outside recordings are not in {SHARED}")
            return [pytest.param(None, marks=skip)]
        for entry in json.loads(listing.read_text())["files"]:
            entry["path"] = SHARED / folder / entry["name"]
            entries.append(pytest.param(entry, id=entry["name"]))
    return entries


def compile_program(source, output, *flags, compiler="gcc"):
    """Build one of tests/programs/, with frame pointers and debug information."""
    path = ROOT / "tests" / "programs" / source
    run(need(compiler), "-O1", "-g", "-fno-omit-frame-pointer", path, "-o", output, *flags)
    return Path(output)
