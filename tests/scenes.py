"""Recordings with known contents, for the tests of export, the page, diff and robustness."""

import re
from collections import Counter

from builder import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, RAW, Recording, tracing_data
from support import compile_program, need, pdata_json, perf, run

KERNEL_CODE = 0xFFFFFFFFC0000000
BPF_NAME = "bpf_prog_0123456789abcdef_count"
HOSTILE = b"</script><img src=x onerror=alert(1)>\"'&;]]>\n\x1b[31m\xff\xef\xbf\xbf end 12"
SECOND = 10**9
TRACEPOINT = b"""name: tick
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:short state;\toffset:2;\tsize:2;\tsigned:1;

print fmt: "state=%s %d", __print_symbolic(REC->state, {1, "running"}), REC->state * 2
"""


class Program:
    """tests/programs/shares.c, linked at a fixed address so that samples can be made up."""

    def __init__(self, path, *flags):
        self.path = compile_program("shares.c", path, "-no-pie", "-Wl,--build-id", *flags)
        notes = run(need("readelf"), "-n", path).stdout
        self.build_id = re.search(r"Build ID: (\w+)", notes)[1]
        listing = run(need("objdump"), "-d", "--no-show-raw-insn", path).stdout
        self.code = {
            name: [(int(at, 16), text) for at, text in re.findall(r"(\w+):\t(.*)", body)]
            for name, body in re.findall(r"<(\w+)>:\n(.*?)\n\n", listing + "\n", re.S)
        }
        headers = run(need("readelf"), "-lW", path).stdout
        self.base = int(re.search(r"LOAD +0x0+ (\w+)", headers)[1], 16)

    def hot(self, function):
        """The address of the multiplication in the function's loop."""
        return next(at for at, text in self.code[function] if re.match("i?mul +[^$]|madd", text))

    def chain(self, function):
        main = self.code["main"]
        call = next(i for i, (_, text) in enumerate(main) if f"<{function}>" in text)
        return [CONTEXT_USER, self.hot(function), main[call + 1][0]]

    def map_into(self, recording, pid, comm):
        recording.comm(pid, comm)
        recording.mmap(pid, self.base, 0x4000, self.path, build_id=bytes.fromhex(self.build_id))


def two_events(program, path):
    """Ten seconds of two threads, with the totals of TWO_EVENTS.

    parse runs in the first half and encode in the second; BPF code runs under flush throughout.
    """
    recording = Recording(arch=run("uname", "-m").stdout.strip(), events=())
    recording.event("cpu-clock", CALLCHAIN)
    recording.event("page-faults", CALLCHAIN, config=2)
    program.map_into(recording, 10, "server")
    recording.fork(10, 10, tid=11)
    recording.comm(10, "helper", tid=11)
    recording.ksymbol(KERNEL_CODE, 64, BPF_NAME)

    def add(function, time, bpf=False, **fields):
        chain = [CONTEXT_KERNEL, KERNEL_CODE + 8] * bpf + program.chain(function)
        recording.sample(chain[1], 10, SECOND + time, chain=chain, **{"period": 10**6, **fields})

    for i in range(100):
        time = i * SECOND // 10
        add("parse" if i < 50 else "encode", time, cpu=i % 2)
        if i % 4 == 0:
            add("flush", time + 1, bpf=True, tid=11)
        if i % 10 == 0:
            add("parse", time + 2, event=1, period=1)
    add("flush", 10 * SECOND, event=1, period=1000)
    return recording.write(path)


# (samples, period) by event and function.
TWO_EVENTS = {
    "cpu-clock": {
        "parse": (50, 50 * 10**6),
        "encode": (50, 50 * 10**6),
        BPF_NAME: (25, 25 * 10**6),
    },
    "page-faults": {"parse": (10, 10), "flush": (1, 1000)},
}


def hostile(path):
    """Three samples, with HOSTILE as host, event, thread, path and symbol."""
    recording = Recording(events=[HOSTILE], sample_type=CALLCHAIN)
    recording.features[3] = recording.string(HOSTILE)
    recording.comm(1, HOSTILE)
    recording.mmap(1, 0x1000, 0x1000, '/absent/<b>";\n&')
    recording.ksymbol(KERNEL_CODE, 64, HOSTILE)
    for time in 1, 2, 3:
        chain = [CONTEXT_KERNEL, KERNEL_CODE, CONTEXT_USER, 0x1100]
        recording.sample(KERNEL_CODE, time=time, period=5, chain=chain)
    return recording.write(path)


def tracepoint():
    """One sample of TRACEPOINT."""
    recording = Recording(events=["test:tick"], sample_type=RAW, kind=2, config=7)
    recording.features[1] = tracing_data(TRACEPOINT, printk=b'0x1000 : "text"\n')
    recording.sample(0x1000, raw=recording.pack("Hh", 7, 1))
    return recording


def record(program, path, rounds=10000, factor=1):
    """A real recording, made by perf."""
    options = "-q -N -e cpu-clock:u -F 2000 -g --no-bpf-event -o".split()
    perf("record", *options, path, "--", program.path, rounds, factor)
    return path


def reported(*paths):
    """What report says, in the form of TWO_EVENTS. Unknown symbols are left as None."""
    result = {}
    for event in pdata_json("report", "--no-children", "-g", "none", *paths)["events"]:
        samples, period = Counter(), Counter()
        for row in event["rows"]:
            samples[row["symbol"]] += row["samples"]
            period[row["symbol"]] += row["period"]
        result[event["name"]] = {name: (samples[name], period[name]) for name in samples}
    return result
