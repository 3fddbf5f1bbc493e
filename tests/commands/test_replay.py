"""Time order, threads, maps and stacks, on recordings that are built to have one right answer."""

import os
import random
import struct

import pytest

from tests.builder import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, RAW, READ, Recording
from tests.support import PDATA, need, pdata, pdata_json, pdata_json_lines, run

KERNEL_TEXT = 0xFFFFFFFF81000000
FINISHED_ROUND = 68


@pytest.fixture
def replay(tmp_path):
    """Gives a recording's samples, as `script --json` has them."""

    def samples(recording, *options):
        path = recording.write(tmp_path / "perf.data")
        return pdata_json_lines("script", "--file-only", "-i", path, *options)

    return samples


def column(samples, name):
    return [sample[name] for sample in samples]


def times_of(*arguments, **options):
    lines = pdata("script", "--ns", "-F", "time", *arguments, **options).stdout.split()
    return [int(line.strip(":").replace(".", "")) for line in lines]


def timed_recording(times, round_every=0):
    recording = Recording()
    for n, time in enumerate(times):
        recording.sample(0x1000, time=time)
        if round_every and n % round_every == 0:
            recording.record(FINISHED_ROUND)
    return recording


COUNT = 60000
ORDERS = {
    "shuffled": lambda: random.Random(1).sample(range(1, COUNT + 1), COUNT),
    "backwards": lambda: range(COUNT, 0, -1),
    "cpu after cpu": lambda: [time for cpu in range(4) for time in range(cpu + 1, COUNT + 1, 4)],
    "one straggler": lambda: [*range(2, COUNT + 1), 1],
}


@pytest.mark.parametrize("round_every", [0, 100], ids=["no rounds", "false rounds"])
@pytest.mark.parametrize("order", ORDERS)
def test_samples_come_in_time_order(tmp_path, order, round_every):
    path = timed_recording(ORDERS[order](), round_every).write(tmp_path / "perf.data")
    assert times_of("-i", path) == list(range(1, COUNT + 1))


def test_every_form_of_input_and_any_number_of_threads_give_the_same(tmp_path):
    recording = Recording(sample_type=CALLCHAIN)
    choose = random.Random(2)
    for pid in range(1, 9):
        recording.comm(pid, f"task{pid}")
        recording.mmap(pid, 0x1000, 0x1000, f"/lib{pid % 3}")
    for _ in range(COUNT):
        chain = [CONTEXT_USER, *(choose.randrange(0x1000, 0x2100, 0x100) for _ in range(3))]
        recording.sample(chain[1], choose.randrange(1, 9), choose.randrange(1, 9999), chain=chain)
    plain, packed = recording.write(tmp_path / "plain"), tmp_path / "packed"
    pdata("convert", "-z", "-i", plain, "-o", packed)

    for command in ["script"], ["report", "-g", "graph,0,address"]:
        expected = pdata(*command, "-i", plain, "--threads", 1, text=False)
        for options in [plain, "--threads", 2], [plain, "--threads", 7], [packed], ["-"]:
            result = pdata(*command, "-i", *options, input=recording.pipe(), text=False)
            assert (result.stdout, result.stderr) == (expected.stdout, expected.stderr)


@pytest.mark.uninstrumented
@pytest.mark.parametrize("scratch", [".", "missing"])
def test_compressed_records_that_outgrow_memory(tmp_path, scratch):
    recording, choose = Recording(sample_type=RAW), random.Random(4)
    for time in choose.sample(range(1, 3001), 3000):
        recording.sample(0x1000, time=time, raw=choose.randbytes(12000) + bytes(8000))
    pdata(
        "convert", "-z1", "-i", "-", "-o", tmp_path / "packed", input=recording.pipe(), text=False
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path / scratch)}
    assert times_of(tmp_path / "packed", env=environment) == list(range(1, 3001))


def test_samples_of_one_time_keep_the_order_of_the_file(replay):
    recording = Recording()
    for period in range(1, 30001):
        recording.sample(0x1000, time=5, period=period)
    assert column(replay(recording), "period") == list(range(1, 30001))


@pytest.mark.uninstrumented
def test_memory_does_not_grow_without_round_markers(tmp_path):
    def peak(count):
        recording = timed_recording([1])
        head, tail = recording.records[0][:32], recording.records[0][40:]
        times = (struct.pack("<Q", 1000 + n - n % 7 * 100) for n in range(count))
        recording.records = [head + (tail + head).join(times) + tail]
        path = recording.write(tmp_path / "perf.data")
        command = need("time"), "-f", "%M", PDATA, "script", "-F", "tid", "--threads", 2, path
        result = run(*command)
        assert result.stdout.count("\n") == count
        return int(result.stderr.split()[-1])

    assert peak(2_000_000) < peak(200_000) + 32 * 1024  # KiB; the records alone are 107 MiB.


