"""The query engine, through the commands: fields, conditions, measures, and one rule for stacks."""

import csv
import io
import math
import random
import re
import unicodedata
from collections import Counter

import pytest
import scenes
from builder import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, RAW, Recording, c_string, tracing_data
from scenes import KERNEL_CODE, SECOND
from support import ROOT, compile_program, need, pdata, pdata_json, pdata_json_lines, perf, run

CGROUP = 1 << 21
IO = b"""name: io
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:short ret;\toffset:2;\tsize:2;\tsigned:1;
\tfield:pid_t pid;\toffset:4;\tsize:4;\tsigned:1;
\tfield:u64 bytes;\toffset:8;\tsize:8;\tsigned:0;
\tfield:char disk[8];\toffset:16;\tsize:8;\tsigned:0;
\tfield:int args[2];\toffset:24;\tsize:8;\tsigned:1;

print fmt: "%d", REC->ret
"""
FUNCTIONS = ["read", "read.isra.0", "write.part.1", "sync"]


def rows(*arguments):
    return pdata_json("report", "--no-children", *arguments)["events"][0]["rows"]


@pytest.fixture(scope="module")
def disks(tmp_path_factory):
    """A recording of a tracepoint, and what each of its samples holds."""
    recording = Recording(events=["test:io"], sample_type=RAW | CGROUP, kind=2, config=7)
    recording.features[1] = tracing_data(IO)
    for n, name in enumerate(["web", '=cmd,"x"', "db"]):
        recording.comm(n + 1, name)
        recording.side(19, recording.pack("Q", n + 1) + c_string(f"/slice/{n}"))
    for n, name in enumerate(FUNCTIONS):
        recording.ksymbol(KERNEL_CODE + 64 * n, 64, name)
    generator, truth = random.Random(1), []
    for n in range(30000):
        pid, function = generator.randrange(1, 4), generator.randrange(4)
        size, disk = int(generator.lognormvariate(10, 2)), generator.choice(["sda", "nvme0n1"])
        ret, time = generator.choice([0, 0, 5, -11]), SECOND + n * 100000
        raw = recording.pack("HhiQ8sii", 7, ret, 90 + pid, size, disk.encode(), 1, n % 3)
        at, rest = KERNEL_CODE + 64 * function, recording.pack("Q", pid)
        recording.sample(at, pid, time, cpu=n % 2, period=2, raw=raw, rest=rest)
        fields = dict(pid=pid, cpu=n % 2, ret=ret, bytes=size, disk=disk, time=time, arg=n % 3)
        truth.append(dict(fields, symbol=FUNCTIONS[function]))
    return recording.write(tmp_path_factory.mktemp("disks") / "perf.data"), truth


