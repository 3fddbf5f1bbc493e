"""trace and lock contention, on recordings whose every moment is known."""

import re

import pytest
from builder import CONTEXT_KERNEL
from support import need, pdata, pdata_json, pdata_json_lines, run
from waiting import LOCKS, SYSCALLS, Waits

READ, CLOSE, SIGRETURN, EXIT, FUTEX, OPENAT = 0, 3, 15, 60, 202, 257
SPIN, WRITE, MUTEX = 1, 4, 32
MS = 1000000
KERNEL = 0xFFFFFFFF81000000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "waits.data"


def summary(path, *more):
    threads = pdata_json("trace", "-s", path, *more)["threads"]
    return {
        (thread["tid"], call["name"]): (call["calls"], call["errors"], int(call["total"]))
        for thread in threads
        for call in thread["syscalls"]
    }


def calls(**more):
    recording = Waits(SYSCALLS, stacks=False, **more)
    recording.enter(1 * MS, 1, READ, 3, 0x7000, 64)
    recording.enter(2 * MS, 2, OPENAT, 2**32 - 100, 0x8000)
    recording.leave(3 * MS, 2, OPENAT, -2)
    recording.leave(6 * MS, 1, READ, 64, cpu=1)
    recording.enter(7 * MS, 2, OPENAT)
    recording.leave(9 * MS, 2, OPENAT, 4)
    return recording


@pytest.mark.parametrize("order", "<>")
def test_summary(path, order):
    calls(order=order).write(path)
    assert summary(path) == {(1, "read"): (1, 0, 5 * MS), (2, "openat"): (2, 1, 3 * MS)}


def test_lines(path):
    text = pdata("trace", calls().write(path)).stdout
    assert re.sub(" +", " ", text).splitlines()[:2] == [
        " 1.000 ( 1.000 ms): t2/2 openat(dirfd: -100, path: 0x8000, flags: 0, mode: 0) = -1 ENOENT",
        " 0.000 ( 5.000 ms): t1/1 read(fd: 3, buf: 0x7000, count: 64) = 64",
    ]
    assert pdata("trace", "-T", path).stdout.split()[0] == "2.000"
    assert pdata("trace", "-S", path).stdout.count("openat") == 3


@pytest.mark.parametrize(
    "options,results",
    [
        ("--failure", [-2]),
        ("--duration 1.5", [64, 4]),
        ("-e read,close", [64]),
        ("-e !open*", [64]),
        ("-t 2 --where result>0", [4]),
    ],
)
def test_choosing_calls(path, options, results):
    lines = pdata_json_lines("trace", calls().write(path), *options.split())
    assert [int(line["result"]) for line in lines] == results


def test_errno_summary(path):
    rows = pdata_json("trace", "--errno-summary", calls().write(path))["threads"][1]["syscalls"]
    assert [(row.get("errno"), row["calls"]) for row in rows] == [(None, 1), ("ENOENT", 1)]


def test_percentiles(path):
    recording = Waits(SYSCALLS, stacks=False)
    for n in range(1, 1001):
        recording.enter(n * MS, 1, READ)
        recording.leave(n * MS + n * 500, 1, READ)
    [row] = pdata_json("trace", "-s", recording.write(path))["threads"][0]["syscalls"]
    assert (row["min"], row["avg"], row["max"]) == ("500", "250250", "500000")
    assert [int(row["p50"]), int(row["p99"])] == pytest.approx([250000, 495000], rel=0.02)


