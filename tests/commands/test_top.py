"""top on a process of our own, as a script would use it and in a real terminal."""

import contextlib
import os
import platform
import re
import shlex
import signal
import subprocess
import time
from itertools import islice
from pathlib import Path

import pytest
from capturing import background, until
from support import PDATA, compile_program, need, pdata, run

SAMPLING = ["-e", "cpu-clock:u", "--no-bpf-event"]
ROW = re.compile(r"^ *([\d.]+)% +(\d+)  (\S+) +\[\.\] (\S+)", re.M)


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


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.command = [need("tmux"), "-u", "-f", "/dev/null", "-S", folder / "socket"]
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "-c", folder, "bash --norc")

    def tmux(self, *arguments):
        return run(*self.command, *arguments).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, condition):
        """Until the screen satisfies a function or holds a text."""
        for _ in range(1200):
            screen = self.tmux("capture-pane", "-p")
            if condition(screen) if callable(condition) else condition in screen:
                return screen
            time.sleep(0.05)
        pytest.fail(f"the screen never showed {condition}:\n{screen}")

    def start_top(self, pid):
        top = shlex.join([PDATA, "top", *SAMPLING, "--delay", "0.1", "-p", str(pid)])
        launcher = shlex.join(["sh", "-c", f"echo $$ >pid; exec {top}"])
        self.press(f"ulimit -c 0; {launcher}", "Enter")
        self.wait_for(lambda screen: samples(screen) > 100 and "warm_loop" in screen)
        return int((self.folder / "pid").read_text())

    def check_restored(self):
        self.wait_for("ulimit -c 0")
        self.press("echo status=$? $(stty -a | grep -oE -- '-?\\b(icanon|echo)\\b')", "Enter")
        screen = self.wait_for(lambda screen: re.search(r"status=\d", screen))
        assert "icanon echo" in screen and "-icanon" not in screen
        modes = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}")
        assert modes == "0 1 1\n"
        return int(re.search(r"status=(\d+)", screen)[1])


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def test_keys(terminal, busy):
    terminal.start_top(busy)
    terminal.press("f")
    terminal.wait_for("frozen")

    terminal.press("s")
    shown = names(terminal.wait_for("by symbol"))
    assert shown == sorted(shown)
    terminal.press("s", "s", "U")
    assert not names(terminal.wait_for("user hidden"))
    terminal.press("U", "/", "warx", "BSpace", "m", "Enter")
    assert names(terminal.wait_for("filter: warm")) == ["warm_loop"]
    terminal.press("Escape")
    terminal.wait_for("hot_loop")

    terminal.press("Down", "Enter")
    assert "total ^= rounds;" in terminal.wait_for("warm_loop in ")
    terminal.press("s")
    terminal.wait_for(lambda screen: "xor" in screen and "rounds" not in screen)
    terminal.press("q", "Home", "a")
    terminal.wait_for("hot_loop in ")
    terminal.press("?")
    terminal.wait_for("fold the cold stretches")
    terminal.press("q", "Left")
    terminal.wait_for("Enter annotate")

    terminal.tmux("resize-window", "-x", 40, "-y", 4)
    terminal.wait_for(lambda screen: screen.startswith("cpu-clock") and "q quit" in screen)
    terminal.tmux("resize-window", "-x", 100, "-y", 30)
    terminal.press("q")
    assert terminal.check_restored() == 0


@pytest.mark.parametrize(
    "name, status", [("SIGINT", 0), ("SIGTERM", 0), ("SIGABRT", 134), ("SIGTRAP", 133)]
)
def test_a_signal_restores_the_terminal(terminal, busy, name, status):
    os.kill(terminal.start_top(busy), getattr(signal, name))
    assert terminal.check_restored() == status


def test_suspending(terminal, busy):
    terminal.start_top(busy)
    terminal.press("C-z")
    terminal.check_restored()
    terminal.press("fg", "Enter")
    terminal.wait_for("Enter annotate")
    terminal.press("s")
    terminal.wait_for("by symbol")


def test_the_table_stays_when_the_target_exits(terminal, busy):
    terminal.start_top(busy)
    os.kill(busy, signal.SIGKILL)
    assert terminal.check_restored() == 0
    assert "hot_loop" in terminal.tmux("capture-pane", "-p", "-S", "-100")
