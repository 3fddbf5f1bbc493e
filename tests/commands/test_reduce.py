"""archive --merge and --max-size: small files that still tell the truth, to pdata and to perf."""

import base64
import functools
import gzip
import random
import re
import struct
from collections import Counter

import pytest
from archiving import annotations, archive, build, every_byte, folded_stacks, record
from builder import CALLCHAIN, CONTEXT_USER, RAW, Recording
from capturing import symbol
from containers import samples
from support import ROOT, manifest, need, pdata, pdata_json, perf, run

MILLISECOND, SECOND = 10**6, 10**9
BASE, WEIGHT = 0x400000, 1 << 14


def perf_periods(path, *options):
    """By command, thread and the object and address of each frame, as perf reads them."""
    periods = Counter()
    fields = ("-F", "comm,tid,period,ip,dso", "--no-inline")
    for block in perf("script", *fields, *options, "-i", path).stdout.strip().split("\n\n"):
        comm, tid, period, *frames = block.split()
        periods[(comm, tid, *frames)] += int(period)
    return periods


def report(path, *options):
    return pdata_json("report", "--file-only", "-i", path, *options)


def rows(path, keys="comm,dso,symbol", *options):
    found = report(path, "--no-children", "--sort", keys, *options)["events"]
    return sorted(repr((event["name"], row)) for event in found for row in event["rows"])


def chains(**more):
    return Recording(sample_type=CALLCHAIN, **more)


def put(recording, time, *stack, **more):
    recording.sample(stack[0], time=time, chain=[CONTEXT_USER, *stack], **more)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("reduce"))


@pytest.fixture(scope="module")
def recorded(program):
    return record(program.with_name("perf.data"), "-g", program, "work:150")


@pytest.mark.parametrize("options", ["--merge", "--time-quantum 20ms", "--merge --redact"])
def test_merging_keeps_every_period_and_count(recorded, tmp_path, options):
    whole = archive(recorded, tmp_path / "whole", *{"--redact"} & {*options.split()})
    merged = archive(recorded, tmp_path / "merged", *options.split())
    assert len(samples(merged)) < len(samples(whole))
    assert perf_periods(merged) == perf_periods(whole)
    assert rows(merged) == rows(whole)
    assert folded_stacks(merged, "--file-only") == folded_stacks(whole, "--file-only")
    assert annotations(merged, "*", "--file-only") == annotations(whole, "*", "--file-only")
    assert pdata_json("verify", merged)["checksums"] == "all"
    again = archive(merged, tmp_path / "again", "--merge", "--redact")
    assert report(again)["events"][0]["samples"] == len(samples(whole))


def test_saved_stacks_are_merged_as_call_chains(program, tmp_path):
    source = record(tmp_path / "perf.data", "--call-graph", "dwarf", program, "work:100")
    merged = archive(source, tmp_path / "merged", "--merge")
    assert len(samples(merged)) < len(samples(source))
    assert folded_stacks(merged, "--file-only", "--inline") == folded_stacks(source, "--inline")
    assert report(merged)["caveats"]["reduced"]["unwound"]

    size = archive(source, tmp_path / "whole").stat().st_size
    kept = archive(source, tmp_path / "kept", "--max-size", size)
    assert "stack_user" in samples(kept)[0] and "reduced" not in report(kept)["caveats"]
    unwound = archive(source, tmp_path / "unwound", "--max-size", kept.stat().st_size - 1)
    assert len(samples(unwound)) == len(samples(source))
    assert not report(unwound)["caveats"]["reduced"]["merged"]


@pytest.mark.parametrize("order", "<>")
def test_nothing_is_merged_across_a_change(tmp_path, order):
    """One address means three files under two names, and another two versions of a program."""
    recording, program = chains(order=order), 0xFFFFFFFFC0000000
    recording.comm(1, "before")
    recording.mmap(1, BASE, 0x1000, "/first")
    recording.ksymbol(program, 64, "bpf_prog_0000000000000001_old", time=1)
    for time in range(10, 400):
        if time == 100:
            recording.mmap(1, BASE, 0x1000, "/second", time=time)
        elif time == 150:
            recording.ksymbol(program, 64, "bpf_prog_0000000000000001_old", time, unregister=True)
            recording.ksymbol(program, 64, "bpf_prog_0000000000000002_new", time)
        elif time == 200:
            recording.comm(1, "after", time=time)
        elif time == 300:
            recording.mmap(1, BASE, 0x1000, "/third", time=time)
        else:
            put(recording, time, BASE + 16, period=time)
            recording.sample(program + 8, time=time, period=1000 + time)
    source = recording.write(tmp_path / "perf.data")
    merged = archive(source, tmp_path / "merged", "--merge")
    assert len(samples(merged)) == len(rows(source)) == 7
    assert rows(merged) == rows(source)
    assert perf_periods(merged) == perf_periods(source)


