"""pdata capture on this machine's own processes."""

import contextlib
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest
from capturing import CLOCK, background, build_workload, capture, capturing, counting, perf_attrs
from capturing import ordinary_user, perf_counts, perf_functions, perf_lines, symbol, until
from support import need, pdata, pdata_json, perf, run


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("workload"))


@pytest.fixture(scope="module")
def each_call(workload):
    return counting(workload)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "perf.data"


def own_functions(path):
    rows = pdata_json("report", "-i", path, "--file-only", "--no-children")["events"][0]["rows"]
    return sum((Counter({row["symbol"]: row["samples"]}) for row in rows), Counter())


@pytest.mark.parametrize("flags", [(), ("-g",), ("-z",), ("-k", "mono"), ("--no-code",), ("-m1",)])
def test_perf_reads_the_same_samples_and_names(workload, output, flags):
    result = capture(output, *CLOCK, *flags, "--", workload, "spin:60", "fork", "spin:60")
    theirs, ours = perf_functions(output), own_functions(output)
    assert theirs["spin"] == ours["spin"] > 10
    assert f"wrote {theirs.total()} samples" in result.stderr and ours.total() == theirs.total()
    assert len(perf_counts(output, "comm,pid")) == 2
    pdata("verify", output)


def test_the_vdso_has_names_in_both_tools(workload, output, tmp_path, monkeypatch):
    def named(tool):
        return tool("script", "-i", output, "-F", "ip,sym").stdout.count("vdso_clock_gettime")

    monkeypatch.setenv("HOME", str(tmp_path))  # Where perf has no copy of it.
    perf("record", "-B", "--no-bpf-event", *CLOCK, "-o", output, workload, "clock:3000000")
    if named(perf) < 50:
        pytest.skip("this vdso does its work in a function without a name")
    for flags in ((), ("--no-embed",)):
        capture(output, *CLOCK, *flags, workload, "clock:3000000")
        assert named(perf) == named(pdata) > 0


def test_perf_inject_keeps_the_embedded_names(tmp_path, output):
    program = build_workload(tmp_path)
    capture(output, *CLOCK, "--", program, "spin:50")
    perf("inject", "-i", output, "-o", tmp_path / "injected.data")
    program.unlink()
    assert own_functions(tmp_path / "injected.data")["spin"] == own_functions(output)["spin"] > 10


def test_a_pipe_carries_the_samples_and_names_and_not_the_commands_output(tmp_path, output):
    program = build_workload(tmp_path)
    result = capture("-", *CLOCK, "sh", "-c", f"echo hello; {program} spin:50", text=False)
    assert b"hello\n" in result.stderr
    output.write_bytes(result.stdout)
    expected = perf_functions(output)["spin"]
    program.unlink()
    assert own_functions(output)["spin"] == expected > 10


@pytest.mark.parametrize("method", ["fp", "dwarf", "dwarf,4096"])
def test_call_graphs(workload, output, method):
    capture(output, *CLOCK, "-F", "500", "--call-graph", method, workload, "spin:60")
    names = " ".join(words[1] for words in perf_lines(output, "ip,sym", "--no-inline"))
    assert names.count("spin take_step main") > 5


@pytest.mark.parametrize(
    "flags", [("-g",), ("--call-graph", "dwarf"), ("-g", "--all-user"), ("-g", *CLOCK)]
)
def test_call_graphs_need_no_privileges(workload, flags):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel lets only root sample")
    with ordinary_user(workload) as (folder, as_user):
        as_user("./pdata", "capture", "-F", "500", *flags, "./captured", "spin:60")
        lines = perf_lines(folder / "perf.data", "ip,sym", "--no-inline")
        attr = perf_attrs(folder / "perf.data")[0][1]
    assert " ".join(words[1] for words in lines).count("spin take_step main") > 5
    assert ("exclude_kernel: 1" in attr) == ("exclude_callchain_kernel: 1" in attr)


def test_children_threads_and_execs_are_followed(workload, each_call, output):
    steps = "call:1 fork call:20 thread call:300 exec fork call:4000".split()
    capture(output, *each_call, workload, *steps)
    assert sorted(perf_counts(output, "tid").values()) == [1, 20, 300, 4000]
    capture(output, *each_call, "--no-inherit", workload, *steps)
    assert list(perf_counts(output, "tid").values()) == [1]


def test_a_period(workload, each_call, output):
    capture(output, *each_call, "-c", "10", "--", workload, f"cpu:{any_cpu()}", "call:1000")
    assert perf_counts(output, "period") == {"10": 100}


