"""Steering a running capture, with --control and with SIGUSR2."""

import os
import re
import signal

import pytest
from capturing import CLOCK, background, build_workload, capturing, counting, perf_counts
from capturing import perf_functions, until
from support import PDATA, need, pdata


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("workload"))


class Stages:
    """Steps for the workload, which makes each number of calls only when it is told to."""

    def __init__(self, folder, *calls):
        self.folder = folder
        each = "await:{0}/go{1} fork call:{1} touch:{0}/done{1}"
        self.steps = " ".join(each.format(folder, count) for count in calls).split() + [
            "await:/never"
        ]

    def call(self, count):
        (self.folder / f"go{count}").touch()
        until((self.folder / f"done{count}").exists)


@pytest.fixture
def fifos(tmp_path):
    """The option for a pair of FIFOs, and a function that sends a command and awaits its answer."""
    for name in ("control", "ack"):
        os.mkfifo(tmp_path / name)
    ack = os.open(tmp_path / "ack", os.O_RDWR)

    def command(text):
        (tmp_path / "control").write_text(text + "\n")
        assert os.read(ack, 99) == b"ack\n\0"

    yield f"--control=fifo:{tmp_path}/control,{tmp_path}/ack", command
    os.close(ack)


@pytest.mark.parametrize("tool", ["pdata", "perf"])
def test_only_what_happens_while_enabled_is_sampled(workload, fifos, tmp_path, tool):
    option, command = fifos
    stages, output = Stages(tmp_path, 1, 20, 300, 4000), tmp_path / "perf.data"
    start = (
        (PDATA, "record") if tool == "pdata" else (need("perf"), "record", "-NB", "--no-bpf-event")
    )
    flags = ("-o", output, *counting(workload), "-c", "1", "-D", "-1", option)
    with background(*start, *flags, workload, *stages.steps) as process:
        for text, count in (("ping", 1), ("enable", 20), ("disable", 300), ("enable", 4000)):
            command(text)
            stages.call(count)
        command("stop")
        process.wait()
    assert sorted(perf_counts(output, "pid").values()) == [20, 4000]


def test_one_event_is_paused_by_its_name(workload, fifos, tmp_path):
    option, command = fifos
    stages, output = Stages(tmp_path, 3, 40), tmp_path / "perf.data"
    events = "a={0},b={0}".format(counting(workload)[1])
    with capturing(output, "-e", events, option, workload, *stages.steps) as process:
        command("disable a")
        stages.call(3)
        command("dance\nenable c")
        command("enable")
        stages.call(40)
        command("evlist")
        command("stop")
        pdata("verify", output)
        assert process.wait() == 0
        said = process.stderr.read()
    assert perf_counts(output, "event") == {"a:": 40, "b:": 43}
    assert "unknown command 'dance'" in said and "no event is called 'c'" in said
    assert "pdata: a\npdata: b\n" in said


def test_a_snapshot_is_there_when_it_is_acknowledged(workload, fifos, tmp_path):
    option, command = fifos
    stages = Stages(tmp_path, 3, 40)
    flags = (*counting(workload), "--overwrite", "--switch-output", option)
    with capturing(tmp_path / "perf.data", *flags, workload, *stages.steps):
        for count in (3, 40):
            stages.call(count)
            command("snapshot")
            assert perf_functions(max(tmp_path.glob("perf.data.*"))) == {"counted": count}


def test_descriptors_whose_other_end_closes(workload, tmp_path):
    (commands, to_commands), (from_ack, ack) = os.pipe(), os.pipe()
    stages, output = Stages(tmp_path, 5), tmp_path / "perf.data"
    flags = (*counting(workload), "-D", "-1", f"--control=fd:{commands},{ack}")
    with capturing(output, *flags, workload, *stages.steps, pass_fds=(commands, ack)) as process:
        os.write(to_commands, b"ena")
        os.write(to_commands, b"ble")
        os.close(to_commands)
        assert os.read(from_ack, 99) == b"ack\n\0"
        stages.call(5)
        process.terminate()
        assert process.wait() == 0
    for fd in (commands, from_ack, ack):
        os.close(fd)
    assert perf_functions(output) == {"counted": 5}


def test_no_sample_is_missed_once_sampling_is_said_to_have_begun(workload, tmp_path):
    stages, output = Stages(tmp_path, 12), tmp_path / "perf.data"
    with background(workload, *stages.steps) as target:
        flags = (*counting(workload), "--overwrite", "--switch-output", "-p", target.pid)
        with capturing(output, *flags) as process:
            pid = re.search(r"sampling has begun; `kill -USR2 (\d+)`", process.stderr.readline())[1]
            stages.call(12)
            os.kill(int(pid), signal.SIGUSR2)
            written = re.search(r" to (\S+) ", process.stderr.readline())[1]
            until(lambda: os.path.exists(written))
    assert perf_functions(written) == {"counted": 12}


def test_quiet_says_nothing(tmp_path):
    assert pdata("capture", "-q", *CLOCK, "--overwrite", "true", cwd=tmp_path).stderr == ""