def test_a_quantum_keeps_a_timeline_and_the_duration(tmp_path):
    recording = chains()
    for step in range(3000):
        put(recording, SECOND + step * MILLISECOND, BASE + step // 700, period=step + 1)
    source = recording.write(tmp_path / "perf.data")
    merged = archive(source, tmp_path / "merged", "--time-quantum", "500ms")

    def timeline(path):
        periods = Counter()
        for each in samples(path):
            periods[int(each["time"]) // (SECOND // 2), each["ip"]] += each["period"]
        return periods

    assert timeline(merged) == timeline(source) and len(samples(merged)) == len(timeline(source))
    times = [int(each["time"]) for each in samples(merged)]
    assert (min(times), max(times)) == (SECOND, SECOND + 2999 * MILLISECOND)


def test_what_cannot_be_merged_is_left_alone_and_named(tmp_path):
    recording = chains()
    recording.event("output", RAW, config=10)
    recording.event("loads", WEIGHT, kind=4)
    for time in range(1, 31):
        recording.sample(BASE, time=time, event=time % 3, rest=bytes(8 * (time % 3 == 2)))
    source = recording.write(tmp_path / "perf.data")
    said = pdata("archive", source, "--merge", "-o", tmp_path / "merged").stderr
    assert "output were left alone, since their order matters" in said
    assert "loads were left alone, since their payloads matter" in said
    kept = Counter(each["event"] for each in samples(tmp_path / "merged"))
    assert kept == {"cpu-clock": 1, "output": 10, "loads": 10}


def test_deferred_stacks_are_joined_and_then_merged(tmp_path):
    recording, kernel = chains(), 2**64 - 2**20
    name, attr, sample_type = recording.events[0]
    flags = struct.pack("<Q", 1 << 18 | 3 << 38)
    recording.events[0] = (name, attr[:40] + flags + attr[48:], sample_type)
    for cookie in range(1, 6):
        recording.sample(kernel, time=cookie, chain=[2**64 - 128, kernel, 2**64 - 640, cookie])
        recording.side(22, recording.pack("4Q", cookie, 2, BASE, BASE + 8), pid=1, time=cookie)
    merged = archive(recording.write(tmp_path / "perf.data"), tmp_path / "merged", "--merge")
    ((frames, period),) = perf_periods(merged).items()
    assert period == 5 and frames[2::2] == (f"{kernel:x}", "400000", "400008")


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """A program of 300 functions, and 15,000 samples in it from 150 short processes."""
    folder, choose = tmp_path_factory.mktemp("crowd"), random.Random(1)
    names = [f"function_{n}" for n in range(300)]
    source = "volatile long v; int main(void) { return 0; }\n"
    for name in names:
        body = "".join(f"v = v * {choose.getrandbits(30)};\n" for _ in range(12))
        source += f"void {name}(void) {{\n{body}}}\n"
    program = folder / "crowd"
    run(need("gcc"), "-g", "-no-pie", "-xc", "-", "-o", program, input=source)
    first, offset, size = symbol(program, names[0])
    weights = [1 / n**1.2 for n in range(1, 301)]

    recording = chains()
    recording.comm(1, "shell")
    for pid in range(2, 152):
        recording.fork(pid, 1, time=pid * SECOND)
        recording.comm(pid, f"worker{pid % 3}", time=pid * SECOND + 1, is_exec=True)
        for n in range(4):
            place = choose.getrandbits(32) << 12
            recording.mmap(pid, place, 4096, f"/lib/unused{n}", time=pid * SECOND + 2)
        recording.mmap(pid, first - offset, 1 << 20, program, time=pid * SECOND + 2)
        for step in range(67):
            stack = [first + size * n + 4 for n in choose.choices(range(300), weights, k=3)]
            time = pid * SECOND + step * MILLISECOND + choose.randrange(10, MILLISECOND)
            for repeat in range(1 + step % 2):
                put(recording, time + choose.randrange(9999), *stack, pid=pid, period=1000)
    path = recording.write(folder / "perf.data")
    return archive(path, folder / "whole"), archive(path, folder / "merged", "--merge")


@functools.cache
def shares(path, children=False):
    """Each function's share in points, from the stacks alone."""
    found = Counter()
    for line in folded_stacks(path, "--file-only"):
        stack, period = line.split(";", 1)[1].split()
        names = stack.split(";")
        found.update(dict.fromkeys(["total", *(names if children else names[-1:])], int(period)))
    return Counter({name: 100 * period / found["total"] for name, period in found.items()})


def fitted(source, folder, size, *options):
    path = archive(source, folder / f"fitted-{size}", "--max-size", size, *options)
    assert path.stat().st_size <= size
    return path, report(path)["caveats"].get("reduced")


def test_the_cheapest_loss_comes_first(crowd, tmp_path):
    whole, merged = (path.stat().st_size for path in crowd)
    assert fitted(crowd[0], tmp_path, whole)[1] is None
    _, lost = fitted(crowd[0], tmp_path, (whole + merged) // 2)
    assert lost["merged"] and "time_quantum" in lost and "functions" not in lost
    assert "functions" not in fitted(crowd[0], tmp_path, merged)[1]

    path, lost = fitted(crowd[0], tmp_path, merged - 5000)
    assert not lost["thinned"] and 20 < lost["functions_with_code"] < lost["functions"]
    assert rows(path) == rows(crowd[0])
    assert annotations(path, "function_0", "--file-only") == annotations(crowd[0], "function_0")
    coldest = min(shares(path), key=shares(path).get)
    result = pdata("annotate", "--file-only", "-i", path, coldest, status=(0, 1))
    assert "left out to fit a size" in result.stderr


@pytest.mark.parametrize("size, options", [(40000, ()), (14000, ("--redact",))])
def test_thinning_keeps_the_totals_and_tells_its_error(crowd, tmp_path, size, options):
    path, lost = fitted(crowd[0], tmp_path, size, *options)
    assert lost["thinned"] and path.stat().st_size > size * 0.85
    assert lost["stored_samples"] == len(samples(path))
    before, after = (report(each)["events"][0] for each in (crowd[0], path))
    assert (after["samples"], after["period"]) == (before["samples"], before["period"])
    assert sum(perf_periods(path).values()) == before["period"]
    assert all(key[0].startswith("worker") and "crowd" in key[3] for key in perf_periods(path))
    for children, stated in (False, lost["self_error"]), (True, lost["children_error"]):
        true, kept = shares(crowd[0], children), shares(path, children)
        error = max(abs(true[name] - kept[name]) for name in true)
        assert error == pytest.approx(stated, abs=0.001) and error < 1.5
    assert annotations(path, "function_0", "--file-only")[0]["instructions"]
    assert b"unused" not in every_byte(path)

    again = archive(crowd[0], tmp_path / "again", "--max-size", size, *options, "--threads", 1)
    assert again.read_bytes() == path.read_bytes()


def test_the_loss_shows_wherever_the_file_is_read(crowd, tmp_path):
    said = pdata("archive", crowd[0], "--max-size", "20K", "-o", tmp_path / "small").stderr
    error = re.search(r"off by up to [\d.]+ points", said)[0]
    assert (tmp_path / "small").stat().st_size <= 20000
    for command in "verify", "verify --summary", "report":
        result = pdata(*command.split(), "-i", tmp_path / "small")
        assert error in (result.stderr if command == "report" else result.stdout)
    page = pdata("export", "--format", "html", "-o", "-", tmp_path / "small").stdout
    assert error.encode() in gzip.decompress(base64.b64decode(re.search(r"H4sI[\w+/=]+", page)[0]))


def test_a_selection_and_a_pipe_fit_too(crowd, tmp_path):
    command = ("archive", crowd[0], "--comm", "worker1", "--max-size", "15K", "-o", "-")
    (tmp_path / "pipe").write_bytes(pdata(*command, text=False).stdout)
    assert (tmp_path / "pipe").stat().st_size <= 15000
    periods = perf_periods(tmp_path / "pipe")
    assert {key[0] for key in periods} == {"worker1"}
    assert sum(periods.values()) == report(crowd[0], "--comm", "worker1")["events"][0]["period"]


def test_a_size_that_cannot_be_met_names_one_that_can(crowd, tmp_path):
    (tmp_path / "out").write_text("old")
    said = pdata("archive", crowd[0], "--max-size", "1K", "-o", tmp_path / "out", status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    size = re.search(r"--max-size (\d+)K", said)[1]
    fitted(crowd[0], tmp_path, int(size) * 1000)


def test_bpf_code_is_kept_for_the_hottest(tmp_path):
    source = ROOT / "tests/fixtures/bpf.data"
    path, lost = fitted(source, tmp_path, 30000)
    assert lost["functions_with_code"] < lost["functions"]
    before, after = (annotations(each, "mix", "--file-only")[0] for each in (source, path))
    assert after["samples"] == before["samples"] > 0
    for key in "text", "source":
        assert [i.get(key) for i in after["instructions"]] == [
            i.get(key) for i in before["instructions"]
        ]
    assert lost["thinned"] or rows(path) == rows(source)


@pytest.mark.parametrize("size", ["0", "5X", "-1M", "nan"])
def test_a_bad_size_is_refused(recorded, tmp_path, size):
    pdata("archive", recorded, f"--max-size={size}", "-o", tmp_path / "out", status=2)


@pytest.mark.slow
@pytest.mark.parametrize("entry", manifest())
def test_outside_recordings_merge_and_fit(entry, tmp_path):
    def totals(path):
        found = pdata_json("report", "--file-only", "-i", path, status=(0, 3))["events"]
        return [(event["name"], event["period"]) for event in found]

    common = ("archive", entry["path"], "--file-only", "-o")
    pdata(*common, tmp_path / "whole", status=(0, 3))
    pdata(*common, tmp_path / "merged", "--merge", status=(0, 3))
    assert rows(tmp_path / "merged") == rows(tmp_path / "whole")
    said = pdata(*common, tmp_path / "least", "--max-size", 1, status=1).stderr
    size = re.search(r"--max-size (\d+K)", said)[1]
    pdata(*common, tmp_path / "least", "--max-size", size, status=(0, 3))
    assert totals(tmp_path / "least") == totals(tmp_path / "whole")
