"""What a capture survives. A CPU going offline and a flood of BPF loads are tested in the guest."""

import os
import random
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from capturing import CLOCK, background, build_workload, capture, capturing, perf_functions, until
from support import pdata, pdata_json, pdata_json_lines


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("workload"))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "perf.data"


def samples_in(path):
    return pdata_json("dump", "--stats", path, status=(0, 3))["records"].get("SAMPLE", 0)


def has_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split(") ")[1].startswith("Z")
    except OSError:
        return True


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file_and_ends_the_whole_command(workload, output, number):
    script = f"{workload} spin:9999999 & echo $!; wait"
    options = dict(stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    with capturing(output, *CLOCK, "sh", "-c", script, **options) as process:
        grandchild = int(process.stdout.readline())
        until(lambda: samples_in(output) > 50)
        process.send_signal(number)
        assert process.wait() == 0
    until(lambda: has_gone(grandchild))
    pdata("verify", output)
    assert perf_functions(output)["spin"] > 10


def test_ctrl_c_reaches_the_command_too(workload, output):
    with capturing(output, *CLOCK, workload, "spin:9999999", start_new_session=True) as process:
        until(lambda: output.exists() and samples_in(output))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 0
    pdata("verify", output)


@pytest.mark.parametrize("flags", [(), ("-z",)])
def test_sigkill_leaves_a_file_that_opens_and_no_command(workload, output, tmp_path, flags):
    script = f"echo $$; exec {workload} spin:9999999"
    with capturing(output, *CLOCK, *flags, "sh", "-c", script, stdout=subprocess.PIPE) as process:
        command = int(process.stdout.readline())
        until(lambda: samples_in(output) > 50)
        earlier = samples_in(output)
        until(lambda: samples_in(output) > earlier)
    until(lambda: has_gone(command))
    pdata("dump", "--stats", output, status=3)
    if not flags:
        assert perf_functions(output).total() >= earlier
    pdata("repair", "-i", output, "-o", tmp_path / "repaired.data")
    assert perf_functions(tmp_path / "repaired.data").total() == samples_in(output)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100))
def test_killed_at_a_random_moment(workload, output, tmp_path, seed):
    delay = random.Random(seed).uniform(0, 1.6) ** 2
    flags = ("-z",) if seed % 3 == 0 else ("-g",)
    with capturing(output, *CLOCK, *flags, "-k", "monotonic", workload, "spin:9999999"):
        until(output.exists)
        time.sleep(delay)
        killed_at = time.monotonic_ns()
    samples = pdata_json_lines("dump", "--type", "SAMPLE", output, status=3)
    if delay < 1:
        return
    assert killed_at - max(int(sample["time"]) for sample in samples) < 10**9
    if flags == ("-z",):
        pdata("repair", "-i", output, "-o", tmp_path / "repaired.data")
        output = tmp_path / "repaired.data"
    assert perf_functions(output)["spin"] > 100


def test_a_closed_pipe_ends_it_and_its_command_quietly(workload):
    script = f"{workload} spin:9999999 & echo $!; wait"
    with capturing("-", *CLOCK, "sh", "-c", script, stdout=subprocess.PIPE) as process:
        grandchild = int(process.stderr.readline())
        assert os.read(process.stdout.fileno(), 8) in (b"PERFILE2", b"2ELIFREP")
        process.stdout.close()
        assert process.wait() == 0
        until(lambda: has_gone(grandchild))
        assert process.stderr.read() == ""


def test_a_signal_ends_the_wait_for_a_fifos_reader(output):
    os.mkfifo(output)
    with capturing(output, *CLOCK, "true") as process:
        status = Path(f"/proc/{process.pid}/status")
        until(lambda: re.search(r"SigCgt:\t\w*[4-7c-f]\w{3}\n", status.read_text()))  # SIGTERM
        until(lambda: process.terminate() or process.poll() is not None)
        assert process.returncode == 1 and "Interrupted" in process.stderr.read()


def test_a_full_disk_keeps_what_was_written(workload, output, tmp_path):
    full = limit(resource.RLIMIT_FSIZE, 60000)
    result = capture(output, *CLOCK, workload, "spin:9999999", status=1, preexec_fn=full)
    assert "pdata repair" in result.stderr and "Free some space" in result.stderr
    pdata("repair", "-i", output, "-o", tmp_path / "repaired.data")
    assert perf_functions(tmp_path / "repaired.data")["spin"] > 500


def test_a_pipe_outlives_the_lack_of_room_for_its_copy(workload, output):
    full = limit(resource.RLIMIT_FSIZE, 12000)
    result = capture("-", *CLOCK, workload, "spin:400", preexec_fn=full, text=False)
    assert b"nothing will be embedded" in result.stderr
    output.write_bytes(result.stdout)
    assert perf_functions(output)["spin"] > 200


def test_a_target_that_execs_and_exits_ends_the_capture(workload, output, tmp_path):
    steps = (f"await:{output}", "exec", f"await:{tmp_path / 'go'}", "spin:50")
    with background(workload, *steps) as target:
        with capturing(
            output, *CLOCK, "-p", target.pid, workload, f"touch:{tmp_path / 'go'}", "await:/never"
        ) as process:
            assert process.wait() == 0
    assert perf_functions(output)["spin"] > 10


@pytest.mark.uninstrumented
def test_any_lack_of_descriptors_gives_a_file_or_an_error(workload, output):
    outcomes = set()
    for count in range(5, 32 + 3 * os.cpu_count(), 2 + os.cpu_count() // 4):
        few = limit(resource.RLIMIT_NOFILE, count)
        result = capture(output, *CLOCK, workload, "spin:5", status=(0, 1), preexec_fn=few)
        if result.returncode:
            assert "Too many open files" in result.stderr
        else:
            pdata("verify", output)
        outcomes.add(result.returncode)
    assert outcomes == {0, 1}


@pytest.mark.uninstrumented
def test_only_the_hard_limit_on_descriptors_counts(output):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    events = ",".join(["cpu-clock:u"] * 20)
    result = capture(
        output,
        "-e",
        events,
        "sh",
        "-c",
        "ulimit -n",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, hard)),
    )
    assert result.stdout == "16\n"
