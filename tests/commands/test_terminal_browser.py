"""The terminal browser, in a real terminal of 80 by 24, against what --json says."""

import os
import platform
import re
import signal

import pytest
import scenes
from builder import CALLCHAIN, CONTEXT_KERNEL, Recording
from scenes import BPF_NAME, KERNEL_CODE, SECOND
from support import ROOT, pdata, pdata_json
from terminal import Terminal
from waiting import SCHEDULER, Waits

FIXTURE = ROOT / "tests" / "fixtures" / "bpf.data"
TABLE = "Enter menu"  # Among its hints.


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return scenes.Program(tmp_path_factory.mktemp("browser") / "shares")


@pytest.fixture(scope="module")
def made_up(program):
    return scenes.two_events(program, program.path.with_name("made-up.data"))


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal


def rows(screen):
    """Each line's percentages, and its last word."""
    lines = re.findall(r"^[-+ ] +((?:[\d.]+% +)+)(?!from|calls| ).*?(\S+)$", screen, re.M)
    return [(*re.findall(r"[\d.]+", shares), last) for shares, last in lines]


def calls(screen):
    return re.findall(r"([\d.]+)% (from|calls) +(\S+)", screen)


def selected_line(terminal):
    screen = terminal.wait_for("", "-e")
    return re.sub(r"\x1b\[[\d;]*m", "", re.search(r"\x1b\[(\d+;)*7m.*", screen)[0]).strip()


def check_against_json(terminal, expected_text):
    """The screen has the numbers that the command which it shows gives as JSON."""
    screen = terminal.wait_for(expected_text)
    report = pdata_json(*terminal.shown_command(), cwd=terminal.folder)
    [event] = [event for event in report["events"] if event["samples"]]
    assert screen.startswith(f"{event['name']}: {event['samples']} sample")
    expected = [
        tuple(f"{100 * part['period'] / event['period']:.2f}" for part in parts if part)
        for parts in ((row.get("children"), row) for row in event["rows"])
    ]
    shown = [row[:-1] for row in rows(screen)]
    assert shown and shown == expected[: len(shown)]
    assert len(shown) == len(expected) or len(shown) >= 18
    return rows(screen)


def check_against_text(terminal, expected_text):
    """The code on the screen is a part of what the command that it shows prints."""
    text = terminal.run_shown_command(env={**os.environ, "LC_ALL": "C.UTF-8"})
    printed = "\n".join(line[:80].rstrip() for line in text.splitlines())
    assert expected_text in printed
    assert "\n".join(terminal.wait_for("").splitlines()[3:21]).rstrip() in printed


def test_every_zoom_has_the_numbers_of_its_command(terminal):
    terminal.start("report", "--file-only", FIXTURE)
    assert len(check_against_json(terminal, TABLE)) >= 18
    terminal.press("d")
    check_against_json(terminal, "all > object [kernel.kallsyms]\n")
    terminal.press("T")
    terminal.wait_for("19.0 to 19.2")
    terminal.press("Down", "Down", "Enter")
    check_against_json(terminal, "> time 19.0 to 19.2\n")
    terminal.press("d", "/", "bpf_prog", "Enter", "p")
    check_against_json(terminal, "all > time 19.0 to 19.2 > process bpf_workload 145 > filter: bpf")
    terminal.press("c", "s", "Down", "Down", "Enter")
    check_against_json(terminal, "Overhead  Symbol")
    terminal.press("Escape")
    terminal.wait_for("145\n")
    terminal.press("Left", "Left")
    check_against_json(terminal, "1204 samples")
    terminal.press("q")
    assert terminal.check_restored() == 0
    assert "warning: no symbol for" in terminal.wait_for("")


def test_threads_and_events(terminal, made_up):
    terminal.start("report", "--no-children", "-s", "symbol", made_up)
    assert rows(terminal.wait_for(TABLE))[2] == ("20.00", BPF_NAME)
    terminal.press("t")
    assert re.search(r"80.00%  server 10\n +20.00%  helper 11", terminal.wait_for("Zoom to a thr"))
    terminal.press("Down", "Enter")
    assert check_against_json(terminal, "thread helper 11") == [("100.00", BPF_NAME)]
    terminal.press("t", "Tab")
    assert check_against_json(terminal, "page-faults: 11") == [
        ("99.01", "flush"),
        ("0.99", "parse"),
    ]
    terminal.press("s", "End", "Enter", "cpu", "Enter", "Tab")
    assert check_against_json(terminal, "cpu-clock: 125") == [("60.00", "000"), ("40.00", "001")]
    terminal.press("s", "End", "Enter", "colour", "Enter")
    assert "colour" in terminal.wait_for("That cannot be shown")
    terminal.press("Escape")
    assert len(rows(terminal.wait_for(TABLE))) == 2


