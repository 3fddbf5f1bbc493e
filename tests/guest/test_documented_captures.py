"""The capture and top commands that the docs and --help show."""

import re
import shlex

import guest_programs
import pytest
from documents import LIVE, shown_commands
from support import need, pdata

pytestmark = pytest.mark.guest

# QEMU has no counters or tracers. The tests on the stand-in kernel cover those.
NEEDS_HARDWARE = re.compile(r"cycles|intel_pt|(mem|c2c) record")
SHOWN = {each for shown in shown_commands().values() for each in shown if each.startswith(LIVE)}
COMMANDS = sorted(each for each in SHOWN if not NEEDS_HARDWARE.search(each))

# Stand-ins for what the examples name. The guest has no clang, so that gives a ready object.
SETUP = """
mkdir /tmp/work
cd /tmp/work
for name in a.out app server /bin/make; do cp /usr/local/bin/writer $name; done
cp /in/writes.bpf.o prog.o
touch prog.c writes.c
printf '#!/bin/sh\\ncat /in/writes.bpf.o' >/bin/clang
chmod +x /bin/clang
pin_channel
sleep 1000 &
target=$!

# Stops the command as Ctrl-C would, once it has shown that it is under way.
try() {
    rm -f perf.data*
    eval "exec $(echo "$2" | sed s/1234/$target/)" >/out/$1.out 2>/out/$1.err &
    until [ -s perf.data ] || [ -s /out/$1.out ] || ! grep -q 'State:.[^Z]' /proc/$!/status; do
        sleep 0.1
    done
    kill -INT $! || true
    wait $! || echo $? >/out/$1.status
    for file in perf.data*; do [ ! -e $file ] || mv $file /out/$1.data; done
}
"""


@pytest.fixture(scope="module")
def out(run_in_guest, tmp_path_factory):
    need("clang")
    folder = tmp_path_factory.mktemp("documented")
    programs = [guest_programs.program(name, folder) for name in ("writer", "pin_channel")]
    tries = "".join(f"try {n} {shlex.quote(command)}\n" for n, command in enumerate(COMMANDS))
    return run_in_guest(SETUP + tries, programs, [guest_programs.bpf_object("writes", folder)])


@pytest.mark.parametrize("command", COMMANDS)
def test_command_runs(out, command):
    number = COMMANDS.index(command)
    assert not (out / f"{number}.status").exists(), (out / f"{number}.err").read_text()
    if (out / f"{number}.data").exists():
        pdata("verify", out / f"{number}.data")
    else:
        assert (out / f"{number}.out").read_text()
