"""Fixtures for tests that boot a kernel. Mark such tests `guest`, and share one boot among many."""

import guest
import guest_programs
import pytest
from support import PDATA, need

TIMEOUTS = {"x86_64": 900, "arm64": 1500}  # In seconds, with room for a loaded machine.


@pytest.fixture(scope="session")
def run_in_guest(tmp_path_factory):
    """guest.run() with pdata on the PATH. Gives the folder of the job's files."""

    def run(job, programs=(), files=(), kernel="6.12", arch="x86_64"):
        need(guest.MACHINES[arch].qemu[0])
        need("cpio")
        pdata = PDATA if arch == "x86_64" else guest_programs.arm64_pdata()
        out = tmp_path_factory.mktemp("guest")
        return guest.run(job, out, [pdata, *programs], files, kernel, arch, TIMEOUTS[arch])

    return run


@pytest.fixture(scope="session")
def bpf_workload(tmp_path_factory):
    """The `programs` and `files` that let a job run programs/bpf_workload.c."""
    need("clang")

    def build(arch="x86_64"):
        folder = tmp_path_factory.mktemp("workload")
        return {
            "programs": [guest_programs.program("bpf_workload", folder, arch)],
            "files": [guest_programs.bpf_object("workload", folder)],
        }

    return build
