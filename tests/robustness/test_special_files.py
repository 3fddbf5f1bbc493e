"""Paths in a recording that are not regular files can neither hang nor feed a command."""

import os

import pytest
from builder import Recording
from reading import COMMANDS, complaint, run_limited


@pytest.mark.parametrize("name", COMMANDS)
def test_recorded_paths(name, tmp_path):
    fifo, unwritten, loop = tmp_path / "fifo", tmp_path / "jit-1.dump", tmp_path / "loop"
    os.mkfifo(fifo)
    os.mkfifo(unwritten)
    loop.symlink_to(loop)
    (tmp_path / "link").symlink_to(fifo)
    paths = [fifo, unwritten, loop, tmp_path / "link", tmp_path]
    paths += ["/dev/zero", "/dev/stdin", "/proc/self/exe", "/proc/self/maps"]

    recording = Recording()
    for index, path in enumerate(paths * 2):
        start = 0x1000000 * (index + 1)
        build_id = bytes([index]) * 20 if index >= len(paths) else None
        recording.mmap(1, start, 0x100000, path, build_id=build_id)
        recording.sample(start + 0x20000)
    recording.write(tmp_path / "in")

    bait = b"\x7fELF" + bytes(200)
    descriptor = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    try:
        os.write(descriptor, bait)
        assert complaint(run_limited(COMMANDS[name], tmp_path)) == ""
        assert os.read(descriptor, 1000) == bait
    finally:
        os.close(descriptor)
