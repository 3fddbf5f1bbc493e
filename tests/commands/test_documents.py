"""The docs say what pdata does. Their commands that need a kernel run in the guest's tests."""

import os
import re
import shutil
from pathlib import Path

import pytest
from documents import LIVE, PAGES, shown_commands
from support import PDATA, ROOT, pdata, run

FIXTURE = ROOT / "tests/fixtures/bpf.data"
WAITS = re.compile(r"pdata (sched|trace|lock)|--(off-cpu|wall|wakers)")
# What the examples name, and what the fixture has in its place.
STAND_INS = {
    "my_function": "mix",
    "xdp_filter": "xdp_count",
    "main": "spin",
    "nginx": "bpf_workload",
}
INPUTS = "perf.data perf.data.old good.data bad.data bug.data report.data hosts/a.data hosts/b.data"
SHOWN = shown_commands()


@pytest.mark.parametrize("source", [source for source in SHOWN if SHOWN[source]])
def test_commands_run(source, tmp_path):
    (tmp_path / "hosts").mkdir()
    for side in "old", "new":
        (tmp_path / side).symlink_to("hosts")
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    for name in INPUTS.split():
        shutil.copy(FIXTURE, tmp_path / name)
    shutil.copytree(tmp_path, tmp_path / "waits", symlinks=True)
    for name in INPUTS.split():
        shutil.copy(FIXTURE.with_name("waits.data"), tmp_path / "waits" / name)
    for fixture in FIXTURE.parent.glob("*.data"):
        shutil.copy(fixture, tmp_path)
    path = {**os.environ, "PATH": f"{Path(PDATA).parent}:{os.environ['PATH']}"}
    for command in SHOWN[source]:
        for name, stand_in in STAND_INS.items():
            command = re.sub(rf" {name}\b", f" {stand_in}", command)
        needs_more = command.startswith(LIVE) or " --binary " in command
        ending = " --help" if needs_more else " <perf.data"
        folder = tmp_path / "waits" if WAITS.search(command) else tmp_path
        run("sh", "-c", command.split(" -- ")[0] + ending, cwd=folder, env=path, text=False)


TRANSCRIPTS = [
    pytest.param(text, id=page.name)
    for page in PAGES
    for text in re.findall(
        r"```console\n\$ (pdata [^\n]* tests/fixtures/.*?)```", page.read_text(), re.S
    )
]


@pytest.mark.parametrize("transcript", TRANSCRIPTS)
def test_the_output_shown_is_real(transcript):
    path = {**os.environ, "PATH": f"{Path(PDATA).parent}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
    for part in transcript.split("\n$ "):
        command, *shown = (line.rstrip() for line in part.split("\n"))
        done = run("sh", "-c", command, cwd=ROOT, env=path)
        printed = [line.rstrip() for line in (done.stdout + done.stderr).split("\n")]
        assert len(shown) > 1
        assert [line for line in shown if line not in printed and line.strip() != "..."] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "SPEC.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_list_of_perfs_flags_is_right():
    text = (ROOT / "docs/from-perf.md").read_text()
    tables = re.findall(
        r"### (\w+)\n.*?\| Supported \|(.*?)\n.*?Not supported \|(.*?)\n", text, re.S
    )
    assert len(tables) == 6
    for command, supported, unsupported in tables:
        help_text = pdata(command, "--help").stdout
        ours = set(re.findall(r"^  (?:-\w, |    )(--[\w-]+)", help_text, re.MULTILINE))
        assert set(re.findall(r"--[\w-]+", supported)) <= ours
        assert not set(re.findall(r"--[\w-]+", unsupported)) & ours
