"""Builds small perf.data files for tests, sharing no code with pdata."""

import struct

from sections import sections_tail

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << n for n in range(11))
IDENTIFIER = 1 << 16
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512


def padded(data, to=8):
    return data + bytes(-len(data) % to)


def c_string(text, to=8):
    return padded((text.encode() if isinstance(text, str) else text) + b"\0", to)


def tracing_data(layout, system=b"test", kallsyms=b"", printk=b"", cmdlines=b""):
    """The little-endian feature, with the format of one tracepoint."""

    def sized(width, data):
        return struct.pack("<" + width, len(data)) + data

    data = b"\x17\x08\x44tracing0.6\0\0\x08" + struct.pack("<I", 4096)
    data += b"header_page\0" + sized("Q", b"") + b"header_event\0" + sized("Q", b"")
    data += struct.pack("<II", 0, 1) + system + b"\0" + struct.pack("<I", 1) + sized("Q", layout)
    return data + sized("I", kallsyms) + sized("I", printk) + sized("Q", cmdlines)


class Recording:
    """Every event samples IDENTIFIER, IP, TID, TIME, CPU and PERIOD. Event n has id n + 1."""

    def __init__(self, order="<", arch="x86_64", events=("cpu-clock",), sample_type=0, **attr):
        self.order = order
        self.events = []
        self.records = []
        self.sections = []
        self.features = {3: self.string("host"), 6: self.string(arch), 7: self.pack("II", 2, 2)}
        for name in events:
            self.event(name, sample_type, **attr)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def string(self, text):
        data = c_string(text, 64)
        return self.pack("I", len(data)) + data

    def event(self, name, sample_type=0, kind=1, config=0, read_format=0, tail=b"", size=128):
        """`tail` holds the attr's bytes from offset 48 on."""
        sample_type |= IDENTIFIER | IP | TID | TIME | CPU | PERIOD
        sample_id_all = 1 << (18 if self.order == "<" else 63 - 18)
        attr = self.pack("IIQQQQQ", kind, size, config, 1, sample_type, read_format, sample_id_all)
        self.events.append((name, (attr + tail).ljust(size, b"\0"), sample_type))

    def record(self, kind, body=b"", misc=0):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def side(self, kind, body, misc=0, pid=0, tid=None, time=0, cpu=0):
        """A kernel record with its trailer."""
        trailer = self.pack("iiQIIQ", pid, pid if tid is None else tid, time, cpu, 0, 1)
        self.record(kind, body + trailer, misc)

    def comm(self, pid, name, tid=None, time=0, is_exec=False):
        tid = pid if tid is None else tid
        self.side(3, self.pack("ii", pid, tid) + c_string(name), is_exec << 13, pid, tid, time)

    def fork(self, pid, parent, tid=None, time=0, kind=7):
        tid = pid if tid is None else tid
        self.side(kind, self.pack("iiiiQ", pid, parent, tid, parent, time), 0, pid, tid, time)

    def exit(self, pid, tid=None, time=0):
        self.fork(pid, pid, tid, time, kind=4)

    def mmap(self, pid, start, size, path, offset=0, time=0, build_id=None, prot=5, inode=0):
        """A kernel map has pid -1."""
        misc = (KERNEL if pid == -1 else USER) | (0 if prot & 4 else 1 << 13)
        identity = self.pack("8xQ8x", inode)
        if build_id is not None:
            misc |= 1 << 14
            identity = struct.pack("B3x20s", min(len(build_id), 20), build_id)
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + identity
        self.side(10, body + self.pack("II", prot, 2) + c_string(str(path)), misc, pid, time=time)

    def ksymbol(self, address, size, name, time=0, unregister=False, kind=1):
        body = self.pack("QIHH", address, size, kind, unregister) + c_string(name)
        self.side(17, body, time=time)

    def sample(self, ip, pid=1, time=1, tid=None, cpu=0, period=1, event=0, **more):
        """Takes `read`, `raw` and `rest` as bytes, `chain` as words, and `mode`."""
        sample_type = self.events[event][2]
        tid = pid if tid is None else tid
        body = self.pack("QQiiQIIQ", event + 1, ip, pid, tid, time, cpu, 0, period)
        body += more.get("read", b"")
        if sample_type & CALLCHAIN:
            chain = more.get("chain", ())
            body += self.pack(f"Q{len(chain)}Q", len(chain), *chain)
        if sample_type & RAW:
            raw = padded(bytes(4) + more.get("raw", b""))[4:]
            body += self.pack("I", len(raw)) + raw
        self.record(9, body + more.get("rest", b""), more.get("mode", KERNEL if ip >> 63 else USER))

    def build_id(self, path, build_id, mode=USER, with_size=True):
        size = min(len(build_id), 20) if with_size else 0
        body = self.pack("i20sB3x", -1, build_id, size) + c_string(str(path), 64)
        entry = self.pack("IHH", 0, mode | with_size << 15, 8 + len(body)) + body
        self.features[2] = self.features.get(2, b"") + entry

    def section(self, kind, content):
        self.sections.append((kind, content))

    def all_features(self):
        names = self.pack("II", len(self.events), len(self.events[0][1]))
        names += b"".join(
            attr + self.pack("I", 1) + self.string(name) + self.pack("Q", n + 1)
            for n, (name, attr, _) in enumerate(self.events)
        )
        features = {12: names, **self.features}
        if self.sections:
            features[26] = features.get(26, bytes(4)) + sections_tail(self.sections)
        return sorted(features.items())

    def file(self):
        ids = b"".join(self.pack("Q", n + 1) for n in range(len(self.events)))
        attrs = b"".join(e[1] + self.pack("QQ", 104 + 8 * n, 8) for n, e in enumerate(self.events))
        data, features = b"".join(self.records), self.all_features()
        attrs_at = 104 + len(ids)
        data_at = attrs_at + len(attrs)
        table, at = b"", data_at + len(data) + 16 * len(features)
        for _, content in features:
            table += self.pack("QQ", at, len(content))
            at += len(content)
        bits = sum(1 << bit for bit, _ in features)
        header = self.pack("QQQ", 0x32454C4946524550, 104, len(attrs) // len(self.events))
        header += self.pack("6Q", attrs_at, len(attrs), data_at, len(data), 0, 0)
        header += self.pack("4Q", *(bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)))
        return header + ids + attrs + data + table + b"".join(content for _, content in features)

    def pipe(self):
        leading = [(64, e[1] + self.pack("Q", n + 1)) for n, e in enumerate(self.events)]
        leading += [(80, self.pack("Q", bit) + content) for bit, content in self.all_features()]
        records = [self.pack("IHH", kind, 0, 8 + len(body)) + body for kind, body in leading]
        return self.pack("QQ", 0x32454C4946524550, 16) + b"".join(records + self.records)

    def write(self, path):
        path.write_bytes(self.file())
        return path
