"""Module files and unwinding, against what real kernels did."""

import dataclasses
import re
import struct

import guest
import pytest
from builder import Recording
from support import compile_program, pdata, pdata_json_lines

pytestmark = pytest.mark.guest

WAYS = {"plain": "realigned", "signal": "handler", "callback": "compare"}


def test_a_module_file_gives_the_kernels_own_names(run_in_guest, tmp_path):
    packed = next(guest.kernel_root().rglob("fuse.ko*"), None) or next(
        guest.kernel_root().rglob("loop.ko*")
    )
    module = packed.name.split(".")[0]
    job = f"insmod /in/{packed.name}; cp /proc/modules .; grep -F '[{module}]' /proc/kallsyms >list"
    out = run_in_guest(job, files=[packed])
    size, start = re.search(r"^\w+ (\d+) .* (0x\w+)", (out / "modules").read_text()).groups()
    expected = {}
    for address, name in re.findall(r"(?m)^(\w+) [tT] (\S+)", (out / "list").read_text()):
        expected.setdefault(int(address, 16), set()).add(name)

    recording = Recording()
    recording.mmap(-1, int(start, 16), int(size), packed)
    for time, address in enumerate(expected, 1):
        recording.sample(address, time=time)
    path = recording.write(tmp_path / "a.data")
    found = pdata("script", "-i", path, "-F", "ip,sym", "--symfs", "/").stdout.splitlines()
    assert len(found) == len(expected) > 50
    assert all(name in expected[int(address, 16)] for address, name in map(str.split, found))


@pytest.fixture(scope="module")
def arm64_recordings(run_in_guest, tmp_path_factory):
    flags = ["-static", "-fomit-frame-pointer", "-mbranch-protection=pac-ret"]
    output = tmp_path_factory.mktemp("arm64") / "stacks"
    program = compile_program("stacks.c", output, *flags, compiler="aarch64-linux-gnu-gcc")
    capture = "pdata capture -e cpu-clock:u -F 499 --call-graph dwarf -o {0}.data -- stacks {0}"
    signing = ("qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(
            guest.MACHINES, "arm64", dataclasses.replace(guest.MACHINES["arm64"], qemu=signing)
        )
        return run_in_guest("\n".join(map(capture.format, WAYS)), programs=[program], arch="arm64")


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_an_arm64_recording_unwinds_to_main_here(arm64_recordings, way):
    flags = ["--file-only", "--no-inline", "-F", "ip,sym"]
    blocks = pdata("script", "-i", arm64_recordings / f"{way}.data", *flags).stdout.split("\n\n")
    stacks = [re.findall(r"\w+ (\S+)", block) for block in blocks]
    in_leaf = [stack for stack in stacks if stack[:1] == ["leaf"]]
    assert in_leaf
    assert all(stack[1:3] == ["middle", WAYS[way]] and "main" in stack for stack in in_leaf)


@pytest.mark.slow
def test_its_return_addresses_were_signed(arm64_recordings):
    samples = pdata_json_lines("dump", "--type", "SAMPLE", "-i", arm64_recordings / "plain.data")
    stack = bytes.fromhex(samples[len(samples) // 2]["stack_user"])
    words = [word for (word,) in struct.iter_unpack("<Q", stack)]
    assert any(word >> 48 and 0x400000 <= word % 2**48 < 0x500000 for word in words)