@pytest.mark.parametrize(
    "key, value",
    [
        ("disk", lambda s: s["disk"]),
        ("io.disk", lambda s: s["disk"]),
        ("ret", lambda s: s["ret"]),
        ("pid", lambda s: s["pid"]),
        ("io.pid", lambda s: 90 + s["pid"]),
        ("args[1]", lambda s: s["arg"]),
        ("args", lambda s: f"1,{s['arg']}"),
        ("cgroup", lambda s: f"/slice/{s['pid'] - 1}"),
        ("sym", lambda s: s["symbol"]),
        ("time", lambda s: str(s["time"] // 10**8 * 10**8)),
    ],
)
def test_any_field_is_a_key(disks, key, value):
    path, truth = disks
    assert {r[key]: r["samples"] for r in rows(path, "-s", key)} == Counter(map(value, truth))


@pytest.mark.parametrize(
    "condition, holds",
    [
        ("ret < 0", lambda s: s["ret"] < 0),
        ("ret==-11||bytes>=0x10000", lambda s: s["ret"] == -11 or s["bytes"] >= 65536),
        ('disk ~ "nvme*" && !(cpu == 1)', lambda s: s["disk"] != "sda" and not s["cpu"]),
        (
            "cpu==0 || ret==5 && disk!=sda",
            lambda s: not s["cpu"] or s["ret"] == 5 and s["disk"] != "sda",
        ),
        ("comm == 'web' && bytes & 1", lambda s: s["pid"] == 1 and s["bytes"] & 1),
        ("time >= 1.5 && time < 2500ms", lambda s: 1.5e9 <= s["time"] < 2.5e9),
        ('symbol ~ "read*"', lambda s: s["symbol"].startswith("read")),
    ],
)
def test_every_command_takes_a_condition(disks, tmp_path, condition, holds):
    path, truth = disks
    expected, where = sum(map(bool, map(holds, truth))), ["-i", path, "--where", condition]
    assert sum(row["samples"] for row in rows(*where)) == expected
    assert pdata("script", "-F", "cpu", *where).stdout.count("\n") == expected
    folded = pdata("export", "--format", "folded", *where).stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == 2 * expected
    assert pdata_json("dump", "--stats", *where)["records"]["SAMPLE"] == expected
    pdata("archive", "--file-only", "-o", tmp_path / "cut", *where)
    assert pdata_json("dump", "--stats", tmp_path / "cut")["records"]["SAMPLE"] == expected


@pytest.mark.parametrize(
    "words, message",
    [
        (["--where", "ret <"], "expected a value after"),
        (["--where", "ret == x"], "expected a number at 'x'"),
        (["--where", "disk < 3"], "expected ==, != or ~"),
        (["--where", "(ret == 1"], "expected &&, || or )"),
        (["--where", "ret == 1 ret"], "expected && or ||"),
        (["--where", "!" * 100 + "ret == 1"], "may nest 64 deep"),
        (["--where", "rat == 1"], "io.pid bytes disk args"),
        (["-s", "addr"], "Record with -d"),
        (["-F", "sum(disk)"], "needs an integer"),
        (["-F", "max(ip)"], "is an address"),
        (["-F", "a=min(ret),a=max(ret)"], "two columns are named 'a'"),
        (["-F", "median(bytes)"], "is no measure"),
        (["-F", "ratio(a,b)"], "no event 'a'"),
        (["--time-quantum", "soon"], "no length of time"),
        (["--parent", "("], "--parent '('"),
    ],
)
def test_a_slip_is_named(disks, words, message):
    assert message in pdata("report", disks[0], *words, status=2).stderr


def test_measures_of_a_field(disks):
    path, truth = disks
    columns = (
        "disk,sum(bytes),mean(ret),low=min(ret),max(bytes),max_at(bytes),p50(bytes),p99.9(bytes)"
    )
    found = rows(path, "-F", columns)
    assert len(found) == 2 and found == rows(path, "-F", columns, "--threads", 1)
    for row in found:
        own = [s for s in truth if s["disk"] == row["disk"]]
        sizes = sorted(s["bytes"] for s in own)
        assert (row["sum(bytes)"], row["low"]) == (sum(sizes), -11)
        assert row["mean(ret)"] == pytest.approx(sum(s["ret"] for s in own) / len(own), rel=1e-4)
        greatest = max(own, key=lambda s: s["bytes"])
        assert (row["max(bytes)"], row["max_at(bytes)"]) == (str(sizes[-1]), str(greatest["time"]))
        for percent in 50, 99.9:
            exact = sizes[math.ceil(percent * len(sizes) / 100) - 1]
            assert int(row[f"p{percent}(bytes)"]) == pytest.approx(exact, rel=1 / 64)


def test_a_measure_among_the_keys_orders_the_rows(disks):
    sums = [row["sum(ret)"] for row in rows(disks[0], "-s", "sum(ret),pid,cpu")]
    assert len(sums) == 6 and sums == sorted(sums, reverse=True)
    times = [row["time"] for row in rows(disks[0], "-s", "time", "--time-quantum", "1s")]
    assert times == [str(n * SECOND) for n in (1, 2, 3)]


def test_the_input_is_a_key(disks, tmp_path):
    other = scenes.hostile(tmp_path / "other")
    events = pdata_json("report", "-s", "input", disks[0], other)["events"]
    assert [e["rows"][0]["input"] for e in events] == [str(disks[0]), str(other)]


def test_csv_keeps_text_from_being_a_formula(disks):
    path, truth = disks
    text = pdata("report", path, "--csv", "-s", "comm", text=False).stdout.decode()
    assert text.count("\r\n") == 4
    found = {row["comm"]: int(row["samples"]) for row in csv.DictReader(io.StringIO(text))}
    assert found['\'=cmd,"x"'] == sum(s["pid"] == 2 for s in truth)
    lines = list(csv.reader(pdata("script", path, "--csv", "-F", "time,ret,disk").stdout.split()))
    assert lines[0] == ["time", "ret", "disk"]
    assert lines[1:] == [[str(s["time"]), str(s["ret"]), s["disk"]] for s in truth]


def test_script_takes_any_field(disks):
    path, [first, *_] = disks
    words = ["script", path, "--time", ",1.00001", "-F"]
    assert pdata_json_lines(*words, "cpu,disk") == [{"cpu": 0, "disk": first["disk"]}]
    [line] = pdata_json_lines(*words, "-period,+cgroup")
    assert "period" not in line and line["cgroup"].startswith("/slice/") and "comm" in line
    assert pdata(*words, "cpu,ret").stdout.split() == ["[000]", f"ret={first['ret']}"]


def test_script_lists_other_records_as_json(tmp_path):
    recording = Recording()
    recording.side(14, b"", misc=1 << 13, pid=4, time=5)
    recording.sample(0x1000, time=6)
    lines = pdata_json_lines("script", recording.write(tmp_path / "a"), "--show-switch-events")
    assert (lines[0]["type"], lines[0]["sample_id"]["tid"], lines[1]["time"]) == ("SWITCH", 4, "6")


@pytest.mark.parametrize(
    "pattern, names",
    [
        ("read", ["read"]),
        ("write", ["write.part.1"]),
        ("s?nc,read*", ["read", "read.isra.0", "sync"]),
    ],
)
def test_symbols_takes_annotates_patterns(disks, pattern, names):
    words = ["-i", disks[0], "--symbols", pattern]
    assert sorted({row["symbol"] for row in rows(*words)}) == names
    assert (
        sorted({s["symbol"] for s in pdata_json_lines("script", "-F", "symbol", *words)}) == names
    )
    folded = pdata("export", "--format", "folded", *words).stdout
    assert sorted(set(re.findall(r";(\S+) ", folded))) == names


def test_a_hierarchy_adds_up(disks):
    path, truth = disks
    outer = rows(path, "--hierarchy", "-s", "disk,cpu,ret")
    found = {
        (disk["disk"], cpu["cpu"], ret["ret"]): ret["samples"]
        for disk in outer
        for cpu in disk["rows"]
        for ret in cpu["rows"]
    }
    assert found == Counter((s["disk"], s["cpu"], s["ret"]) for s in truth)
    assert [row["samples"] for row in outer] == [
        sum(c["samples"] for c in r["rows"]) for r in outer
    ]
    lines = pdata("report", path, "-q", "--hierarchy", "-s", "disk,cpu").stdout.split("\n")
    assert [line.index("%") for line in lines if line] == [9, 12, 12] * 2


def test_events_side_by_side_and_their_ratio(tmp_path):
    recording = Recording(events=["cycles:u", "instructions:u"])
    for n, (name, cycles, instructions) in enumerate([("slow", 900, 300), ("fast", 100, 250)]):
        recording.ksymbol(KERNEL_CODE + 64 * n, 64, name)
        recording.sample(KERNEL_CODE + 64 * n, period=cycles)
        recording.sample(KERNEL_CODE + 64 * n, period=instructions, event=1)
    path = recording.write(tmp_path / "a")
    [event] = pdata_json("report", path, "--group")["events"]
    assert [(r["period"], r["period(instructions:u)"]) for r in event["rows"]] == [
        (900, 300),
        (100, 250),
    ]
    assert [row["ipc"] for row in rows(path, "-F", "+ipc")] == pytest.approx([1 / 3, 2.5], rel=1e-4)
    line = pdata("report", path, "-q", "--group", "-s", "symbol").stdout.split("\n")[0]
    assert line.split() == ["90.00%", "54.55%", "[k]", "slow"]


def stacks_file(path, stacks, period=1):
    """Takes pairs of the sampled function and "outer;inner"."""
    recording = Recording(sample_type=CALLCHAIN)
    names = sorted({name for leaf, stack in stacks for name in [leaf, *stack.split(";")]})
    at = {name: KERNEL_CODE + 64 * n + 8 for n, name in enumerate(names)}
    for name in names:
        recording.ksymbol(at[name] - 8, 64, name)
    for leaf, stack in stacks:
        chain = [CONTEXT_KERNEL, *(at[name] for name in reversed(stack.split(";")))]
        recording.sample(at[leaf] + 4, period=period, chain=chain)
    return recording.write(path)


def folded_graph(path, symbol, *flags):
    text = pdata(
        "report", path, "-q", "--no-children", "-S", symbol, "-g", "folded,0,caller,count", *flags
    )
    return text.stdout.split("\n")[1:-2]


def test_a_stack_starts_where_it_was_sampled(tmp_path):
    path = stacks_file(tmp_path / "a", [("skid", "main;f"), ("f", "main;f")])
    assert folded_graph(path, "skid") == ["1 main;f;skid"]
    assert {row["stack"] for row in rows(path, "-s", "stack")} == {"main;f;skid", "main;f"}
    assert pdata("export", path, "--format", "folded").stdout == ":1;main;f 1\n:1;main;f;skid 1\n"


def test_parents(tmp_path):
    stacks = [("c", "main;sys_a;c"), ("c", "main;sys_a;sys_b;c"), ("c", "main;c")]
    path = stacks_file(tmp_path / "a", stacks)
    assert {row["parent"] for row in rows(path, "-p", "^sys_")} == {"sys_a", "sys_b", "[other]"}
    assert [(r["parent"], r["samples"]) for r in rows(path, "-p", "_a$", "-x")] == [("sys_a", 2)]
    assert rows(path, "--where", 'stack ~ "*sys_b*"')[0]["samples"] == 1


def test_recursion_folds(tmp_path):
    stacks = [("c", "main;a;a;a;c"), ("c", "main;a;b;a;c"), ("c", "main;a;b;a;b;c")]
    path = stacks_file(tmp_path / "a", stacks)
    assert folded_graph(path, "c", "--fold-recursion") == ["2 main;a;c", "1 main;a;b;c"]


def test_samples_without_a_period_count_as_one(tmp_path):
    path = stacks_file(tmp_path / "a", [("f", "f")] * 3 + [("g", "g")], period=0)
    assert re.findall(r"\S+%", pdata("report", path, "--no-children", "-g", "none").stdout) == [
        "75.00%",
        "25.00%",
    ]
    assert pdata("export", path, "--format", "folded").stdout == ":1;f 3\n:1;g 1\n"
    compared = pdata_json("diff", path, path)["events"][0]["rows"]
    assert [row["before"] for row in compared if row["symbol"] == "f"] == [
        {"samples": 3, "period": 0, "percent": 75}
    ]


def sample_functions(path, binary, pattern):
    """One sample at the start of each function that nm lists under a matching name."""
    recording = Recording(arch=run("uname", "-m").stdout.strip())
    base = int(re.search(r"LOAD +0x0+ (\w+)", run("readelf", "-lW", binary).stdout)[1], 16)
    recording.mmap(1, base, 0x4000, binary)
    for address in re.findall(rf"(?m)^(\w+) [TtW] {pattern}", run("nm", "-C", binary).stdout):
        recording.sample(int(address, 16))
    return recording.write(path)


def test_overloads_are_apart_and_templates_collapse(tmp_path):
    binary = compile_program("overloads.cpp", tmp_path / "a", "-no-pie", compiler="g++")
    path = sample_functions(tmp_path / "data", binary, "(?:work|box)")
    assert sorted(row["symbol"] for row in rows(path))[2:] == ["work", "work"]
    assert perf("report", "-i", path, "--stdio").stdout.count("] work") == 2
    assert {row["mangled"] for row in rows(path, "-s", "mangled", "-S", "work")} == {
        "_Z4worki",
        "_Z4workd",
    }
    short = sorted((row["symbol"], row["samples"]) for row in rows(path, "--short-names"))
    assert short == [("box<...>::fill", 2), ("work", 1), ("work", 1)]
    assert [row["samples"] for row in rows(path, path, "-S", "work")] == [2, 2]


def test_an_inlined_function_has_its_own_time_and_code(tmp_path):
    binary = compile_program("nested.c", tmp_path / "a")
    path = tmp_path / "perf.data"
    pdata("capture", "-e", "cpu-clock:u", "--call-graph", "dwarf,1024", "-o", path, "--", binary)
    assert rows(path)[0]["symbol"] == "inner"
    hottest = rows(path, "--inline")[0]
    assert (hottest["symbol"], hottest["inlined"]) == ("spin", True)
    assert rows(path, "-s", "inline")[0]["samples"] == hottest["samples"]
    assert ";outer;inner;spin " in pdata("export", path, "--format", "folded").stdout
    assert [each["name"] for each in pdata_json("annotate", "-i", path, "spin")["symbols"]] == [
        "inner"
    ]


def test_an_export_tells_of_its_selection(tmp_path):
    program = scenes.Program(tmp_path / "shares")
    recording = Recording(arch=run("uname", "-m").stdout.strip(), sample_type=CALLCHAIN)
    program.map_into(recording, 1, "server")
    recording.ksymbol(KERNEL_CODE, 64, "idle")
    for n in range(11):
        chain = [CONTEXT_KERNEL, KERNEL_CODE, CONTEXT_USER, program.hot("parse")]
        recording.sample(KERNEL_CODE, time=(n + 1) * SECOND, chain=chain)
    words = [recording.write(tmp_path / "a"), "--time", "2,5", "-o"]
    pdata("export", *words, tmp_path / "a.pb.gz")
    text = run(need("go"), "tool", "pprof", "-top", "-symbolize=none", tmp_path / "a.pb.gz").stdout
    assert "File: shares" in text and "Duration: 3s" in text and "--time 2,5" in text
    pdata("export", *words, tmp_path / "a.svg")
    assert "a --time 2,5" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_wide_characters_and_long_names_keep_their_columns(tmp_path, locale):
    recording = Recording()
    for pid, (comm, file) in enumerate(
        [("日本語のスレッド", "a"), ("e\u0301", "x" * 90), ("plain", "界")], 1
    ):
        recording.comm(pid, comm)
        recording.mmap(pid, 0x1000, 0x1000, f"/absent/{file}")
        recording.sample(0x1000, pid)
    text = pdata("report", "-q", recording.write(tmp_path / "a"), env={"LC_ALL": locale}).stdout

    def width(line):
        sizes = (
            1 + (unicodedata.east_asian_width(c) == "W")
            for c in line
            if not unicodedata.combining(c)
        )
        return sum(sizes)

    starts = [width(line.split("[.]")[0]) for line in text.split("\n") if line]
    assert len(starts) == 3 and len(set(starts)) == 1


def test_the_help_lists_the_fields():
    listed = re.findall(
        r'(?m)^\t\{"(\w+)", "', (ROOT / "samples/query/common_fields.c").read_text()
    )
    assert len(listed) > 20 and set(listed) <= set(pdata("report", "--help").stdout.split())


def test_every_line_of_csv_has_the_columns_of_the_first(tmp_path):
    recording = Recording(events=["plain"])
    recording.event("chained", CALLCHAIN)
    for event in 0, 1:
        recording.sample(0x1000, event=event)
    path = recording.write(tmp_path / "a")
    lines = list(csv.reader(pdata("report", path, "--csv").stdout.splitlines()))
    assert len(lines) == 3 and len(set(map(len, lines))) == 1
    [row] = rows(path, "-F", "count(period),period(chained)")
    assert (row["count(period)"], row["period(chained)"]) == (1, 1)


def test_script_removes_and_adds_a_field_by_either_name(disks):
    words = ["script", disks[0], "--time", ",1.00001", "-F"]
    assert (
        "symbol"
        not in pdata(*words, "-sym", "--csv").stdout + pdata(*words, "-symbol", "--json").stdout
    )
    assert pdata(*words, "+symbol", "--json").stdout.count('"symbol"') == 1
    assert "no field 'nope'" in pdata(*words, "-nope", status=2).stderr
