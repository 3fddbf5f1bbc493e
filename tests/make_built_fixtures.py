#!/usr/bin/python3
"""Makes the recordings in tests/fixtures/ that stand in for real hardware's, with build/pdata."""

import shutil
import tempfile
from pathlib import Path

from accesses import counted_run, false_sharing
from stepping import Steps, stepped_recording
from support import ROOT, compile_program, pdata

FIXTURES = ROOT / "tests" / "fixtures"

folder = Path(tempfile.gettempdir()) / "demo"
folder.mkdir()
try:
    plain = f"-ffile-prefix-map={ROOT}=."
    steps = Steps(compile_program("branchy.c", folder / "branchy", plain), function="work")
    contended = compile_program("contended.c", folder / "contended", plain, "-no-pie", "-pthread")
    recordings = {"branches": stepped_recording(steps), "memory": false_sharing(contended)}
    for stem, recording in recordings.items():
        output = FIXTURES / f"{stem}.data"
        pdata("archive", recording.write(folder / stem), "--with-source", "-o", output)
        output.chmod(0o644)
finally:
    shutil.rmtree(folder)
counted_run(rounds=2).write(FIXTURES / "counters.data")
