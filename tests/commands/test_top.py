"""top on a process of our own, as a script would use it and in a real terminal."""

import contextlib
import os
import platform
import re
import signal
import subprocess
from itertools import islice
from pathlib import Path

import pytest
from capturing import background, until
from support import PDATA, compile_program, pdata
from terminal import Terminal

SAMPLING = ["-e", "cpu-clock:u", "--no-bpf-event"]
ROW = re.compile(r"^[-+]? *([\d.]+)% +(\d+)  (\S+) +\[\.\] (\S+)", re.M)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("annotated.c", tmp_path_factory.mktemp("top") / "annotated")


@pytest.fixture
def busy(program):
    process = subprocess.Popen([program, "600000"])
    yield process.pid
    process.kill()
    process.wait()


def names(text):
    return [row[3] for row in ROW.findall(text)]


def samples(text):
    return sum(int(row[1]) for row in ROW.findall(text))


@contextlib.contextmanager
def tables_of(pid):
    command = [PDATA, "top", *SAMPLING, "-p", pid, "--delay", 0.1]
    with background(*command, stdout=subprocess.PIPE) as top:
        yield iter(lambda: "".join(iter(top.stdout.readline, "\n")), "")
        top.terminate()
        assert top.wait() == 0


def test_a_command_leaves_its_table(program):
    rows = ROW.findall(pdata("top", *SAMPLING, "--delay", 500, "--", program, 300).stdout)
    assert [row[2:] for row in rows[:2]] == [("annotated", "hot_loop"), ("annotated", "warm_loop")]
    assert sum(float(row[0]) for row in rows) == pytest.approx(100, abs=1)


def test_the_commands_status_is_passed_on():
    pdata("top", *SAMPLING, "--", "sh", "-c", "exit 7", status=7)


def test_stdio_prints_a_table_for_each_refresh(busy):
    options = ["--stdio", "--delay", 0.1, "--iterations", 3, "--symbol-filter", "warm"]
    text = pdata("top", *SAMPLING, "-p", busy, *options).stdout
    assert text.count("Overhead") == 3 and set(names(text)) <= {"warm_loop"}
    assert "\x1b" not in text


def test_the_order_and_the_keys(program):
    def table(keys):
        return pdata("top", *SAMPLING, "--delay", 500, "-s", keys, "--", program, 100).stdout

    shown = [name for name in names(table("symbol")) if name != "[unknown]"]
    assert shown == sorted(shown) and "warm_loop" in shown
    assert re.search(r"% +\d+  annotated +user\n", table("comm,code_kind"))


def test_old_samples_decay_and_are_forgotten(busy):
    with tables_of(busy) as tables:
        next(table for table in tables if samples(table) > 50)
        os.kill(busy, signal.SIGSTOP)
        counts = []
        while count := samples(next(tables)):
            counts.append(count)
    assert len(counts) > 8 and counts[-1] < max(counts)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is x86-64")
@pytest.mark.parametrize("how", ["appended", "replaced", "dumped"])
def test_generated_code_gets_the_names_that_are_written_later(tmp_path, how):
    program = compile_program("archived.c", tmp_path / "archived")
    step, name = ("jitdump", "tier_01") if how == "dumped" else ("jit", "generated loop")
    with background(program, f"{step}:600000", cwd=tmp_path) as target:
        path = (
            tmp_path / f"jit-{target.pid}.dump"
            if how == "dumped"
            else Path(f"/tmp/perf-{target.pid}.map")
        )
        until(lambda: path.exists() and name.encode() in path.read_bytes())
        other = b"1000 10 other\n"
        first, last = {
            "appended": (other, other + path.read_bytes()),
            "replaced": (other, path.read_bytes()),
            "dumped": (path.read_bytes()[:40], path.read_bytes()),
        }[how]
        try:
            path.write_bytes(first)
            with tables_of(target.pid) as tables:
                next(table for table in tables if re.search(r"JIT.*\[unknown\]", table))
                with path.open("r+b") as file:
                    file.write(last)
                table = next(table for table in islice(tables, 300) if name in table)
            assert not re.search(r"JIT.*\[unknown\]", table)
        finally:
            path.unlink()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is x86-64")
@pytest.mark.parametrize("step, name", [("jit", b"generated loop"), ("jitdump", b"tier_01")])
def test_an_address_that_is_reused_gets_its_new_name(tmp_path, step, name):
    program = compile_program("archived.c", tmp_path / "archived")
    with background(program, f"{step}:600000", cwd=tmp_path) as target:
        is_dump = step == "jitdump"
        path = (
            tmp_path / f"jit-{target.pid}.dump" if is_dump else Path(f"/tmp/perf-{target.pid}.map")
        )
        until(lambda: path.exists() and name in path.read_bytes())
        try:
            with tables_of(target.pid) as tables:
                next(table for table in tables if name.decode() in table)
                again = path.read_bytes()[40 if is_dump else 0 :].replace(name, name.upper())
                with path.open("ab") as file:
                    file.write(again)
                assert any(name.decode().upper() in table for table in islice(tables, 300))
        finally:
            path.unlink()


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal


def start_top(terminal, pid, *options):
    terminal.start("top", *SAMPLING, "--delay", 0.1, "-p", pid, *options)
    terminal.wait_for(lambda screen: samples(screen) > 100 and "warm_loop" in screen)


def test_keys(terminal, busy):
    start_top(terminal, busy)
    terminal.press("f")
    terminal.wait_for("frozen")
    terminal.press("U")
    assert not names(terminal.wait_for("user hidden"))
    terminal.press("U", "/", "warx", "BSpace", "m", "Enter")
    assert names(terminal.wait_for("filter: warm")) == ["warm_loop"]
    terminal.press("t")
    terminal.wait_for(f"thread annotated {busy}")
    assert names(terminal.run_shown_command("--iterations", 5))[-1:] == ["warm_loop"]

    terminal.press("a")
    screen = terminal.wait_for("total ^= rounds;")
    terminal.press("f")
    heading = re.search(r"\d+ samples, in annotated", screen)[0]
    terminal.wait_for(lambda screen: "in annotated" in screen and heading not in screen)
    terminal.press("q", "s", "End", "Enter", "cpu,dso", "Enter")
    terminal.wait_for(lambda screen: re.search(r"CPU +Shared Object", screen))
    terminal.press("q")
    assert terminal.check_restored() == 0


def test_callers(terminal, busy, program):
    start_top(terminal, busy, "--call-graph", "dwarf,2048")
    terminal.press("+")
    terminal.wait_for("from  main")
    options = "--call-graph", "dwarf,2048", "--delay", 500, "--", program, 100
    assert re.search(r"-hot_loop\n[ |]+main", pdata("top", *SAMPLING, *options).stdout)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_it_well(terminal, busy, name):
    start_top(terminal, busy)
    os.kill(terminal.pid(), getattr(signal, name))
    assert terminal.check_restored() == 0


def test_the_table_stays_when_the_target_exits(terminal, busy):
    start_top(terminal, busy)
    os.kill(busy, signal.SIGKILL)
    assert terminal.check_restored() == 0
    assert "hot_loop" in terminal.tmux("capture-pane", "-p", "-S", "-100")
