"""What all the commands share: options, help, man pages, completions and how they end."""

import os
import re
import subprocess

import pytest
from builder import Recording
from containers import features
from support import PDATA, ROOT, need, pdata, run

COMMANDS = (
    "capture record list top dump evlist buildid-list script report annotate mem c2c stat diff "
    "sched trace lock export archive verify repair convert extract"
).split()


def long_options(command):
    listing = pdata(command, "--help").stdout
    return re.findall(r"^  (?:-\w, |    )(--[\w-]+)", listing, re.MULTILINE)


@pytest.fixture
def recording(tmp_path):
    made = Recording()
    for time in range(1, 20000):
        made.sample(0x1000, time=time)
    return made.write(tmp_path / "perf.data")


def test_overview_lists_every_command():
    assert re.findall(r"^  ([\w-]+)  +[A-Z]", pdata("--help").stdout, re.MULTILINE) == COMMANDS
    assert pdata(status=2).stdout == pdata("help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_fits_a_terminal(command):
    text = pdata(command, "--help").stdout
    options, examples = text.split("Examples:")
    assert f"pdata {command}" in examples
    assert max(map(len, options.splitlines())) <= 80
    assert text == pdata("help", command).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_renders_with_every_option(command):
    page = pdata("help", "--man", command).stdout
    plain = {**os.environ, "MANWIDTH": "200", "LC_ALL": "C"}
    shown = run(need("man"), "--warnings", "-l", "-", input=page, env=plain)
    assert shown.stderr == ""
    assert [option for option in long_options(command) if option not in shown.stdout] == []


def test_bash_completes_commands_options_and_choices():
    def complete(*words):
        script = pdata("help", "--completion", "bash").stdout
        script += 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))\n'
        script += '_pdata pdata "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, "bash", "pdata", *words).stdout.split()

    assert complete("re") == ["record", "report", "repair"]
    assert complete("report", "--file") == ["--file-only"]
    assert complete("convert", "--endian", "b") == ["big"]


def test_fish_completes_every_option():
    script = pdata("help", "--completion", "fish").stdout + "complete -C 'pdata report --'"
    offered = run(need("fish"), "--no-config", input=script).stdout
    assert {line.split("\t")[0] for line in offered.splitlines()} >= set(long_options("report"))


def test_zsh_is_given_every_option():
    script = '_arguments() { print -l -- "$@" }\nwords=(pdata report -); CURRENT=3\n'
    offered = run(need("zsh"), "-f", input=script + pdata("help", "--completion", "zsh").stdout)
    assert [option for option in long_options("report") if option not in offered.stdout] == []


@pytest.mark.parametrize(
    "words, message",
    [
        (["reprot"], "Did you mean `pdata report`?"),
        (["report", "--file-onyl"], "Did you mean --file-only?"),
        (["dump", "-Z"], "dump has no option -Z"),
        (["dump", "-i"], "-i needs a value"),
        (["dump", "--json=1"], "--json takes no value"),
        (["report", "--threads", "two"], "--threads takes a whole number, not 'two'"),
        (["convert", "--endian", "middle"], "not 'middle'"),
        (["convert"], "no output is named"),
        (["repair"], "no output is named"),
        (["archive"], "no output is named"),
        (["dump", "a", "b"], "unexpected argument 'b'"),
    ],
)
def test_wrong_usage(words, message):
    assert message in pdata(*words, status=2).stderr


def test_spellings_of_the_input(recording):
    expected = pdata("dump", "--stats", cwd=recording.parent).stdout
    assert "19999" in expected.replace(",", "")
    for words in (
        [recording],
        ["-i", recording],
        [f"-fi{recording}"],
        [f"--input={recording}"],
        ["--", recording],
    ):
        assert pdata("dump", "--stats", *words).stdout == expected


@pytest.mark.parametrize("command", ["dump", "script"])
def test_closed_pipe_ends_quietly(recording, command):
    child = subprocess.Popen(
        [PDATA, command, recording], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    child.stdout.read(1)
    child.stdout.close()
    assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_full_output_is_an_error(recording):
    with open("/dev/full", "w") as full:
        assert "No space left" in pdata("dump", recording, stdout=full, status=1).stderr


def test_version_is_the_packages_and_lists_the_libraries():
    lines = pdata("--version").stdout.splitlines()
    changelog = (ROOT / "tools/packaging/debian/changelog").read_text()
    assert lines[0] == "pdata " + re.search(r"\((.*?)\)", changelog)[1]
    assert re.match(r" +libbpf +(yes|no) ", lines[1])


@pytest.mark.parametrize("option", ["--symfs", "--kallsyms", "--vmlinux", "--buildid-dir"])
def test_a_mistyped_place_for_symbols_is_an_error(recording, option):
    assert f"{option} absent" in pdata("report", recording, option, "absent", status=1).stderr


@pytest.mark.parametrize("command", ["convert", "archive"])
def test_spellings_of_the_compression_level(recording, command):
    def level(*words):
        pdata(command, "-o", "out", *words, cwd=recording.parent)
        found = features(recording.parent / "out")
        return found["COMPRESSED"]["level"] if "COMPRESSED" in found else 0

    assert level("-z5") == level("-z", "5") == level("--compression-level", "5") == 5
    assert level("-z", "perf.data") > 0
    (recording.parent / "out").rename(recording)
    assert level("-z0") == 0


def test_a_killed_command_leaves_no_part_of_its_output(tmp_path):
    """export opens its output before its input, which here is a FIFO that stays empty."""
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    os.mkfifo(tmp_path / "in")
    with subprocess.Popen([PDATA, "export", "in", "-o", "out.html"], cwd=tmp_path) as child:
        with open(tmp_path / "in", "wb"):
            child.kill()
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize(
    "command",
    [
        "script",
        "report",
        "report --json",
        "annotate",
        "export -o a.svg",
        "convert -o a",
        "archive -o a",
    ],
)
def test_a_selection_of_nothing_is_told_once(recording, command):
    said = pdata(*command.split(), "--pid", 99, cwd=recording.parent).stderr
    assert said.count("no sample matches the selection") == 1
