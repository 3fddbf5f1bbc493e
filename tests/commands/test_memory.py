"""mem report and c2c report, against perf and against accesses whose truth is known."""

import csv
import io
import random
import re
from collections import Counter

import pytest
from accesses import HEAP, HIT, HITM, L1, L2, L3, LOAD, PID, STORE, Accesses, false_sharing, source
from builder import Recording
from support import compile_program, pdata, pdata_json, perf, shared

REAL = "corpus/quipper-weight-struct.data"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "contended"
    return compile_program("contended.c", path, "-no-pie", "-pthread")


@pytest.fixture(scope="module")
def built(program):
    return false_sharing(program).write(program.with_name("built.data"))


@pytest.fixture(scope="module")
def varied(program):
    """Every kind of data source, on a few lines. Newer perfs count a HITM in L2, and 6.1 not."""
    recording, chance = Accesses(program), random.Random(3)
    for _ in range(3000):
        levels = chance.choice([1, 2, 2, 2, 4]) | 8 << chance.randrange(11)
        snoop = chance.choice([1, 2, 4, 8, 2 if levels & L2 else HITM])
        word = source(chance.choice([1, LOAD, LOAD, STORE]), levels, snoop, chance.random() < 0.1)
        word |= chance.randrange(128) << 26 | chance.choice([0, 0, 1, 2]) << 38
        word |= (chance.random() < 0.1) << 37 | chance.choice([1, 2, 4]) << 40
        address = chance.choice([0, *[HEAP + 8 * chance.randrange(64)] * 20])
        ip = recording.symbols["main"] + chance.randrange(3)
        thread, cpu = PID + chance.randrange(2), chance.randrange(4)
        recording.access(ip, address, word, chance.randrange(1, 500), thread, cpu)
    return recording.write(program.with_name("varied.data"))


@pytest.fixture(params=["built", "varied", "real"])
def data(request):
    return shared(REAL) if request.param == "real" else request.getfixturevalue(request.param)


def rows_of(*arguments):
    return [row for event in pdata_json(*arguments)["events"] for row in event["rows"]]


@pytest.mark.parametrize("key", ["mem", "tlb", "snoop", "locked", "local_weight", "dso_daddr"])
@pytest.mark.parametrize("name", ["built", "real"])
def test_memory_figures_are_perfs(built, name, key):
    data = built if name == "built" else shared(REAL)
    words = "-f", "-i", data, "--mem-mode", "--stdio", "-q", "-t", ";", "--sort", key
    theirs, ours = Counter(), Counter()
    for line in perf("report", *words, "-n", "--show-total-period").stdout.split("\n"):
        if line:
            _, samples, period, value = (word.strip() for word in line.split(";")[:4])
            value = re.sub(r"^(\S+) or \1 ", r"\1 ", value)  # 6.1 tells a level twice.
            theirs.update({(value, "n"): int(samples), (value, "weight"): int(period)})
    for row in rows_of("mem", "report", "-i", data, "--sort", key):
        # perf does not look in the process for the data that the kernel touched.
        value = "[unknown]" if row[key] == "islandserver" else str(row[key])
        ours.update({(value, "n"): row["samples"], (value, "weight"): row["period"]})
    assert ours == theirs and ours


def test_every_kind_of_data_source_has_perfs_words(varied):
    text = perf("script", "-i", varied, "-F", "data_src").stdout
    whole = pdata("script", varied, "-F", "data_src").stdout
    for ours, cut in zip(whole.splitlines(), text.splitlines(), strict=True):
        assert ours.startswith(cut.rstrip())  # perf cuts a long one short.
    theirs = re.findall(r"OP (.*)\|LVL.*\|SNP (.*)\|TLB (.*)\|LCK (.*)\|BLK +(\S+)", whole)
    keys, ours = ("op", "snoop", "tlb", "locked", "blocked"), Counter()
    for row in rows_of("mem", "report", varied, "--sort", ",".join(keys)):
        ours[tuple(row[key] for key in keys)] += row["samples"]
    assert ours == Counter(theirs)


def test_variables_are_named_even_without_the_binary(program, tmp_path):
    gone = tmp_path / "gone"
    gone.write_bytes(program.read_bytes())
    pdata("archive", false_sharing(gone, ">").write(tmp_path / "bare"), "-o", tmp_path / "data")
    gone.unlink()
    words = "report", "--mem-mode", "--file-only", "-i", tmp_path / "data"
    rows = rows_of(*words, "--sort", "op,data_symbol,data_symoff")
    assert {
        (row["op"], row["data_symbol"], row["data_symoff"]): row["samples"] for row in rows
    } == {
        ("LOAD", "statistics", "statistics"): 200,
        ("LOAD", "statistics", "statistics+0x8"): 100,
        ("STORE", "statistics", "statistics"): 200,
        ("STORE", "statistics", "statistics+0x8"): 100,
        ("LOAD", "limit", "limit"): 300,
        ("LOAD", None, None): 30,
    }


def test_type_keeps_loads_or_stores(built):
    for kind, count in ("load", 630), ("store", 300), ("load,store", 930):
        rows = rows_of("mem", "report", "-i", built, "--type", kind)
        assert sum(row["samples"] for row in rows) == count


def test_page_faults_name_the_variable_that_was_touched(tmp_path):
    """A real recording, of a position-independent program with its variable in zeroed memory."""
    program = compile_program("contended.c", tmp_path / "contended", "-pthread")
    data = tmp_path / "data"
    pdata("mem", "record", "-e", "page-faults:u", "-c", "1", "-o", data, "--", program)
    program.unlink()
    rows = rows_of("mem", "report", "-i", data, "--file-only", "--sort", "symbol,data_symbol")
    (row,) = [row for row in rows if row["data_symbol"] == "pages"]
    assert row["symbol"] == "main" and 63 <= row["samples"] <= 64