def test_side_records_take_effect_at_their_times_wherever_they_lie(replay):
    recording = Recording()
    for time in 5, 15, 25:
        recording.sample(0x1000, time=time)
    recording.comm(1, "second", time=20)
    recording.mmap(1, 0x1000, 0x1000, "/new", time=20)
    recording.comm(1, "first", time=10)
    recording.mmap(1, 0x1000, 0x1000, "/old", time=10)
    samples = replay(recording)
    assert column(samples, "comm") == [":1", "first", "second"]
    assert column(samples, "path") == [None, "/old", "/new"]


def test_side_records_without_times_take_effect_where_they_lie(replay):
    recording = Recording()
    name, attr, sample_type = recording.events[0]
    recording.events[0] = name, attr[:40] + bytes(8) + attr[48:], sample_type
    for time, name in (9, b"first\0\0\0"), (3, b"second\0\0"):
        recording.record(3, struct.pack("<ii", 1, 1) + name)
        recording.sample(0x1000, time=time)
    assert column(replay(recording), "comm") == ["second", "first"]


def test_fork_exec_exit_and_pid_reuse(replay):
    recording = Recording()
    recording.comm(1, "shell")
    recording.mmap(1, 0x1000, 0x1000, "/shell")
    recording.fork(2, 1, time=10)
    recording.mmap(1, 0x3000, 0x1000, "/later", time=11)
    recording.sample(0x1000, pid=2, time=12)
    recording.sample(0x3000, pid=2, time=13)
    recording.comm(2, "tool", time=20, is_exec=True)
    recording.mmap(2, 0x5000, 0x1000, "/tool", time=21)
    recording.sample(0x1000, pid=2, time=22)
    recording.fork(2, 2, tid=3, time=23)
    recording.sample(0x5000, pid=2, tid=3, time=24)
    recording.exit(2, time=30)
    recording.sample(0x5000, pid=2, time=31)
    recording.fork(2, 1, time=40)
    recording.sample(0x5000, pid=2, time=41)
    recording.sample(0x3000, pid=2, time=42)
    assert [(sample["comm"], sample["path"]) for sample in replay(recording)] == [
        ("shell", "/shell"),
        ("shell", None),
        ("tool", None),
        ("tool", "/tool"),
        ("tool", "/tool"),
        ("shell", None),
        ("shell", "/later"),
    ]


def test_the_callers_of_execve_are_in_the_old_program(replay):
    recording = Recording(sample_type=CALLCHAIN)
    recording.mmap(1, 0x1000, 0x1000, "/old")
    recording.comm(1, "new", time=10, is_exec=True)
    recording.mmap(1, 0x5000, 0x1000, "/new", time=11)
    for time, user in (12, [0x1010, 0x1020]), (13, [0x5010, 0x1020]):
        chain = [CONTEXT_KERNEL, KERNEL_TEXT, CONTEXT_USER, *user]
        recording.sample(KERNEL_TEXT, time=time, chain=chain)
    stacks = [column(sample["callchain"][1:], "path") for sample in replay(recording)]
    assert stacks == [["/old", "/old"], ["/new", None]]


def test_maps_that_overlap_at_random_against_a_table_of_pages(tmp_path):
    choose = random.Random(3)
    recording = Recording(sample_type=CALLCHAIN)
    pages, expected = {1: {}}, []
    for time in range(1, 3000):
        pid = choose.choice([1, choose.choice(list(pages))])
        if time % 200 == 0:
            recording.fork(time, pid, time=time * 2)
            pages[time] = dict(pages[pid])
        else:
            first, count, offset = (choose.randrange(1, n) for n in (900, 12, 99))
            recording.mmap(pid, first << 12, count << 12, f"/{time}", offset << 12, time * 2)
            for n in range(count):
                pages[pid][first + n] = f"{offset + n << 12 | 8:x}", f"(/{time})"
        probes = [choose.randrange(920) for _ in range(8)]
        chain = [CONTEXT_USER, *(page << 12 | 8 for page in probes)]
        recording.sample(chain[1], pid, time * 2 + 1, chain=chain)
        for page in probes:
            expected += pages[pid].get(page, (f"{page << 12 | 8:x}", "([unknown])"))
    path = recording.write(tmp_path / "perf.data")
    assert pdata("script", "-F", "ip,dso", "--file-only", path).stdout.split() == expected