def any_cpu():
    return min(os.sched_getaffinity(0))


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_running_process_is_described(workload, each_call, output, tmp_path, flag):
    ready, go = tmp_path / "ready", tmp_path / "go"
    steps = ("background", f"await:{go}", f"touch:{ready}", f"await:{go}", "call:30")
    with background(workload, *steps) as target:
        until(ready.exists)
        ids = f"{target.pid},{target.pid}"
        capture(output, *each_call, flag, ids, workload, f"touch:{go}", "await:/never")
    assert perf_functions(output) == {"counted": 30}
    assert perf_counts(output, "comm") == {"captured": 30}
    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", workload).stdout)[1]
    assert f"<{build_id}>" in perf("script", "-i", output, "--show-mmap-events").stdout


def test_p_takes_every_thread_and_t_only_its_own(workload, output, tmp_path):
    ready = tmp_path / "ready"
    with background(workload, "background", "spin:99999", f"touch:{ready}", "spin:99999") as target:
        until(ready.exists)
        for flag, threads in (("-p", 2), ("-t", 1)):
            capture(output, *CLOCK, flag, target.pid, workload, "spin:100")
            assert len(perf_counts(output, "tid")) == threads


def test_a_group_is_read_by_its_leader(workload, output):
    capture(output, "-e", "{cpu-clock,page-faults}:uS", workload, "spin:50")
    assert "{cpu-clock,page-faults}" in perf("evlist", "-g", "-i", output).stdout
    leader, member = (attr for _, attr in perf_attrs(output))
    assert "READ" in leader and "GROUP" in leader and "sample_freq" not in member
    assert perf_counts(output, "event")["cpu-clock:"] > 10


def test_terms_override_the_options(workload, output):
    events = "cpu-clock/period=1000000,name=slow/u,other=task-clock/freq=77,call-graph=no/u"
    capture(output, "-g", "-F", "500", "-e", events, workload, "spin:30")
    attrs = dict(perf_attrs(output))
    assert "}: 1000000," in attrs["slow"] and "CALLCHAIN" in attrs["slow"]
    assert "}: 77," in attrs["other"] and "CALLCHAIN" not in attrs["other"]


def test_data_addresses(workload, each_call, output):
    capture(output, *each_call, "-d", workload, "call:3")
    assert perf_counts(output, "addr") == {f"{symbol(workload, 'counter')[0]:x}": 3}


def test_registers_and_page_sizes(workload, each_call, output):
    capture(output, *each_call, "--user-regs=sp", "-I", "--data-page-size", workload, "call:1")
    registers = dict(word.split(":") for word in perf_lines(output, "iregs")[0])
    address, _, size = symbol(workload, "counted")
    assert address <= int(registers.get("IP") or registers["pc"], 16) <= address + size
    assert len(perf_lines(output, "uregs")[0]) == 2
    assert perf_lines(output, "data_page_size") == [[f"{os.sysconf('SC_PAGESIZE') // 1024}K"]]


def test_a_delay(workload, each_call, output):
    capture(output, *each_call, "-D", "600000", workload, "call:5")
    assert not perf_functions(output)
    capture(output, *CLOCK, "-D", "20", "--max-size", "20K", workload, "spin:9999999")
    assert perf_functions(output)["spin"] > 10


def test_switch_events(output):
    capture(output, *CLOCK, "--switch-events", "sleep", "0.02")
    text = perf("script", "-i", output, "--show-switch-events").stdout
    assert "SWITCH OUT" in text and "SWITCH IN" in text


def test_the_header_describes_the_machine_as_perf_does(output, tmp_path):
    capture(output, *CLOCK, "-k", "monotonic", "true")
    perf("record", "-N", "--no-bpf-event", *CLOCK, "-k", "mono", "-o", tmp_path / "theirs", "true")
    same = r"# (?:host|os rel|arch|nrcpus|cpu[di]|total m|sibling|CPU \d|node\d cpu| L\d|clockid).*"
    ours, theirs = (
        sorted(re.findall(same, perf("report", "--header-only", "-I", "-i", path).stdout))
        for path in (output, tmp_path / "theirs")
    )
    assert ours == theirs and len(ours) > 8


def test_lost_samples_are_counted(workload, each_call, output):
    stop, go_on = f"signal:{signal.SIGSTOP:d}", f"signal:{signal.SIGCONT:d}"
    result = capture(output, *each_call, "-m", "1", workload, stop, "call:3000", go_on)
    lost = int(re.search(r"(\d+) samples were lost", result.stderr)[1])
    assert lost + perf_functions(output)["counted"] == 3000
    assert f"Total Lost Samples: {lost}\n" in perf("report", "--stdio", "-i", output).stdout


