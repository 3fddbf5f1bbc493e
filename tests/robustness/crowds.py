"""Sound recordings with very many of one thing, where a careless reader takes quadratic time or
memory. Each function adds `count` of its thing to a recording that samples call chains.
"""

from builder import CALLCHAIN, CONTEXT_USER, Recording

PAGE = 0x1000
KERNEL_CODE = 0xFFFFFFFFC0000000


def events(recording, count):
    for n in range(1, count):
        recording.event(f"e{n}", CALLCHAIN, config=n)
        recording.sample(PAGE, time=n, event=n)


def threads(recording, count):
    for n in range(2, count):
        recording.fork(1, 1, tid=n, time=n)
        recording.comm(1, f"t{n}", tid=n, time=n)
        recording.sample(PAGE, tid=n, time=n, cpu=n)


def names_of_one_thread(recording, count):
    for n in range(count):
        recording.comm(1, f"t{n}", time=n)
        recording.sample(PAGE, time=n)


def execs(recording, count):
    for n in range(count):
        recording.comm(1, "again", time=n, is_exec=True)
        recording.mmap(1, PAGE, PAGE, "/absent", time=n)
        recording.sample(PAGE, time=n)


def files(recording, count):
    for n in range(count, 0, -1):
        recording.mmap(1, n * PAGE, PAGE, f"/absent/{n}", build_id=n.to_bytes(20, "little"))
        recording.sample(n * PAGE, time=n)


def build_ids(recording, count):
    for n in range(1, count):
        recording.build_id(f"/absent/{n}", n.to_bytes(20, "little"))
        recording.mmap(1, n * PAGE, PAGE, f"/absent/{n}")
        recording.sample(n * PAGE, time=n)


def replaced_files(recording, count):
    recording.build_id("/absent", bytes(range(20)))
    for n in range(1, count):
        recording.mmap(1, n * PAGE, PAGE, "/absent", inode=n)
        recording.sample(n * PAGE, time=n)


def nested_maps(recording, count):
    for n in range(count):
        recording.mmap(1, n * PAGE, 2 * (count - n) * PAGE, f"/absent/{n % 2}", time=n)
        recording.sample(n * PAGE // 2, time=n)


def remapped_places(recording, count):
    for n in range(count):
        recording.mmap(1, PAGE, PAGE, "/absent", offset=n * PAGE, time=n)
        recording.sample(PAGE, time=n)


def children_of_a_large_process(recording, count):
    for n in range(1, count):
        recording.mmap(1, n * PAGE, PAGE, "/absent", offset=2 * n * PAGE)
    for n in range(2, count):
        recording.fork(n, 1, time=n)
        recording.mmap(n, n * PAGE, PAGE, "//anon", time=n)
        recording.sample(PAGE, pid=n, time=n)


def generations(recording, count):
    for n in range(2, count):
        recording.fork(n, n - 1, time=n)
        recording.mmap(n, n * PAGE, PAGE, "/absent", time=n)
        recording.sample(2 * PAGE, pid=n, time=n)


def modules(recording, count):
    for n in range(count):
        recording.mmap(-1, KERNEL_CODE + n * PAGE, PAGE, f"/absent/m{n}.ko")
        recording.sample(KERNEL_CODE + n * PAGE, time=n)


def programs_at_one_address(recording, count):
    for n in range(count):
        recording.ksymbol(KERNEL_CODE, 64, f"bpf_prog_{n:016x}_f", time=3 * n)
        recording.sample(KERNEL_CODE, time=3 * n + 1)
        recording.ksymbol(KERNEL_CODE, 64, f"bpf_prog_{n:016x}_f", time=3 * n + 2, unregister=True)


def overlapping_programs(recording, count):
    for n in range(count):
        recording.ksymbol(KERNEL_CODE + n, 2 * (count - n), f"bpf_prog_{n:016x}_f", time=n)
        recording.sample(KERNEL_CODE + n // 2, time=n)


def pokes(recording, count):
    recording.ksymbol(KERNEL_CODE, PAGE, "bpf_trampoline_1")
    for n in range(1, count):
        poke = recording.pack("QHHHH", KERNEL_CODE + n % 99, 2, 2, n - 1 & 0xFFFF, n & 0xFFFF)
        recording.side(20, poke, time=n)
        recording.sample(KERNEL_CODE + n % 99, time=n)


def deep_stacks(recording, count):
    depth = 8000
    for n in range(depth):
        recording.ksymbol(KERNEL_CODE + 16 * n, 16, f"f{n}")
    for n in range(count // 1000):
        chain = [KERNEL_CODE + 16 * ((n + i) % depth) + 1 for i in range(depth)]
        recording.sample(chain[0], time=n + 1, chain=chain)


def stacks_of_unknown_frames(recording, count):
    for n in range(count // 100):
        chain = [CONTEXT_USER, *range(PAGE * (n + 1), PAGE * (n + 1) + 1000)]
        recording.sample(chain[1], time=n, chain=chain)


def samples_backwards(recording, count):
    for n in range(count, 0, -1):
        recording.sample(PAGE, time=n)
        recording.record(68)


CROWDS = [
    events,
    threads,
    names_of_one_thread,
    execs,
    files,
    build_ids,
    replaced_files,
    nested_maps,
    remapped_places,
    children_of_a_large_process,
    generations,
    modules,
    programs_at_one_address,
    overlapping_programs,
    pokes,
    deep_stacks,
    stacks_of_unknown_frames,
    samples_backwards,
]


def crowded(crowd, count):
    recording = Recording(sample_type=CALLCHAIN)
    crowd(recording, count)
    return recording