def stacks(path, *counted):
    names = sorted({name for _, stack in counted for name in stack.split()})
    recording = Recording(sample_type=CALLCHAIN)
    for index, name in enumerate(names):
        recording.ksymbol(KERNEL_CODE + 64 * index, 64, name)
    for count, stack in counted:
        chain = [KERNEL_CODE + 64 * names.index(name) + 8 for name in reversed(stack.split())]
        for _ in range(count):
            recording.sample(chain[0], chain=[CONTEXT_KERNEL, *chain])
    return recording.write(path)


def test_callers_and_callees(terminal, tmp_path):
    counted = (5, "main a walk walk walk leaf"), (3, "main b walk"), (2, "main other")
    terminal.start("report", stacks(tmp_path / "a", *counted))
    terminal.wait_for(TABLE)
    terminal.press("Down", "+")
    first_level = [("50.00", "from", "a"), ("30.00", "from", "b"), ("50.00", "calls", "leaf")]
    assert calls(terminal.wait_for("calls")) == first_level
    terminal.press("Down", "Right")
    assert calls(terminal.wait_for("from  main"))[1] == ("50.00", "from", "main")
    terminal.press("Down", "Left", "Left", "Left")
    terminal.wait_for(lambda screen: "from  main" not in screen)
    assert selected_line(terminal).endswith("[k] walk")
    terminal.press("C", "r", "e")
    callees = [name for _, way, name in calls(terminal.wait_for("calls walk")) if way == "calls"]
    assert callees == ["walk", "walk", "leaf"]


def test_the_flame_graph_needs_no_colour_or_utf8(terminal, tmp_path):
    path = stacks(tmp_path / "a", (6, "main a leaf"), (3, "main b leaf"), (1, "main"))
    terminal.start("report", path, variables="LC_ALL=C NO_COLOR=1 TERM=vt100")
    terminal.wait_for(TABLE)
    terminal.press("F")
    screen = terminal.wait_for("|main")
    assert screen.isascii() and not re.search(r"\x1b\[3[0-8]m", terminal.wait_for("", "-e"))
    assert screen.splitlines()[5] == "|a".ljust(48, "_") + "|b".ljust(24, "_")
    terminal.press("Down", "Down", "Right", "Enter")
    assert "|b".ljust(80, "_") in terminal.wait_for("30.00%  3 samples  b")
    terminal.press("i")
    assert terminal.wait_for("inverted").splitlines()[4] == "|leaf".ljust(72, "_") + "|main___"


def test_code_has_the_shares_of_annotate(terminal):
    [symbol] = pdata_json("annotate", "--file-only", "-i", FIXTURE, "hot_main")["symbols"]
    by_heat = sorted(symbol["instructions"], key=lambda each: -each["samples"])
    terminal.start("annotate", "--file-only", "-i", FIXTURE, "hot_main")
    terminal.wait_for(f"{symbol['samples']} samples")
    for instruction in [*by_heat[:2], by_heat[0]]:
        share = 100 * instruction["samples"] / symbol["samples"]
        start = rf"{share:.2f} +{instruction['offset']:x}\b"
        terminal.wait_for(lambda _: re.match(start, selected_line(terminal)))
        terminal.press("Tab")
    check_against_text(terminal, "Percent")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it looks for x86's instructions")
def test_following_calls_and_jumps(terminal, made_up):
    terminal.start("annotate", "-i", made_up, "main")
    terminal.wait_for("all > main")
    terminal.press("/", "call   encode", "Enter", "Enter")
    assert "value * value + count" in terminal.wait_for("all > main > encode")
    assert re.match(r"100.00 .*imul", selected_line(terminal))
    terminal.press("s", "/", "jne", "Enter")
    terminal.wait_for(lambda screen: "value" not in screen and "jne" in selected_line(terminal))
    jump = selected_line(terminal)
    terminal.press("Enter")
    terminal.wait_for(lambda _: selected_line(terminal) != jump)
    assert re.search(rf"\b{jump.split()[-2]}: ", selected_line(terminal))
    terminal.press("Left")
    terminal.wait_for(lambda _: selected_line(terminal) == jump)
    terminal.press("Left")
    terminal.wait_for("all > main\n")
    assert selected_line(terminal).endswith("call   encode")
    terminal.press("Left")
    assert ("40.00", "parse") in rows(terminal.wait_for(TABLE))


def test_the_versions_of_a_bpf_image(terminal, tmp_path):
    recording = Recording()
    for start, samples in (10, 2), (20, 3):
        recording.ksymbol(KERNEL_CODE, 64, "bpf_trampoline_7", time=start * SECOND)
        for _ in range(samples):
            recording.sample(KERNEL_CODE, time=(start + 1) * SECOND)
        recording.ksymbol(
            KERNEL_CODE, 64, "bpf_trampoline_7", time=(start + 2) * SECOND, unregister=True
        )
    terminal.start("report", recording.write(tmp_path / "a"))
    terminal.wait_for(TABLE)
    terminal.press("a")
    terminal.wait_for("3 samples, version 2 of 2 (v), live from 20.000000 until 22.000000")
    terminal.press("v")
    terminal.wait_for("2 samples, version 1 of 2 (v), live from 10.000000 until 12.000000")