def test_overwrite_keeps_the_newest_samples(workload, each_call, output):
    steps = (f"cpu:{any_cpu()}", "fork", "call:2000", "call:5")
    result = capture(output, *each_call, "--overwrite", "-m", "4K", workload, *steps)
    tids = [words[0] for words in perf_lines(output, "tid")]
    assert len(tids) == os.sysconf("SC_PAGESIZE") // 40 and "lost" not in result.stderr
    assert tids.count(tids[-1]) == 5
    assert perf_functions(output) == {"counted": len(tids)}


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_switch_output_gives_whole_files(workload, each_call, output, tmp_path, flags):
    go = tmp_path / "go"
    steps = ("call:10", f"signal:{signal.SIGUSR2:d}", f"await:{go}", "call:20")
    with capturing(output, *each_call, *flags, "--switch-output", workload, *steps) as process:
        until(lambda: list(tmp_path.glob("perf.data." + "[0-9]" * 16)) and output.exists())
        go.touch()
        assert process.wait() == 0
    files = sorted(tmp_path.glob("perf.data*"))
    assert [perf_functions(path) for path in files] == [{"counted": 10}, {"counted": 20}]
    assert [own_functions(path) for path in files] == [{"counted": 10}, {"counted": 20}]


def test_switch_max_files(workload, output, tmp_path):
    flags = ("--switch-output=1K", "--switch-max-files", "2", "-m", "1")
    with capturing(output, *CLOCK, *flags, workload, "spin:9999999") as process:
        summaries = (line for line in process.stderr if "pdata: wrote" in line)
        lines = [next(summaries) for _ in range(3)]
        process.terminate()
        lines += summaries
        assert process.wait() == 0
    written = [re.search(r" to (\S+) ", line)[1] for line in lines]
    assert sorted(map(str, tmp_path.iterdir())) == written[-2:]


@pytest.mark.parametrize("limit", [("--duration", "50ms"), ("--max-size", "20K")])
def test_a_limit_ends_the_capture_and_its_command(workload, output, limit):
    capture(output, *CLOCK, *limit, workload, "spin:9999999")
    pdata("verify", output)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -SEGV $$", 139)])
def test_the_commands_status_is_passed_on(output, script, status):
    capture(output, *CLOCK, "sh", "-c", script, status=status, cwd=output.parent)
    pdata("verify", output)


def test_the_status_is_passed_on_though_sigchld_was_ignored(output):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    capture(output, *CLOCK, "sh", "-c", "exit 42", status=42, preexec_fn=ignore)


def test_the_command_inherits_nothing_of_the_capture(output):
    script = "ls /proc/$$/fd; grep -E 'SigIgn|SigBlk' /proc/self/status; ulimit -n"
    assert capture(output, *CLOCK, "sh", "-c", script).stdout == run("sh", "-c", script).stdout


def test_the_output_is_private_and_the_old_one_is_kept(output, tmp_path):
    output.write_text("earlier")
    capture(output, *CLOCK, "true", umask=0)
    assert output.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_at_the_output_is_not_followed(output, tmp_path, exists):
    other = tmp_path / "other"
    if exists:
        other.write_text("precious")
    output.symlink_to(other)
    (tmp_path / "perf.data.old").symlink_to(other)
    capture(output, *CLOCK, "true")
    assert not output.is_symlink()
    assert other.read_text() == "precious" if exists else not other.exists()


def test_a_link_to_a_device_is_refused_and_left(output):
    output.symlink_to("/dev/null")
    assert "is a link" in capture(output, *CLOCK, "true", status=1).stderr
    assert list(output.parent.iterdir()) == [output] and output.is_symlink()


