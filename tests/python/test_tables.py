"""Samples, groups and code as the Arrow libraries take them."""

import collections
import datetime
import os
import shutil
import signal
import sys
import threading
import warnings

import duckdb
import pdata
import polars
import pyarrow
import pytest
import waiting
from builder import CALLCHAIN, CONTEXT_USER, Recording
from commands.test_trace_arm import TURN, UNFORMATTED, loop, looping
from support import PDATA, ROOT, SHARED, manifest, pdata_json, perf, run, shared

BPF = ROOT / "tests/fixtures/bpf.data"
WAITS = ROOT / "tests/fixtures/waits.data"
KEYS = ["event", "comm", "dso", "symbol"]
MANY, DEPTH = 1_000_000, 20


def quietly(path, **options):
    return pdata.open(path, warn=False, **options)


def totals(rows, keys=KEYS):
    sums = collections.defaultdict(lambda: (0, 0))
    for row in rows:
        key = tuple(row.get(name) for name in keys)
        sums[key] = sums[key][0] + row["samples"], sums[key][1] + row["period"]
    return dict(sums)


def reported(path, *words, keys=KEYS):
    report = pdata_json("report", "--no-children", *words, path, status=(0, 3))
    rows = [{"event": each["name"], **row} for each in report["events"] for row in each["rows"]]
    return totals(rows, keys)


def check_sums(path, *words, keys=KEYS, **options):
    expected = reported(path, "--sort", ",".join(keys[1:]), *words, keys=keys)
    recording = quietly(path)
    samples = recording.samples([*keys, "samples", "period"], **options)
    table = samples.to_arrow()
    table.validate(full=True)
    sums = table.group_by(keys).aggregate([("samples", "sum"), ("period", "sum")])
    assert totals(sums.rename_columns([*keys, "samples", "period"]).to_pylist(), keys) == expected
    sql = f"SELECT {', '.join(keys)}, sum(samples), sum(period) FROM samples GROUP BY ALL"
    assert {row[:-2]: row[-2:] for row in duckdb.sql(sql).fetchall()} == expected
    assert totals(recording.query(keys, **options), keys) == expected
    return expected


@pytest.mark.parametrize("entry", manifest())
def test_sums_equal_the_report(entry):
    check_sums(entry["path"])


@pytest.mark.slow
def test_sums_of_the_other_shared_recordings():
    folders = [shared(name) for name in ("waits", "hardware", "cases")]
    found = [path for each in folders for path in each.rglob("*") if ".data" in path.suffixes]
    paths = [path for path in found if path.suffix in (".data", ".zst", ".gz", ".xz")]
    assert len(paths) > 5, SHARED
    for path in paths:
        check_sums(path)


@pytest.mark.parametrize("stage", ["off-cpu", "wall", "wakers"])
def test_stages(stage):
    assert check_sums(WAITS, f"--{stage}", stage=stage)


def test_branches():
    keys = ["event", "dso_from", "dso_to", "symbol_to"]
    assert check_sums(shared("corpus/quipper-branch-4.14.data"), "-b", keys=keys, stage="branches")


def test_hardware_traces(tmp_path):
    made = looping(tmp_path)
    made.trace(loop(30).data, 0, 1, UNFORMATTED)
    path = made.write(tmp_path / "trace.data")
    assert [row["ip"] for row in quietly(path).samples("ip", itrace="i1i")] == TURN * 30
    assert check_sums(path, "--itrace=b", itrace="b")


def test_selection():
    words = ["--where", 'comm == "bpf_workload"', "--time", "0%-50%", "--event", "cpu-clock"]
    part = check_sums(BPF, *words, where=words[1], time=words[3], events=[words[5]])
    assert part and part != reported(BPF)


def test_samples_are_those_of_perf_in_its_order():
    shown = perf("script", "--ns", "-G", "-F", "tid,time,period", "-i", BPF).stdout
    expected = [
        tuple(map(int, line.split()))
        for line in shown.replace(".", "").replace(":", "").splitlines()
    ]
    rows = quietly(BPF).samples("tid,time,period")
    assert [tuple(row.values()) for row in rows] == expected


@pytest.mark.parametrize("inlines", [False, True])
def test_stacks_are_those_of_the_folded_export(inlines):
    words = ["--format", "folded", "--inline" if inlines else "--no-inline", "-o", "-", BPF]
    folded = run(PDATA, "export", *words).stdout.splitlines()
    expected = collections.Counter()
    for stack, period in (line.rsplit(" ", 1) for line in folded):
        expected[tuple(name for name in stack.split(";")[:0:-1] if name[0] != "[")] += int(period)
    recording = quietly(BPF, inlines=inlines)
    tables = [recording.samples("stack,period")] + [recording.query("stack")] * (not inlines)
    for table in tables:
        ours = collections.Counter()
        for row in table:
            ours[tuple(name for name in row["stack"] if name != "[unknown]")] += row["period"]
        assert ours == expected