def test_off_cpu_time(terminal, tmp_path):
    recording = Waits(SCHEDULER)
    recording.switch(1000, 1, 2, stack=[0x1000])
    recording.wake(4000, 2, 1)
    recording.switch(5000, 2, 1, stack=[0x2000])
    terminal.start("report", "--no-children", recording.write(tmp_path / "a"))
    terminal.wait_for("sched:sched_switch: 2 samples")
    terminal.press("v", "Down", "Down", "Enter")
    assert [row[0] for row in check_against_json(terminal, "off-cpu: ")] == ["75.00", "25.00"]


def test_branches(terminal):
    path = FIXTURE.with_name("branches.data")
    terminal.start("report", path)
    terminal.wait_for(TABLE)
    terminal.press("v", "End", "Enter", "s", "Down", "Enter")
    check_against_json(terminal, "Overhead  Source Symbol")
    terminal.press("t", "a")
    terminal.wait_for("q back")
    terminal.press("Home")
    check_against_text(terminal, "Taken")


def test_a_decoded_trace(terminal):
    terminal.start("report", "--itrace=i100i", FIXTURE.with_name("trace.data"))
    check_against_json(terminal, TABLE)


def test_several_recordings(terminal, made_up):
    terminal.start("report", made_up, made_up)
    check_against_json(terminal, "cpu-clock: 250 samples")
    terminal.press("a")
    terminal.wait_for("pdata annotate -i FILE")


def test_a_recordings_text_stays_text(terminal, tmp_path):
    terminal.tmux("resize-window", "-x", 400, "-y", 24)
    terminal.start("report", scenes.hostile(tmp_path / "a"), variables="NO_COLOR=1")
    for keys, hint in ([], TABLE), (["e"], "calls"), (["F"], "invert"), (["q", "p", "v"], "Count"):
        terminal.press(*keys)
        screen = terminal.wait_for(hint, "-e")
        assert "\\x0a\\x1b[31m\\xff" in screen and "\x1b[31m" not in screen
    terminal.press("Escape", "/", "unknown", "Enter", "a")
    assert '/absent/<b>";' in terminal.wait_for("That cannot be shown")


def test_a_long_name_can_be_read_whole(terminal, tmp_path):
    name = "_".join(f"part{index}" for index in range(8))
    terminal.start("report", stacks(tmp_path / "a", (1, name)))
    assert name not in terminal.wait_for(TABLE)
    terminal.press(*">>>>")
    terminal.wait_for(f"[k] {name}")


def test_any_size(terminal):
    terminal.start("report", FIXTURE)
    for keys, hint in ([], "q quit"), (["F"], "q table"), (["q", "a"], "q back"), (["?"], "Arrows"):
        terminal.wait_for("cpu-clock")
        terminal.press(*keys)
        for width, height in (1, 1), (20, 4), (200, 50):
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.wait_for(lambda screen: width == 1 or hint in screen.splitlines()[height - 1])


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGABRT", "SIGUSR1"])
def test_a_signal_restores_the_terminal(terminal, made_up, name):
    terminal.start("report", made_up)
    terminal.wait_for(TABLE)
    os.kill(terminal.pid(), getattr(signal, name))
    assert terminal.check_restored() == 128 + getattr(signal, name)


def test_suspending(terminal, made_up):
    terminal.start("report", made_up)
    terminal.wait_for(TABLE)
    terminal.press("C-z")
    terminal.check_restored()
    terminal.press("fg", "Enter")
    terminal.wait_for(TABLE)
    terminal.press("F")
    terminal.wait_for("invert")


def test_progress_shows_while_the_input_is_slow(terminal, made_up, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    terminal.start("report", "fifo")
    terminal.wait_for("Working")
    (tmp_path / "fifo").write_bytes(made_up.read_bytes())
    terminal.wait_for("125 samples")
    terminal.press("T", "Enter")
    terminal.wait_for("fifo cannot be read a second time")


def test_errors_and_damage_are_told_after_the_screen(terminal, made_up, tmp_path):
    terminal.start("annotate", "-i", made_up, "encod")
    terminal.wait_for("Did you mean encode?")
    assert terminal.check_restored() == 1
    (tmp_path / "cut").write_bytes(made_up.read_bytes()[:9000])
    terminal.press("clear", "Enter")
    terminal.start("report", "cut")
    terminal.wait_for("w shows warnings")
    terminal.press("w")
    terminal.wait_for("pdata repair")
    terminal.press("q", "q")
    assert terminal.check_restored() == 3 and "pdata repair" in terminal.wait_for("")


@pytest.mark.parametrize("options, term", [(["--stdio"], "xterm"), ([], "dumb"), ([], "absent")])
def test_text_on_a_terminal(terminal, made_up, options, term):
    options = ["-g", "none", "--event", "page-faults", made_up, *options]
    terminal.start("report", *options, variables=f"PAGER= TERM={term}")
    terminal.wait_for("parse")
    assert terminal.check_restored() == 0
    assert pdata("report", *options).stdout.strip() in terminal.wait_for("")
