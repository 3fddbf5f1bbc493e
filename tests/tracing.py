"""Hardware traces for tests: the packets that a processor would write for a known path.

The encoders follow Intel's and Arm's manuals and share no code with pdata. perf decodes the same
files, which shows that they are right.
"""

import re
import struct
from collections import namedtuple

import stepping
from builder import Recording, padded
from stepping import PID, Instruction
from support import need, pdata, pdata_json_lines, run

# attr.flags
EXCLUDE_KERNEL, EXCLUDE_HV, SAMPLE_ID_ALL = 1 << 5, 1 << 6, 1 << 18
USE_CLOCKID, CONTEXT_SWITCH = 1 << 25, 1 << 26
PMU = 8
TRUNCATED, OVERWRITE, UNFORMATTED = 1, 2, 0x100
# Intel PT's config. The clock ticks once a nanosecond.
CYC, MTC, TSC, BRANCH = 1 << 1, 1 << 9, 1 << 10, 1 << 13 | 1
MTC_SHIFT, TICKS_PER_CRYSTAL, NOMINAL_RATIO = 3, 10, 20

# `kind` is plain, jump, call, conditional, return, indirect, indirect call or far.
Step = namedtuple("Step", "ip size kind")


def kind_of(text):
    """Of an instruction as objdump prints it."""
    words = re.sub(r"^((notrack|bnd|repz|cs|ds|data16) +)*", "", text).split()
    indirect = "indirect " if len(words) > 1 and words[1].startswith("*") else ""
    if words[0] == "call":
        return indirect + "call"
    if words[0] == "jmp":
        return indirect.strip() or "jump"
    if words[0].startswith(("j", "loop")):
        return "conditional"
    return {"ret": "return", "syscall": "far"}.get(words[0], "plain")


def disassemble(path, start, stop, address=0):
    """Instructions by address, from offset `start` on in a file that begins at `address`."""
    options = ["-Dz", "-bbinary", "-mi386:x86-64", "--insn-width=16", f"--adjust-vma={address}"]
    options += [f"--start-address={address + start}", f"--stop-address={address + stop}"]
    listing = run(need("objdump"), *options, path).stdout
    rows = re.findall(r"^ *(\w+):\t([0-9a-f ]+)\t(.*)$", listing, re.M)
    return {
        int(at, 16): Instruction(path, int(at, 16), bytes.fromhex(raw), text)
        for at, raw, text in rows
    }


class Steps(stepping.Steps):
    """Disassembles only what ran, which in a C library is many times quicker. Addresses in the
    files must equal their offsets."""

    known = {}

    def instruction(self, address):
        (held,) = [each for each in self.maps if 0 <= address - each.start < each.size]
        offset, known = address - held.start + held.offset, self.known.setdefault(held.path, {})
        if offset not in known:
            # The last may be cut short.
            known.update(list(disassemble(held.path, offset, offset + 1024).items())[:-15])
        return known[offset]


def path_of(steps):
    """The Steps of a single-stepped call, and the address that it returned to."""
    known, path = {}, []
    for ip, after in zip(steps.addresses, steps.addresses[1:]):
        if ip not in known:
            found = steps.instruction(ip)
            known[ip] = Step(ip, len(found.bytes), kind_of(found.text))
        if after != ip:  # An instruction with rep stops once for each turn.
            path.append(known[ip])
    return path, steps.addresses[-1]


