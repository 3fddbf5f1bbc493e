"""Builds recordings of switches, wakeups, system calls and lock waits, event by event."""

import struct

from builder import CALLCHAIN, CONTEXT_USER, RAW, Recording

RUNNING, SLEEPING, UNINTERRUPTIBLE, DEAD, PREEMPTED = 0, 1, 2, 0x10, 0x100
IN_INTERRUPT = 0x08
STATES = '{ 0x01, "S" }, { 0x02, "D" }, { 0x04, "T" }, { 0x08, "t" }, { 0x10, "X" }, { 0x20, "Z" }'

COMMON = "unsigned short common_type:H,unsigned char common_flags:B,"
COMMON += "unsigned char common_preempt_count:B,int common_pid:i,"
WAKEUP = "char comm[16]:16s,pid_t pid:i,int prio:i,int target_cpu:i"
FIELDS = {
    "sched:sched_switch": "char prev_comm[16]:16s,pid_t prev_pid:i,int prev_prio:i,"
    "long prev_state:q,char next_comm[16]:16s,pid_t next_pid:i,int next_prio:i",
    "sched:sched_waking": WAKEUP,
    "sched:sched_wakeup_new": WAKEUP,
    "sched:sched_stat_runtime": "char comm[16]:16s,pid_t pid:i,int pad:i,u64 runtime:Q",
    "raw_syscalls:sys_enter": "long id:q,unsigned long args[6]:6Q",
    "raw_syscalls:sys_exit": "long id:q,long ret:q",
    "syscalls:sys_enter_close": "int __syscall_nr:i,unsigned long fd:Q",
    "syscalls:sys_exit_close": "int __syscall_nr:i,long ret:q",
    "lock:contention_begin": "void * lock_addr:Q,unsigned int flags:I",
    "lock:contention_end": "void * lock_addr:Q,int ret:i",
}
SCHEDULER = ("sched:sched_switch", "sched:sched_waking")
SYSCALLS = ("raw_syscalls:sys_enter", "raw_syscalls:sys_exit")
LOCKS = ("lock:contention_begin", "lock:contention_end")
SOFTWARE = {"cpu-clock": 0, "context-switches": 3, "offcpu-time": 10}
HEADER_PAGE = b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
INHERIT, CONTEXT_SWITCH = 1, 26


def layout_of(name):
    return [field.rsplit(":", 1) for field in (COMMON + FIELDS[name]).split(",")]


def format_file(name, number, states):
    text, offset = f"name: {name.split(':')[1]}\nID: {number}\nformat:\n", 0
    for declaration, code in layout_of(name):
        size = struct.calcsize("<" + code)
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
        text += f"\tsigned:{int(code.islower())};\n" + "\n" * (offset == 4)
        offset += size
    shown = '""'
    if name == "sched:sched_switch":
        shown = f'"%s", __print_flags(REC->prev_state, "|", {states})'
    return f"{text}\nprint fmt: {shown}\n".encode()


class Waits(Recording):
    """Thread n is called tn and is its own process. A stack is a list of user addresses."""

    def __init__(self, events, threads=(1, 2), stacks=True, records=False, states=STATES, **more):
        super().__init__(events=(), **more)
        self.indexes = {name: index for index, name in enumerate(events)}
        self.payloads = {}
        for index, name in enumerate(events):
            chain = CALLCHAIN if stacks else 0
            if name in SOFTWARE:
                self.event(name, chain, config=SOFTWARE[name])
                continue
            self.event(name, RAW | chain, kind=2, config=index + 1)
            codes = "".join(code for _, code in layout_of(name))
            self.payloads[name] = struct.Struct(self.order + codes)
        self.describe(states)
        self.set_flag(INHERIT)
        if records:
            self.set_flag(CONTEXT_SWITCH)
        for tid in threads:
            self.comm(tid, f"t{tid}")

    def set_flag(self, bit, event=0):
        name, attr, sample_type = self.events[event]
        flags = struct.unpack_from(self.order + "Q", attr, 40)[0]
        flags |= 1 << (bit if self.order == "<" else 63 - bit)
        self.events[event] = name, attr[:40] + self.pack("Q", flags) + attr[48:], sample_type

    def describe(self, states):
        def sized(data):
            return self.pack("Q", len(data)) + data

        data = b"\x17\x08\x44tracing0.6\0" + self.pack("?BI", self.order == ">", 8, 4096)
        data += b"header_page\0" + sized(HEADER_PAGE) + b"header_event\0" + sized(b"\n")
        data += self.pack("II", 0, len(self.payloads))
        for name in self.payloads:
            data += name.split(":")[0].encode() + b"\0" + self.pack("I", 1)
            data += sized(format_file(name, self.indexes[name] + 1, states))
        self.features[1] = data + bytes(16)

    def put(self, name, time, tid, *values, cpu=0, stack=(), flags=0, **more):
        index = self.indexes[name]
        if name in self.payloads:
            more["raw"] = self.payloads[name].pack(index + 1, flags, 0, tid, *values)
        more.setdefault("chain", [CONTEXT_USER, *stack] if stack else [])
        self.sample(stack[0] if stack else 1, tid, time, cpu=cpu, event=index, **more)

    def switch(self, time, prev, to, state=SLEEPING, sampled_as=None, **more):
        values = b"t%d" % prev, prev, 120, state, b"t%d" % to, to, 120
        self.put("sched:sched_switch", time, sampled_as or prev, *values, **more)

    def wake(self, time, waker, woken, name="sched:sched_waking", **more):
        self.put(name, time, waker, b"t%d" % woken, woken, 120, 0, **more)

    def switch_record(self, time, tid, out=False, preempted=False, cpu=0):
        self.side(14, b"", out << 13 | preempted << 14, tid, time=time, cpu=cpu)

    def lose(self, time, cpu=0):
        self.side(2, self.pack("QQ", 1, 5), time=time, cpu=cpu)

    def enter(self, time, tid, number, *arguments, **more):
        self.put(SYSCALLS[0], time, tid, number, *arguments, *[0] * (6 - len(arguments)), **more)

    def leave(self, time, tid, number, result=0, **more):
        self.put(SYSCALLS[1], time, tid, number, result, **more)


def a_bit_of_each():
    """A small recording that takes each stage through its usual paths, and through a loss."""
    recording = Waits((*SCHEDULER, *SYSCALLS, *LOCKS, "cpu-clock"), records=True)
    recording.fork(3, 1, time=5)
    for time in 100, 200, 300:
        recording.switch_record(time, 1)
        recording.enter(time + 1, 1, 202, stack=[0x10])
        recording.put(LOCKS[0], time + 2, 1, 0xA0, 1, stack=[0x10, 0x20])
        recording.put(LOCKS[1], time + 3, 1, 0xA0, 0)
        recording.switch(time + 4, 1, 3, stack=[0x10, 0x20])
        recording.switch_record(time + 4, 1, out=True)
        recording.wake(time + 5, 3, 1, stack=[0x30])
        recording.switch(time + 6, 3, 1, PREEMPTED)
        recording.leave(time + 7, 1, 202, -200)
        recording.put("cpu-clock", time + 8, 1, stack=[0x40])
        recording.switch_record(time + 9, 1, out=True)
    recording.lose(250)
    recording.exit(3, time=400)
    return recording