def test_every_library_sees_the_same_values():
    samples = quietly(BPF).samples("time,comm,symbol,srcfile,stack,dsos=stack(dso),ip,raw,cgroup?")
    rows = list(samples)
    assert len(rows) > 1000 and None in {row["srcfile"] for row in rows}
    assert pyarrow.table(samples).to_pylist() == rows
    assert polars.DataFrame(samples).to_dicts() == rows
    assert duckdb.sql("FROM samples").fetchall() == [tuple(row.values()) for row in rows]
    frame = samples.to_pandas()
    assert list(frame.columns) == samples.columns and frame["symbol"].dtype == "category"
    assert frame["ip"].tolist() == [row["ip"] for row in rows]


def test_a_query_has_its_keys_and_measures():
    recording = quietly(BPF)
    assert recording.query(by=["symbol"]).columns == ["symbol", "samples", "period"]
    assert quietly(WAITS).query(by=["comm"]).columns == ["event", "comm", "samples", "period"]
    rows = pdata_json("report", "--sort", "symbol", BPF)["events"][0]["rows"]
    ours = recording.query("symbol", "samples,overhead_children")
    assert [(row["symbol"], row["samples"], row["children_period"]) for row in ours] == [
        (row["symbol"], row["samples"], row["children"]["period"]) for row in rows
    ]


def test_system_calls_and_payloads(tmp_path):
    made = waiting.Waits(waiting.SYSCALLS)
    for number, (start, length) in enumerate(
        [(10**9, 30), (10**9 + 50, 70), (2 * 10**9, 500)]
    ):
        made.enter(start, 1, 0, number)
        made.leave(start + length, 1, 0, -2)
    made.features[29] = made.pack("IIQQ", 1, 1, 86400 * 10**9, 10**9)
    recording = quietly(made.write(tmp_path / "calls.data"))
    calls = recording.samples("syscall,duration,arg0,failed", stage="syscalls")
    assert [tuple(row.values()) for row in calls] == [
        ("read", length, number, True) for number, length in enumerate([30, 70, 500])
    ]
    second = datetime.timedelta(seconds=1)
    steps = recording.query("wall_time", "sum(duration)", stage="syscalls", time_quantum=second)
    day = datetime.datetime(1970, 1, 2, tzinfo=datetime.timezone.utc)
    assert dict(zip(*pyarrow.table(steps).to_pydict().values())) == {day: 100, day + second: 500}
    assert [row["ret"] for row in recording.samples("ret")] == [None, -2] * 3
    assert next(iter(recording.samples("raw")))["raw"][:2] == b"\1\0"
    assert "ret" in recording.fields() and "duration" in recording.fields(stage="syscalls")


def test_events_and_features():
    header = perf("report", "--header-only", "-i", BPF).stdout
    recording = quietly(BPF)
    features = {name: feature.value for name, feature in recording.features.items()}
    assert [(each.name, each.has_stacks) for each in recording.events] == [("cpu-clock", True)]
    assert f"os release : {features['OSRELEASE']}\n" in header
    assert f"nrcpus online : {features['NRCPUS']['online']}\n" in header
    assert " ".join(features["CMDLINE"]) in header
    listed = perf("buildid-list", "-i", BPF).stdout.split()
    assert [
        word for each in features["BUILD_ID"] for word in (each["build_id"], each["filename"])
    ] == listed
    (row,) = recording.query("host,kernel,kernel_build_id")
    assert f"hostname : {row['host']}\n" in header and row["kernel"] == features["OSRELEASE"]
    assert row["kernel_build_id"] == listed[listed.index("[kernel.kallsyms]") - 1]


def test_annotation_and_images():
    recording = quietly(BPF)
    symbols = pdata_json("annotate", "-i", BPF, "bpf_*")["symbols"]
    ours = [
        (row["text"], row["bytes"].hex(), row["samples"]) for row in recording.annotate("bpf_*")
    ]
    listed = [each for symbol in symbols for each in symbol["instructions"]]
    assert ours == [(each["text"], each["bytes"], each["samples"]) for each in listed]
    codes = {(each["name"], "".join(i["bytes"] for i in each["instructions"])) for each in symbols}
    images = {(row["name"], row["code"].hex()) for row in recording.images()}
    assert len(images) > 5 and images <= codes


def test_any_bytes_in_names_and_paths(tmp_path):
    made = Recording()
    made.comm(1, b"\xff\x1b[2J")
    made.comm(2, b"\xfe\x1b[2J")
    made.mmap(1, 0x1000, 0x1000, "/gone/\x1b[2J")
    for pid in 1, 2:
        made.sample(0x1000, pid)
    samples = quietly(made.write(tmp_path / os.fsdecode(b"\xff.data"))).samples("comm,symbol")
    assert samples.to_pandas()["comm"].tolist() == ["\ufffd\x1b[2J"] * 2
    assert "/gone/\\x1b[2J" in samples.caveats[0]


