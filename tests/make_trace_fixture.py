"""Makes tests/fixtures/trace.data, which the manual's examples read: an Intel PT trace of a
single-stepped call, in which an instruction takes a nanosecond. Run it from the top of the tree."""

from pathlib import Path

from support import ROOT, compile_program, pdata
from tracing import CYC, MTC, TSC, Steps, traced_steps

program = compile_program("branchy.c", Path("/tmp/branchy"), f"-ffile-prefix-map={ROOT}=.")
steps = Steps(program, 100, function="work")
steps.maps = [each for each in steps.maps if each.path == str(program)]
trace = traced_steps(steps, timing=TSC | MTC | CYC).write(program.with_suffix(".data"))
pdata("archive", trace, "-o", ROOT / "tests/fixtures/trace.data")
