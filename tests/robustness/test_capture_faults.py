"""capture and top, when an allocation or a write fails."""

import pytest
from capturing import build_workload
from faults import PRECIOUS, build_library, check_each_moment
from support import pdata

pytestmark = pytest.mark.uninstrumented
SAMPLING = "-e cpu-clock:u --no-bpf-event"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """The workload is static, as the C library's DWARF would take thousands of allocations."""
    return build_workload(tmp_path_factory.mktemp("scene"), "-static").parent


def wrong_recording(path, status):
    """A capture that succeeds leaves a sound file, and one that fails a file that opens."""
    checked = pdata("verify", path, status=None)
    return "" if checked.returncode in (0, 3 if status else 0) else checked.stdout + checked.stderr


@pytest.mark.parametrize("flags", ["-g", "-z --call-graph dwarf"])
@pytest.mark.parametrize("fault", ["allocation", "write"])
def test_a_capture_keeps_the_old_file_and_what_it_wrote(library, scene, fault, flags, tmp_path):
    folder = tmp_path / "run"

    def judge(trial, sound):
        if trial.output == PRECIOUS:
            return "" if trial.status == 1 else "wrote nothing"
        if (folder / "out.old").read_bytes() != PRECIOUS:
            return "damaged the old file"
        return wrong_recording(folder / "out", trial.status)

    words = f"capture {SAMPLING} {flags} -o out ./captured spin:2"
    assert check_each_moment((library, words, scene, folder, fault), judge)


@pytest.mark.parametrize("fault", ["allocation", "write"])
def test_a_capture_to_a_pipe(library, scene, fault, tmp_path):
    def judge(trial, sound):
        if trial.status == 1 and not trial.result.stdout:
            return ""
        (tmp_path / "piped").write_bytes(trial.result.stdout)
        return wrong_recording(tmp_path / "piped", trial.status)

    words = f"capture {SAMPLING} -o - ./captured spin:2"
    assert check_each_moment((library, words, scene, tmp_path / "run", fault), judge)


@pytest.mark.parametrize("fault", ["allocation", "write"])
def test_top(library, scene, fault, tmp_path):
    def judge(trial, sound):
        return "" if trial.status == 1 or b"Overhead" in trial.result.stdout else "showed nothing"

    words = f"top {SAMPLING} ./captured spin:2"
    assert check_each_moment((library, words, scene, tmp_path / "run", fault), judge)