class Pt:
    """Writes Intel PT packets. `now` is the time stamp counter, which each instruction moves on."""

    def __init__(self, now=10**9, sync_period=4096, timing=TSC | MTC, defers=False):
        self.data = bytearray()
        self.now, self.sync_period, self.timing, self.defers = now, sync_period, timing, defers
        self.outcomes, self.deferred, self.calls = [], [], []
        self.last_ip = self.last_sync = self.told = 0

    def put(self, data):
        self.flush()
        self.data += data

    def flush(self):
        if self.outcomes:
            bits = int("1" + "".join(map(str, self.outcomes)), 2)
            self.data += bytes([bits << 1])
        for packet in self.deferred:
            self.data += packet
        self.outcomes, self.deferred = [], []

    def address(self, opcode, ip):
        if ip is None:
            return bytes([opcode])
        differing = (ip ^ self.last_ip).bit_length()
        form, size = (1, 2) if differing <= 16 else (2, 4) if differing <= 32 else (3, 6)
        self.last_ip = ip
        return bytes([form << 5 | opcode]) + ip.to_bytes(8, "little")[:size]

    def stamp(self):
        if self.timing & TSC:
            self.put(b"\x19" + self.now.to_bytes(7, "little"))
        if self.timing & MTC:
            crystal, rest = divmod(self.now, TICKS_PER_CRYSTAL)
            self.put(struct.pack("<2sHxH", b"\x02\x73", crystal & 0xFFFF, rest))
        self.told = self.now

    def sync(self, ip=None):
        self.put(b"\x02\x82" * 8)
        self.last_sync, self.last_ip, self.calls = len(self.data), 0, []
        self.stamp()
        self.put(bytes([2, 3, NOMINAL_RATIO, 0, 0x99, 1]))
        if ip:
            self.put(self.address(0x1D, ip))
        self.put(b"\x02\x23")

    def tick(self):
        period = TICKS_PER_CRYSTAL << MTC_SHIFT
        if self.timing & MTC and self.now // period != self.told // period:
            self.put(bytes([0x59, self.now // period & 0xFF]))
            self.told = self.now // period * period

    def cycles(self):
        """CYC comes just before the packet that it times."""
        if self.timing & CYC and self.now > self.told:
            count, self.told = self.now - self.told, self.now
            packet = [(count & 31) << 3 | 3 | 4 * (count > 31)]
            count >>= 5
            while count:
                packet.append((count & 127) << 1 | (count > 127))
                count >>= 7
            self.put(bytes(packet))

    def outcome(self, taken):
        self.cycles()
        self.outcomes.append(int(taken))
        if len(self.outcomes) == 6:
            self.flush()

    def target(self, ip, may_wait=False):
        self.cycles()
        if may_wait and self.defers and self.outcomes:
            self.deferred.append(self.address(0x0D, ip))
        else:
            self.put(self.address(0x0D, ip))

    def begin(self, ip):
        if self.data:
            self.stamp()
        else:
            self.sync()
        self.put(self.address(0x11, ip))

    def end(self, to=None):
        self.cycles()
        self.put(self.address(0x01, to))

    def interrupt(self, ip, to=None):
        """Before the instruction at `ip`. Without `to`, into a kernel that is not traced."""
        self.put(self.address(0x1D, ip))
        self.target(to) if to else self.end()

    def step(self, step, after):
        if len(self.data) - self.last_sync >= self.sync_period:
            self.sync(step.ip)
        self.now += 1
        self.tick()
        if step.kind.endswith("call"):
            self.calls = self.calls[-63:] + [step.ip + step.size]
        if step.kind == "conditional":
            self.outcome(after != step.ip + step.size)
        elif step.kind == "return" and self.calls and self.calls.pop() == after:
            self.outcome(True)
        elif step.kind == "far":
            self.end()
            self.now += 500
            self.begin(after)
        elif step.kind == "return" or step.kind.startswith("indirect"):
            self.target(after, may_wait=step.kind != "return")

    def walk(self, path, then):
        for step, after in zip(path, [step.ip for step in path[1:]] + [then]):
            self.step(step, after)

    def run(self, path, then):
        """A whole turn on the CPU, which an interrupt at `then` ends."""
        self.begin(path[0].ip)
        self.walk(path, then)
        self.interrupt(then)
        return self


class Traced(Recording):
    """A recording of one tracing event, whose switches are recorded for each task."""

    def __init__(self, name, config, info, arch="x86_64", kernel=False, monotonic=False):
        clock = bytes(44) + struct.pack("<i", 1)
        super().__init__(arch=arch, events=[name], kind=PMU, config=config, tail=clock)
        flags = SAMPLE_ID_ALL | CONTEXT_SWITCH | USE_CLOCKID * monotonic
        flags |= 0 if kernel else EXCLUDE_KERNEL | EXCLUDE_HV
        name, attr, sample_type = self.events[0]
        self.events[0] = (name, attr[:40] + self.pack("Q", flags) + attr[48:], sample_type)
        self.features[7] = self.pack("II", 4, 4)
        self.record(79, self.pack("3Q", 0, 1, 0))
        self.record(70, self.pack(f"II{len(info) - 1}Q", info[0], 0, *info[1:]))
        self.offsets = {}

    def switch_in(self, time, cpu=0, pid=PID, tid=None):
        self.side(14, b"", 0, pid, tid, time, cpu)

    def poke(self, address, old, new, time):
        self.side(20, padded(self.pack("QHH", address, len(old), len(new)) + old + new), time=time)

    def trace(self, data, cpu=0, time=None, flags=0, tid=PID, pid=PID):
        """Add the next bytes of a CPU's buffer, or with cpu -1 a thread's. With a time, they are
        also a fragment that ended then."""
        buffer = tid if cpu < 0 else cpu
        offset = self.offsets.get(buffer, 0)
        self.offsets[buffer] = offset + len(data)
        if time:
            self.side(11, self.pack("3Q", offset, len(data), flags), 0, pid, tid, time, max(cpu, 0))
        index = cpu if cpu >= 0 else list(self.offsets).index(buffer)
        data = padded(bytes(data))
        self.record(71, self.pack("3QIiiI", len(data), offset, time or 1, index, tid, cpu, 0))
        self.records[-1] += data

    def all_features(self):
        """With the index of AUXTRACE records."""
        at, index = 104 + len(self.events) * (8 + 128 + 16), []
        for record in self.records:
            index += [at, 48] if record[:4] == self.pack("I", 71) else []
            at += len(record)
        self.features[18] = self.pack(f"Q{len(index)}Q", len(index) // 2, *index)
        return super().all_features()


def pt_recording(timing=TSC | MTC, per_cpu=True, snapshots=False, filters="", **more):
    config = BRANCH | timing | (MTC_SHIFT << 14 if timing & MTC else 0)
    text = padded(filters.encode() + b"\0") if filters else b""
    info = [1, PMU, 0, 1, 0, 1, TSC, 1 << 11, 2 * per_cpu, snapshots, per_cpu, MTC, 15 << 14]
    info += [TICKS_PER_CRYSTAL, 1, CYC, NOMINAL_RATIO, len(filters)]
    info += struct.unpack(f"<{len(text) // 8}Q", text)
    return Traced("intel_pt//" if more.get("kernel") else "intel_pt//u", config, info, **more)


def traced_steps(steps, **options):
    """A recording in which one CPU traces a single-stepped call."""
    timing = options.get("timing", TSC | MTC)
    recording = pt_recording(timing, per_cpu=bool(timing))
    steps.describe(recording)
    pt = Pt(**options)
    recording.switch_in(pt.now - 1)
    recording.trace(pt.run(*path_of(steps)).data, 0 if timing else -1, pt.now + 1000)
    return recording


class Etm:
    """Writes ETMv4 packets for A64 code, starting with a sync point."""

    def __init__(self, ip, tid, ticks=None):
        self.data = bytearray(bytes(11) + b"\x80\x01\x00")
        if ticks:
            self.data += bytes([2, ticks & 127 | 128, ticks >> 7])
        self.trace_on(ip, tid)

    def long_address(self, ip):
        return bytes([ip >> 2 & 127, ip >> 9 & 127]) + (ip >> 16).to_bytes(6, "little")

    def trace_on(self, ip, tid):
        self.data += b"\x04\x85" + self.long_address(ip) + struct.pack("<BI", 0xB0, tid)

    def address(self, ip):
        self.data += b"\x9d" + self.long_address(ip)

    def atoms(self, *taken):
        self.data += bytes(0xF6 | each for each in taken)

    def exception(self, number, back):
        self.data += bytes([6, number << 1 | 1])
        self.address(back)

    def overflow(self):
        self.data += b"\x00\x05"


def frames(parts):
    """What a CoreSight formatter makes of some (trace id, bytes), with an id at each frame."""
    data = b""
    for source, content in parts:
        for at in range(0, len(content), 14):
            payload = content[at : at + 14]
            frame, flags = bytearray([source << 1 | 1]) + payload.ljust(14, b"\0"), 0
            for slot in range(2, 15, 2):
                flags |= (frame[slot] & 1) << slot // 2
                frame[slot] &= 0xFE
            if len(payload) < 14:  # The rest goes to id 0. That can begin only at an even byte.
                slot = len(payload) + 1 & ~1
                if len(payload) % 2 == 0:  # The last byte then follows the change of id.
                    frame[slot + 1] = payload[-1]
                frame[slot] = 1
                flags = flags & ~(1 << slot // 2) | (len(payload) % 2 == 0) << slot // 2
            data += frame + bytes([flags])
    return data


def etm_recording(clock=False):
    """Of two ETMv4 units that trace context ids, with trace ids 0x10 and 0x12."""
    info = [3, 2, PMU << 32 | 2, 0]
    for cpu in 0, 1:
        registers = [0x840, 0x10 + 2 * cpu, 0x28000EA1, 0x4100F422, 0x20001088, 0, 0x8C, clock]
        info += [0x4040404040404040, cpu, len(registers), *registers]
    return Traced("cs_etm//u", 1 << 14, info, arch="aarch64")


def spe_recording(midr=0):
    recording = Traced("arm_spe_0//", 1, [4, PMU, 1], arch="aarch64", kernel=True)
    recording.features[9] = recording.string(f"{midr:#018x}")
    return recording


def spe_record(ip, time, events=0, latency=0, tid=None, **operation):
    """Takes `load` or `store` with an address, and `source`; or `target` for a branch."""

    def code(address):
        return address & 2**56 - 1 | 1 << 63 | (address >> 63) << 61

    data = struct.pack("<BQ", 0xB0, code(ip))
    if tid:
        data += struct.pack("<BI", 0x64, tid)
    address = operation.get("load") or operation.get("store")
    kind = (0x49, "store" in operation) if address else (0x48 + 2 * ("target" in operation), 0)
    data += struct.pack("<BBBHBHBH", *kind, 0x52, events | 2, 0x99, 3, 0x98, latency)
    if address:
        data += struct.pack("<BQBQ", 0xB2, address, 0xB3, address & 0xFFFFFF | 1 << 63)
        data += struct.pack("<BB", 0x43, operation.get("source", 0))
    if "target" in operation:
        data += struct.pack("<BQ", 0xB1, code(operation["target"]))
    return data + bytes(3) + struct.pack("<BQ", 0x71, time)


def instructions(file, letters="i1i", *options):
    """The addresses that pdata finds."""
    text = pdata("script", "-i", file, f"--itrace={letters}", "-F", "ip", *options).stdout
    return [int(word, 16) for word in text.split()]


def gaps(file, *options):
    return [each["gap"] for each in pdata_json_lines("script", "-i", file, "--itrace=e", *options)]