def test_functions_whose_names_become_alike_share_a_category(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp/perf-1.map").write_bytes(b"1000 100 f\xff\n1100 100 f\xfe\n")
    made = Recording(sample_type=CALLCHAIN)
    made.mmap(1, 0x1000, 0x1000, "//anon")
    for ip in 0x1010, 0x1110:
        made.sample(ip, 1, chain=[CONTEXT_USER, ip, 0x1120, 0x1F00])
    samples = quietly(made.write(tmp_path / "jit.data"), symfs=tmp_path).samples("symbol,stack")
    table = pyarrow.table(samples)
    assert table["symbol"].chunk(0).dictionary.to_pylist() == ["f\ufffd"]
    assert table["stack"].to_pylist() == [["f\ufffd", "f\ufffd", "[unknown]"]] * 2
    assert table["stack"].chunk(0).values.dictionary.to_pylist() == ["f\ufffd", "[unknown]"]


def test_errors_name_the_file_and_the_cause(tmp_path):
    with pytest.raises(pdata.FileError, match="cannot open .*absent: No such file"):
        pdata.open(tmp_path / "absent")
    with pytest.raises(pdata.FormatError, match="README.md is not a recording"):
        pdata.open(ROOT / "README.md")
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(pdata.QueryError, match="fifo is no regular file"):
        pdata.open(tmp_path / "fifo")
    recording = quietly(BPF)
    with pytest.raises(pdata.QueryError, match="no field 'sybmol'\nChoose from comm"):
        recording.samples(["sybmol"])
    with pytest.raises(pdata.NotFoundError, match="Did you mean mix"):
        recording.annotate("mxi")


def test_damage_is_reported_and_the_rest_is_read(tmp_path):
    made = Recording()
    for time in range(1, 11):
        made.sample(0x1000, time=time)
    made.records.insert(5, made.pack("IHHQ", 9, 2, 16, 1))
    path = made.write(tmp_path / "damaged.data")
    offset = made.file().index(made.records[5])
    recording = pdata.open(path)
    samples = recording.samples("time")
    with pytest.warns(pdata.DamageWarning, match=f"damaged.data: offset {offset:#x}: ") as heard:
        assert pyarrow.table(samples)["time"].to_pylist() == list(range(1, 11))
    assert heard[0].filename == __file__
    assert recording.faults == samples.faults == [str(heard[0].message)]
    with warnings.catch_warnings():
        warnings.simplefilter("error", pdata.DamageWarning)
        with pytest.raises(pdata.DamageWarning):
            recording.query("pid")
        with pytest.raises(duckdb.Error, match="damaged.data: offset"):
            duckdb.sql("SELECT sum(time) FROM samples").fetchall()


def test_a_file_that_shrinks_is_an_error(tmp_path):
    path = shutil.copy(WAITS, tmp_path)
    samples = quietly(path).samples()
    assert len(list(samples)) > 100
    os.truncate(path, 20000)
    with pytest.raises(OSError, match="waits.data has changed"):
        pyarrow.table(samples)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its threads differ from batch to batch."""
    made = Recording(sample_type=CALLCHAIN)
    for pid in range(1, 11):
        made.comm(pid, f"t{pid}")
        made.sample(0x1000, pid, pid, chain=[CONTEXT_USER, *range(0x1000, 0x1000 + DEPTH)])
        made.records[-1] *= MANY // 10
    path = made.write(tmp_path_factory.mktemp("large") / "large.data")
    yield path
    path.unlink()


def test_batches_add_up(large):
    samples = quietly(large).samples("comm,symbol")
    table = samples.to_arrow()
    assert table["comm"].num_chunks > 5
    counts = table.group_by("comm").aggregate([([], "count_all")]).to_pydict()
    assert dict(zip(*counts.values())) == {f"t{pid}": MANY // 10 for pid in range(1, 11)}
    assert duckdb.sql("SELECT count(DISTINCT comm), count(*) FROM samples").fetchone() == (10, MANY)


STREAM = """
import sys, pdata, pyarrow
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
samples = pdata.open(sys.argv[1], warn=False, threads=2).samples("stack,stack(dso),time,pid,ip")
before = peak()
size = sum(batch.nbytes for batch in pyarrow.RecordBatchReader.from_stream(samples))
print(size, peak() - before)
"""


def test_streaming_holds_a_few_batches(large):
    size, growth = map(int, run(sys.executable, "-c", STREAM, large).stdout.split())
    assert size > 180 << 20 and growth < 100 << 20


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


@pytest.mark.parametrize("ask", ["query", "to_arrow", "iterate"])
def test_ctrl_c_stops_the_reading(large, ask):
    """The handler raises only if it is run with the second pass over the file under way."""
    recording, size = quietly(large, threads=1), large.stat().st_size
    many = ",".join(f"s{n}=stack" for n in range(4))
    questions = {
        "query": lambda: recording.query("stack,parent"),
        "to_arrow": lambda: recording.samples(many).to_arrow(),
        "iterate": lambda: list(recording.samples(many, where='stack ~ "*x*" || parent == "x"')),
    }

    def interrupt(number, frame):
        if 1.0 < (bytes_read() - start) / size < 1.9:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    start = bytes_read()
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            questions[ask]()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def test_other_threads_run_meanwhile(large):
    """With so long an interval, the other thread gets the GIL only if it is let go of."""
    recording, go, ran = quietly(large), threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any(recording.query("stack") and ran for _ in range(20))
    finally:
        sys.setswitchinterval(interval)
        other.join()