def perf_c2c(data, *arguments):
    return perf("c2c", "report", "-f", "--stdio", "-i", data, *arguments).stdout


def test_c2c_totals_are_perfs(data):
    theirs = dict(re.findall(r"^  (\S.*?) +: +(\d+)$", perf_c2c(data, "--stats"), re.M))
    text = pdata("c2c", "report", data, "--stats", "--show-all").stdout
    ours = re.findall(r"^  (\S.*?)  +(\d+) +\d+$", text, re.M)
    assert len(ours) == 30 and dict(ours) == {words: theirs[words] for words, _ in ours}
    report = pdata_json("c2c", "report", data)
    assert report["shared_lines"] == int(theirs["Total Shared Cache Lines"])
    assert report["on_shared_lines"]["loads"] == int(theirs["Load HITs on shared lines"])
    assert report["on_shared_lines"]["stores"] == int(theirs["Store HITs on shared lines"])


@pytest.mark.parametrize("name", ["built", "varied"])
def test_c2c_lines_and_offsets_are_perfs(name, request):
    data = request.getfixturevalue(name)
    table, pareto = perf_c2c(data).split("Shared Data Cache Line Table")[1].split("Pareto")
    report = pdata_json("c2c", "report", data)
    columns = """local_hitm remote_hitm records loads stores store_l1_hit store_l1_miss
        store_no_level fill_buffer_hit l1_hit l2_hit llc_hit local_hitm remote_hit remote_hitm
        local_dram remote_dram""".split()
    theirs = re.findall(r"^ +\d+ +(0x\w+) .*?([\d.]+)% +\d+ +(.*)", table, re.M)
    ours = {line["address"]: line for line in report["lines"]}
    assert ours and len(ours) == len(theirs)
    for address, share, rest in theirs:
        counts = dict(zip(columns, map(int, rest.split())))
        counts["llc_hit"] += counts["local_hitm"]
        if name == "varied":  # perf makes these of the others, and so misses some accesses.
            del counts["records"], counts["loads"]
        assert counts.items() <= ours[address].items()
        assert share == f"{ours[address]['percent']:.2f}"

    theirs = {}
    for line in pareto.split("\n"):
        if heading := re.match(r"(?: +\d+){6} +(0x\w+)$", line):
            address = heading[1]
        elif row := re.match(r"(?: +[\d.]+%){5} +(0x\w+) .* (0x\w+)((?: +\d+){5}) ", line):
            theirs[address, row[1], row[2]] = [int(word) for word in row[3].split()]
    ours = {(row["address"], row["offset"], row["ip"]): row for row in report["accesses"]}
    assert ours.keys() == theirs.keys()
    for key, (remote, local, _, records, cpus) in theirs.items():
        assert ours[key]["cpu_count"] == cpus
        if name == "built":
            assert ours[key]["records"] == records
            assert abs(ours[key].get("remote_cycles", 0) - remote) <= 0.5
            assert abs(ours[key].get("local_cycles", 0) - local) <= 0.5


def test_c2c_finds_the_false_sharing(built):
    report = pdata_json("c2c", "report", built)
    (line,) = report["lines"]
    assert (line["variable"], line["local_hitm"], line["remote_hitm"]) == ("statistics", 240, 60)
    keys = "offset", "variable", "symbol", "threads", "cpus", "nodes", "loads", "stores"
    assert [tuple(row[key] for key in keys) for row in report["accesses"]] == [
        ("0x0", "statistics", "count_reads", "100:reader", "0,1", "0", 200, 0),
        ("0x0", "statistics", "count_reads", "100:reader", "0,1", "0", 0, 200),
        ("0x8", "statistics+0x8", "count_writes", "101:writer", "2,3", "1", 100, 0),
        ("0x8", "statistics+0x8", "count_writes", "101:writer", "2,3", "1", 0, 100),
    ]
    assert re.search(
        r"0x8 .* count_writes +contended +contended.c:\d+", pdata("c2c", "report", built).stdout
    )
    rows = csv.DictReader(
        io.StringIO(pdata("c2c", "report", built, "--csv", "--coalesce", "tid").stdout)
    )
    assert [(row["tid"], row["records"]) for row in rows] == [("100", "400"), ("101", "200")]
    assert pdata_json("c2c", "report", built, "-d", "peer")["lines"] == []


def test_a_line_is_the_same_memory_and_not_the_same_address(program, tmp_path):
    recording, hitm = Accesses(program), source(LOAD, HIT | L3, HITM)
    recording.start(200, "other")
    ip = recording.symbols["main"]
    for pid, start in (PID, 1 << 40), (200, 1 << 41):
        recording.mmap(pid, start, 4096, "/dev/shm/ring", prot=3, inode=9)
        for address in start + 64, start + 64, HEAP:
            recording.access(ip, address, hitm, 90, pid, pid=pid)
        recording.access(ip, start + 8, source(STORE, HIT | L1), 0, pid, pid=pid)
    data = recording.write(tmp_path / "data")

    def lines(*arguments):
        report = pdata_json("c2c", "report", data, *arguments)
        return [(line["owner"], line["records"]) for line in report["lines"]]

    private = [("process 100", 1), ("process 200", 1)]
    assert lines() == [("/dev/shm/ring inode 9", 4), *private]
    assert lines("--double-cl") == [("/dev/shm/ring inode 9", 6), *private]


@pytest.mark.parametrize("command", ["mem report", "report --mem-mode", "c2c report"])
def test_a_recording_without_accesses_is_told_how_to_get_them(command, tmp_path):
    said = pdata(*command.split(), Recording().write(tmp_path / "data"), status=1).stderr
    assert "pdata mem record" in said