@pytest.mark.parametrize(
    "start, size, name",
    [
        (KERNEL_TEXT, 0x1000000, "[kernel.kallsyms]_text"),
        (KERNEL_TEXT, 2**64 - 1, "[kernel.kallsyms]_stext"),
        (0, 0, "[kernel.kallsyms]"),
        (0, 2**64 - 1, "[kernel.kallsyms]_stext"),
    ],
)
def test_the_kernel_map_hides_neither_modules_nor_processes(replay, start, size, name):
    recording = Recording()
    recording.mmap(-1, 0xFFFFFFFFC0000000, 0x1000, "/lib/modules/disk.ko")
    recording.mmap(-1, start, size, name, offset=KERNEL_TEXT)
    recording.mmap(-1, 2**64 - 1, 0x1000, name)  # hiperf writes one of these too.
    for ip in KERNEL_TEXT + 8, 0xFFFFFFFFC0000008, 0x1000:
        recording.sample(ip)
    assert column(replay(recording), "path") == ["[kernel.kallsyms]", "/lib/modules/disk.ko", None]


def test_an_address_names_the_code_that_was_there_at_the_time(replay):
    recording, address = Recording(), 0xFFFFFFFFC0001000
    recording.ksymbol(address, 64, "bpf_prog_0000000000000001_a", time=10)
    recording.ksymbol(address, 64, "bpf_prog_0000000000000001_a", time=20, unregister=True)
    recording.ksymbol(address, 64, "bpf_prog_0000000000000002_b", time=30)
    for time in 5, 15, 35:
        recording.sample(address + 4, time=time)
    names = [name and name[-1] for name in column(replay(recording), "symbol")]
    assert names == [None, "a", "b"]


def test_equal_chains_name_the_callers_of_their_own_time_and_process(replay, tmp_path):
    recording, code = Recording(sample_type=CALLCHAIN), 0xFFFFFFFFC0001000
    for pid, path, time in (1, "/first", 0), (2, "/other", 0), (1, "/second", 20):
        recording.mmap(pid, 0x1000, 0x1000, path, time=time)
    recording.ksymbol(code, 64, "bpf_prog_0000000000000001_a", time=1)
    recording.ksymbol(code, 64, "bpf_prog_0000000000000001_a", time=30, unregister=True)
    recording.ksymbol(code, 64, "bpf_prog_0000000000000002_b", time=31)
    expected = []
    for time, pid, path, program in [
        (10, 1, "/first", "a"),
        (15, 2, "/other", "a"),
        (25, 1, "/second", "a"),
        (35, 1, "/second", "b"),
    ]:
        for ip in range(KERNEL_TEXT, KERNEL_TEXT + 4):
            recording.sample(ip, pid, time, chain=[CONTEXT_KERNEL, ip, code + 9])
            recording.sample(0x9000, pid, time, chain=[CONTEXT_USER, 0x9000, 0x1010])
            expected += [(ip, program), (0x9000, path)]
    stacks = column(replay(recording), "callchain")
    found = [(int(leaf["ip"], 16), by["symbol"] and by["symbol"][-1]) for leaf, by in stacks]
    found[1::2] = [(int(leaf["ip"], 16), by["path"]) for leaf, by in stacks[1::2]]
    assert found == expected
    text = pdata("script", "--file-only", "-i", tmp_path / "perf.data", "-F", "ip,sym,dso").stdout
    callers = [stack.splitlines()[-1] for stack in text.strip().split("\n\n")]
    assert len(callers) == len(expected)
    for line, (_, name) in zip(callers, expected):
        assert f"({name})" in line or f"_{name} " in line
    folded = pdata("export", "--file-only", "--format", "folded", tmp_path / "perf.data").stdout
    for name, count in ("first", 4), ("other", 4), ("second", 8), ("01_a", 12), ("02_b", 4):
        lines = [line for line in folded.splitlines() if name in line]
        assert sum(int(line.split()[-1]) for line in lines) == count