def test_a_fifo_gets_a_stream(workload, output, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with output.open("w") as copy, background("cat", tmp_path / "fifo", stdout=copy) as reader:
        capture(tmp_path / "fifo", *CLOCK, workload, "spin:30")
        reader.wait()
    assert perf_functions(output)["spin"] > 5


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (("no-such-command",), 1, "cannot run no-such-command: No such file"),
        (("/etc/passwd",), 1, "It must be an executable file"),
        (("-e", "cyles", "true"), 2, "pdata list"),
        (("-p", "2147483647"), 1, "there is no process 2147483647"),
        (("-p", "1x"), 2, "expected the id of a process"),
        (("-F", "0", "true"), 2, "above 0"),
        (("-F", "9", "-c", "9", "true"), 2, "cannot be combined"),
        (("--call-graph", "dwarf,99999", "true"), 2, "stack size"),
        (("-k", "sundial", "true"), 2, "The clocks are"),
        (("-m", "lots", "true"), 2, "a buffer is"),
        (("-m", ",2G", "true"), 2, "limit of 1024 MiB"),
        (("--duration", "soon", "true"), 2, "expected a time"),
        (("-D", "-1", "true"), 2, "needs --control"),
        (("--control", "socket:x", "true"), 2, "takes fifo:PATH"),
        (("--control", "fifo:/etc/passwd", "true"), 2, "is not a FIFO"),
        (("--control", "fd:99", "true"), 2, "not open for reading"),
        (("-u", "no-such-user"), 2, "there is no user"),
        (("-u", "4000000000"), 1, "has no processes"),
        (("-u", "0", "-G", "box"), 2, "cannot be combined"),
        (("--per-thread", "-C", "0", "true"), 2, "--per-thread needs"),
        (("--filter", "pid == 1", "true"), 2, "neither a tracepoint nor a hardware tracer"),
        (("-o", "/no/such/folder/x", "true"), 1, "Choose another place with -o"),
        (("-o", "/dev/full", "true"), 1, "Free some space"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_old_file(output, arguments, status, message):
    output.write_text("earlier")
    result = capture(output, *CLOCK, *arguments, status=status)
    assert message in result.stderr and "wrote" not in result.stderr
    assert list(output.parent.iterdir()) == [output] and output.read_text() == "earlier"


def test_a_command_that_fails_to_exec_leaves_the_old_file(output, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    output.write_text("earlier")
    assert "cannot run" in capture(output, *CLOCK, script, status=1).stderr
    assert output.read_text() == "earlier"


def test_record_is_capture(workload, each_call, output):
    pdata("record", "-o", output, *each_call, workload, "call:7")
    assert perf_functions(output) == {"counted": 7}


def test_list():
    text = pdata("list", "sw").stdout
    lines = [line.split() for line in text.splitlines()]
    assert ["cpu-clock", "software"] in lines and {kind for _, kind in lines} == {"software"}
    assert pdata("capture", "--list", "software").stdout == text
    assert [[each["name"], each["kind"]] for each in pdata_json("list", "sw")["events"]] == lines
    assert "task-clock" in pdata("list", "*-clock").stdout
    pdata("list", "no-such-event", status=1)


def test_per_thread_follows_a_thread_from_cpu_to_cpu(workload, each_call, output):
    moves = [
        step for cpu in sorted(os.sched_getaffinity(0))[:2] for step in (f"cpu:{cpu}", "call:9")
    ]
    capture(output, *each_call, "--per-thread", workload, *moves, "fork", "call:100")
    assert perf_functions(output) == own_functions(output) == {"counted": 9 * len(moves) // 2}
    assert set(re.findall(r"idx: \d+ +cpu: (\S+)", perf("report", "-D", "-i", output).stdout)) == {
        "-1"
    }


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_per_thread_takes_each_thread_of_a_process(workload, output, tmp_path, flags):
    ready = tmp_path / "ready"
    with background(workload, "background", "spin:99999", f"touch:{ready}", "spin:99999") as target:
        until(ready.exists)
        events = ("-e", "cpu-clock:u,task-clock:u")
        capture(output, *events, *flags, "--per-thread", "-p", target.pid, workload, "spin:100")
    assert len(perf_counts(output, "tid,event")) == 4


def test_u_takes_a_users_processes_and_their_children(workload, each_call):
    if os.getuid():
        pytest.skip("only root can make a user that has no other processes")
    uid = 1000000 + os.getpid()
    with ordinary_user(workload, uid=uid) as (folder, as_user), contextlib.ExitStack() as stack:
        # The last has changed its user without an exec, so that only root may look into it.
        for steps in ("run ./captured", "run ./captured fork call:0", ""):
            ready = folder / f"ready{len(steps)}"
            words = f"user:{uid} {steps} touch:{ready} await:go fork call:{len(steps) + 1}"
            stack.enter_context(background(workload, *words.split(), cwd=folder))
            until(ready.exists)
        stack.enter_context(background(workload, "await:go", "call:500", cwd=folder))
        command = ("./captured", "call:600", "touch:go", "await:never")
        result = as_user("./pdata", "capture", *each_call, "-u", uid, *command)
        assert sorted(perf_counts(folder / "perf.data", "pid").values()) == [15, 27]
    assert "only root may sample 1 of the processes" in result.stderr