def test_what_has_no_begin_or_no_end_has_no_duration(path):
    recording = Waits(SYSCALLS, stacks=False)
    recording.enter(100, 2, FUTEX)
    recording.leave(150, 1, FUTEX)
    recording.enter(200, 1, READ)
    recording.leave(300, 1, CLOSE)
    recording.enter(400, 1, SIGRETURN)
    recording.leave(410, 1, -1)
    recording.enter(500, 1, READ)
    recording.lose(800)
    recording.leave(900, 1, READ)
    recording.enter(1000, 1, EXIT)
    recording.fork(1, 2, time=2000)
    recording.leave(2100, 1, EXIT)
    lines = pdata_json_lines("trace", recording.write(path))
    assert [(line["syscall"], line["duration"]) for line in lines if "duration" in line] == [
        ("rt_sigreturn", "10")
    ]
    assert summary(path)[1, "read"] == (1, 0, 0) and (2, "futex") not in summary(path)
    causes = pdata_json("trace", "-s", path)["caveats"]["unaccounted"]
    assert causes == {"edges": "50", "unpaired": "100", "lost": "2400"}


def test_the_tracepoints_of_one_call(path):
    recording = Waits(("syscalls:sys_enter_close", "syscalls:sys_exit_close"), stacks=False)
    recording.put("syscalls:sys_enter_close", 100, 1, CLOSE, 999)
    recording.put("syscalls:sys_exit_close", 130, 1, CLOSE, -9)
    assert re.search(r"close\(fd: 999\) += -1 EBADF", pdata("trace", recording.write(path)).stdout)


@pytest.mark.parametrize(
    "arch,number,name,error",
    [
        ("x86_64", 257, "openat", "E58"),
        ("i686", 295, "openat", "E58"),
        ("aarch64", 56, "openat", "E58"),
        ("armv7l", 322, "openat", "E58"),
        ("s390x", 288, "openat", "E58"),
        ("ppc64le", 286, "openat", "EDEADLOCK"),
        ("riscv64", 259, "riscv_flush_icache", "E58"),
        ("x86_64", 9999, "syscall_9999", "E58"),
        ("mips", 0, "syscall_0", "E58"),
    ],
)
def test_names_follow_the_recording(path, arch, number, name, error):
    recording = Waits(SYSCALLS, stacks=False, arch=arch)
    recording.leave(100, 1, number, -58)
    [line] = pdata_json_lines("trace", recording.write(path))
    assert (line["syscall"], line["errno"]) == (name, error)


@pytest.mark.parametrize("compiler,arch", [("gcc", "x86_64"), ("aarch64-linux-gnu-gcc", "aarch64")])
def test_names_are_those_of_the_headers(path, compiler, arch):
    source = "#include <sys/syscall.h>\n#include <errno.h>\n"
    if not run(need(compiler), "-dumpmachine").stdout.startswith(arch):
        pytest.skip(f"{compiler} is not for {arch}")
    macros = run(compiler, "-E", "-dM", "-", input=source).stdout
    numbers = {int(n): name for name, n in re.findall(r"define __NR_(\w+) (\d+)$", macros, re.M)}
    numbers = {n: name for n, name in numbers.items() if "syscall" not in name}
    errors = {int(n): name for name, n in re.findall(r"define (E\w+) (\d+)$", macros, re.M)}
    recording = Waits(SYSCALLS, stacks=False, arch=arch)
    for n in sorted(numbers):
        recording.leave(n + 1, 1, n, -n if n in errors else 0)
    lines = pdata_json_lines("trace", recording.write(path))
    assert len(lines) > 250
    assert [(line["syscall"], line.get("errno")) for line in lines] == [
        (numbers[n], errors.get(n)) for n in sorted(numbers)
    ]


def test_a_32_bit_process_has_its_own_numbers(path):
    recording = Waits(SYSCALLS, stacks=False)
    recording.mmap(2, 0xF7F00000, 0x2000, "[vdso]")
    recording.fork(3, 2, time=50)
    for tid in 1, 2, 3:
        recording.leave(100 + tid, tid, 3)
    recording.comm(3, "wide", time=200, is_exec=True)
    recording.leave(300, 3, 3)
    lines = pdata_json_lines("trace", recording.write(path))
    assert [line["syscall"] for line in lines] == ["close", "read", "read", "close"]


