"""No output replaces a file that the command reads, and a failed one leaves nothing."""

import os
import resource
import signal
from pathlib import Path

import pytest
from archiving import archive, build, record
from builder import Recording
from support import need, pdata, run

WRITERS = ["archive", "export --format folded", "diff --format svg perf.data"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A program whose names are in a debug file beside it, a recording of it, and an archive."""
    folder = tmp_path_factory.mktemp("scene")
    program = build(folder)
    run(need("objcopy"), "--only-keep-debug", program, folder / "names.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", "archived", cwd=folder)
    archive(record(folder / "perf.data", program, "work:20"), folder / "whole.data")
    (folder / "k").write_text("ffffffff81000000 T _text\n")
    os.link(program, folder / "twin")
    return folder


def assert_refused(folder, command, output, *options):
    before = (folder / output).read_bytes()
    result = pdata(*command.split(), *options, "-o", output, cwd=folder, status=2)
    assert "never changed" in result.stderr and (folder / output).read_bytes() == before


@pytest.mark.parametrize("output", ["k", "archived", "twin", "names.debug"])
@pytest.mark.parametrize("command", WRITERS)
def test_a_file_that_gives_names_is_not_replaced(scene, command, output):
    assert_refused(scene, command, output, "perf.data", "--kallsyms", "k")


def test_nor_is_the_profiled_program_where_the_recording_embeds_it(scene):
    assert_refused(scene, "export --format folded", "archived", "whole.data")


def test_nor_is_a_map_of_generated_code(tmp_path):
    pid = 4194304 + os.getpid()
    recording = Recording()
    recording.mmap(pid, 0x1000, 0x1000, "//anon")
    recording.sample(0x1000, pid=pid)
    recording.write(tmp_path / "perf.data")
    names = Path(f"/tmp/perf-{pid}.map")
    names.write_text("1000 10 compiled\n")
    try:
        assert_refused(tmp_path, "archive", names)
    finally:
        names.unlink()


@pytest.mark.parametrize("command", WRITERS)
def test_any_other_file_is_replaced(scene, tmp_path, command):
    (tmp_path / "old").write_text("old")
    pdata(*command.split(), "perf.data", "-o", tmp_path / "old", cwd=scene)
    assert (tmp_path / "old").read_bytes() != b"old"


def test_extract_leaves_the_real_program(scene, tmp_path):
    twin = tmp_path / scene.relative_to("/") / "archived"
    twin.parent.mkdir(parents=True)
    os.link(scene / "archived", twin)
    assert "never changed" in pdata("extract", scene / "whole.data", "-o", tmp_path).stderr
    assert twin.samefile(scene / "archived")


def test_a_failed_extraction_leaves_the_earlier_files_and_no_other(scene, tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    extract = ("extract", scene / "whole.data", "-o", tmp_path)
    pdata(*extract, preexec_fn=fill_the_disk, status=1)
    assert files() == {}
    pdata(*extract)
    earlier = files()
    pdata(*extract, preexec_fn=fill_the_disk, status=1)
    assert files() == earlier != {}
