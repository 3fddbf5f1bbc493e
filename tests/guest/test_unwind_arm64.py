"""A DWARF recording from an arm64 kernel unwinds here, with nothing but the file."""

import re

import pytest
from support import compile_program, pdata

pytestmark = [pytest.mark.guest, pytest.mark.slow]


@pytest.fixture(scope="module")
def recordings(run_in_guest, tmp_path_factory):
    flags = ["-static", "-fomit-frame-pointer", "-mbranch-protection=standard"]
    output = tmp_path_factory.mktemp("arm64") / "stacks"
    program = compile_program("stacks.c", output, *flags, compiler="aarch64-linux-gnu-gcc")
    job = """
        for way in plain signal callback; do
            pdata capture -e cpu-clock -F 499 --call-graph dwarf -o $way.data -- stacks $way
        done
    """
    return run_in_guest(job, programs=[program], arch="arm64")


@pytest.mark.parametrize(
    "way, caller", [("plain", "realigned"), ("signal", "handler"), ("callback", "compare")]
)
def test_every_stack_reaches_main(recordings, way, caller):
    flags = ["--file-only", "--no-inline", "-F", "ip,sym"]
    blocks = pdata("script", "-i", recordings / f"{way}.data", *flags).stdout.split("\n\n")
    stacks = [re.findall(r"\w+ (\S+)", block) for block in blocks]
    in_leaf = [stack[stack.index("leaf") :] for stack in stacks if "leaf" in stack]
    assert in_leaf
    assert all(stack[:3] == ["leaf", "middle", caller] and "main" in stack for stack in in_leaf)