@pytest.fixture
def locks(path):
    functions = "_text __mutex_lock mutex_lock pipe_write vfs_write _raw_spin_lock end".split()
    lines = (f"{KERNEL + 0x100 * n:x} T {name}\n" for n, name in enumerate(functions))
    path.with_name("kallsyms").write_text("".join(lines))
    recording = Waits(LOCKS)
    recording.mmap(-1, KERNEL, 0x1000, "[kernel.kallsyms]_text", offset=KERNEL)

    def begin(time, tid, lock, flags, *callers):
        chain = [KERNEL + 0x100 * functions.index(name) + 8 for name in callers]
        recording.put(LOCKS[0], time, tid, lock, flags, stack=chain, chain=[CONTEXT_KERNEL, *chain])

    mutex_stack = "__mutex_lock", "mutex_lock", "pipe_write", "vfs_write"
    begin(100, 1, 0xA0, MUTEX | SPIN, *mutex_stack)
    begin(110, 1, 0xB0, SPIN, "_raw_spin_lock", *mutex_stack)
    recording.put(LOCKS[1], 115, 1, 0xB0, 0)
    begin(120, 1, 0xA0, MUTEX, *mutex_stack)
    recording.put(LOCKS[1], 130, 2, 0xA0, 0)
    begin(200, 2, 0xA0, MUTEX, *mutex_stack)
    recording.put(LOCKS[1], 400, 1, 0xA0, 0)
    recording.put(LOCKS[1], 900, 2, 0xA0, 0)
    begin(950, 2, 0xC0, WRITE, *mutex_stack)
    recording.lose(2000)
    recording.put(LOCKS[1], 3000, 2, 0xC0, 0)
    return recording.write(path), "--kallsyms", path.with_name("kallsyms")


@pytest.mark.parametrize(
    "options,keys,rows",
    [
        (
            "",
            "type taker caller",
            [
                ("mutex", "pipe_write+0x8", "vfs_write+0x8", 2, "1000", "700"),
                ("spinlock", "pipe_write+0x8", "pipe_write+0x8", 1, "5", "5"),
            ],
        ),
        ("-t", "comm tid", [("t2", 2, 1, "700", "700"), ("t1", 1, 2, "305", "300")]),
        ("-t -k contended -E 1", "tid", [(1, 2, "305", "300")]),
        ("-l", "lock", [("0xa0", 2, "1000", "700"), ("0xb0", 1, "5", "5")]),
        ("-g -E 1", "stack", [("vfs_write;pipe_write;mutex_lock;__mutex_lock", 2, "1000", "700")]),
    ],
)
def test_lock_contention(locks, options, keys, rows):
    result = pdata_json("lock", "contention", *locks, *options.split())
    names = [*keys.split(), "contended", "total_wait", "max_wait"]
    assert [tuple(row[name] for name in names) for row in result["rows"]] == rows
    assert result["caveats"]["unaccounted"]["lost"] == "2050"


def test_percentiles_of_either_sign_whoever_counts_them(path):
    results = [(n * 7919 % 3001 - 1000) * 12345 for n in range(3001)]
    recording = Waits(SYSCALLS, stacks=False)
    for time, result in enumerate(results, 1):
        recording.leave(time, 1 + time % 2, READ, result)
    ranks = {"p0": 0, "p10": 300, "p50": 1500, "p99": 2970, "p100": 3000}
    words = (
        "-i",
        recording.write(path),
        "--sort",
        "event",
        "-F",
        ",".join(f"{p}(ret)" for p in ranks),
    )
    [one], [four] = (
        pdata_json("report", *words, "--threads", n)["events"][1]["rows"] for n in "14"
    )
    assert one == four
    assert [int(one[f"{p}(ret)"]) for p in ranks] == pytest.approx(
        [sorted(results)[rank] for rank in ranks.values()], rel=1 / 64
    )