@pytest.mark.parametrize("order", "<>")
def test_a_group_read_is_a_sample_of_each_member_that_counted(replay, order):
    recording = Recording(order, events=("cycles", "misses"), sample_type=READ, read_format=4 | 8)
    for time, cycles, misses in (3, 350, 9), (1, 100, 7), (2, 200, 7):
        recording.sample(0x1000, time=time, read=recording.pack("5Q", 2, cycles, 1, misses, 2))
    counts = [(sample["event"], sample["period"]) for sample in replay(recording)]
    assert counts == [
        ("cycles", 100),
        ("misses", 7),
        ("cycles", 100),
        ("cycles", 150),
        ("misses", 2),
    ]
    assert column(replay(recording, "--time", "0.000000003,", "--event", "misses"), "period") == [2]


def addresses(sample):
    return [int(frame["ip"], 16) for frame in sample["callchain"]]


def test_a_deferred_user_chain_joins_its_samples(replay):
    recording = Recording(sample_type=CALLCHAIN)
    for time, cookie in (1, 77), (2, 77), (4, 78):
        chain = [CONTEXT_KERNEL, KERNEL_TEXT + time, 2**64 - 640, cookie]
        recording.sample(chain[1], time=time, chain=chain)
    recording.side(22, recording.pack("4Q", 77, 2, 0x1010, 0x1020), pid=1, time=3)
    samples = replay(recording)
    assert [addresses(sample)[1:] for sample in samples] == [[0x1010, 0x1020]] * 2 + [[]]
    assert ["truncated" in sample for sample in samples] == [False, False, True]


def test_an_lbr_call_stack_replaces_the_user_chain(replay):
    call_stack = bytes(24) + struct.pack("<Q", 1 << 11)
    recording = Recording(sample_type=CALLCHAIN | 1 << 11, tail=call_stack)
    branches = recording.pack("7Q", 2, 0x2010, 0x3000, 0, 0x1010, 0x2000, 0)
    chain = [CONTEXT_KERNEL, KERNEL_TEXT, CONTEXT_USER, 0x3008, 0xBAD]
    recording.sample(KERNEL_TEXT, chain=chain, rest=branches)
    assert addresses(replay(recording)[0]) == [KERNEL_TEXT, 0x3000, 0x2010, 0x1010]


def test_a_damaged_record_costs_only_itself(tmp_path):
    recording = Recording(sample_type=CALLCHAIN)
    recording.sample(0x1000, time=1)
    recording.sample(0x1000, time=2)
    recording.records[-1] = recording.records[-1][:-8] + struct.pack("<Q", 2**61)
    recording.record(10, bytes(8))
    recording.sample(0x1000, time=3)
    path = recording.write(tmp_path / "perf.data")
    assert times_of(path, status=3) == [1, 3]
    assert pdata_json("report", path, status=3)["events"][0]["samples"] == 2


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """The sample at second n + 1 has period n."""
    recording = Recording(events=("cycles:u", "cpu_atom/cycles/", "pmu/a=1,b=2/"))
    recording.comm(1, "even")
    recording.comm(2, "odd", tid=3)
    for n in range(11):
        pid, tid = (2, 3) if n % 2 else (1, 1)
        recording.sample(0x1000, pid, (n + 1) * 10**9, tid, cpu=n % 4, period=n, event=n % 3)
    return recording.write(tmp_path_factory.mktemp("varied") / "perf.data")


@pytest.mark.parametrize(
    "options, periods",
    [
        (["--time", "2,4.5"], [1, 2, 3]),
        (["--time", ",1 10.000000001,"], [0, 10]),
        (["--time", "20%/2"], [2, 3]),
        (["--time", "0%-10%,90%-100%"], [0, 9, 10]),
        (["--pid", "2,7"], [1, 3, 5, 7, 9]),
        (["--tid", "2"], []),
        (["--comm", "even", "--cpu", "1-2"], [2, 6, 10]),
        (["--event", "cycles"], [0, 1, 3, 4, 6, 7, 9, 10]),
        (["--event", "pmu/a=1,b=2/,cycles:u"], [0, 2, 3, 5, 6, 8, 9]),
    ],
)
def test_selection(varied, options, periods):
    assert column(pdata_json_lines("script", varied, *options), "period") == periods
    events = pdata_json("report", varied, *options)["events"]
    assert sum(column(events, "period")) == sum(periods)


@pytest.mark.parametrize(
    "flag, value",
    [
        *(("--time", value) for value in ("x", "5,4", "1.0000000001,", "60%/2", "9%-3%", "1,2,3")),
        *(("--cpu", value) for value in ("", "3-1", "1;2", "99999999999999999999")),
        ("--event", "cyc"),
    ],
)
def test_a_bad_selection_is_wrong_usage(varied, flag, value):
    assert value in pdata("script", varied, flag, value, status=2).stderr
