#!/usr/bin/python3
"""Makes tests/fixtures/bpf.data with build/pdata: a system-wide capture with call chains, of a
program with a subprogram, fentry and fexit programs behind a trampoline, and two XDP programs."""

import shutil
import tempfile
from pathlib import Path

import guest
import guest_programs

JOB = """
bpf_workload load:hot_main load:on_entry load:on_return load:xdp_length load:xdp_count \\
    link:xdp_length touch:/tmp/loaded await:/tmp/go spin:1200 xdp:xdp_count:300 touch:/tmp/ran \\
    await:/tmp/never &
until [ -e /tmp/loaded ]; do sleep 0.5; done
sleep 2 # For the trampoline that the fexit program replaced to go.
pdata capture -a -g -e cpu-clock -F 499 -z -o bpf.data -- \\
    sh -c 'touch /tmp/go; until [ -e /tmp/ran ]; do sleep 0.5; done'
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        programs = [
            guest_programs.ROOT / "build/pdata",
            guest_programs.program("bpf_workload", folder),
        ]
        guest.run(JOB, folder, programs, [guest_programs.bpf_object("workload", folder)])
        shutil.copyfile(folder / "bpf.data", guest_programs.ROOT / "tests/fixtures/bpf.data")


if __name__ == "__main__":
    main()
