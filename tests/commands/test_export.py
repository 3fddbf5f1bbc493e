"""Each export, in the program that it is meant for."""

import base64
import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
import scenes
from browser import Chromium
from builder import CALLCHAIN, CONTEXT_USER, Recording
from scenes import BPF_NAME, TWO_EVENTS, reported
from support import ROOT, manifest, need, pdata, pdata_json, perf, run

FORMATS = "html", "svg", "folded", "pprof", "firefox", "speedscope"
NODE_MODULES = ROOT / "build-node" / "node_modules"
SAMPLES, PERIOD = 0, 1


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return scenes.Program(tmp_path_factory.mktemp("export") / "shares")


@pytest.fixture(scope="module")
def made_up(program):
    return scenes.two_events(program, program.path.with_name("made-up.data"))


@pytest.fixture(scope="module")
def real(program):
    return scenes.record(program, program.path.with_name("real.data"))


@pytest.fixture(scope="module")
def hostile(program):
    return scenes.hostile(program.path.with_name("hostile.data"))


@pytest.fixture(scope="module", params=["made_up", "real", "hostile"])
def recording(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Chromium(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def export(output, *arguments):
    pdata("export", "-o", output, *arguments)
    return output


def folded(*arguments, **options):
    lines = pdata("export", "--format", "folded", *arguments, **options).stdout.split("\n")[:-1]
    stacks = {stack: int(period) for stack, period in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def check_totals(events, recording, column):
    """`events` has, for each event in order, a viewer's own weight of each function."""
    expected = reported(recording)
    assert len(events) == len(expected)
    for found, functions in zip(events, expected.values()):
        assert sum(found.values()) == sum(tally[column] for tally in functions.values()) > 0
        for name, tally in functions.items():
            if name and name.isidentifier():
                assert found[name] == tally[column], name


def pprof(*arguments):
    return run(need("go"), "tool", "pprof", *arguments).stdout


def svg_titles(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}title")]


def test_report_has_the_made_up_totals(made_up):
    assert reported(made_up) == TWO_EVENTS


def test_folded_keeps_events_apart_and_weighs_by_period(made_up):
    assert folded(made_up) == {
        "cpu-clock;server;main;parse": 50 * 10**6,
        "cpu-clock;server;main;encode": 50 * 10**6,
        f"cpu-clock;helper;main;flush;{BPF_NAME}": 25 * 10**6,
        "page-faults;server;main;parse": 10,
        "page-faults;server;main;flush": 1000,
    }


def test_folded_follows_the_selection_and_can_show_inlined_calls(made_up):
    assert folded(made_up, "--event", "page-faults", "--inline") == {
        "server;main;parse;spin": 10,
        "server;main;flush;spin": 1000,
    }


def test_folded_has_the_stacks_of_perf_script(real):
    def ours(stack):
        return tuple(name for name in stack if name in ("main", "parse", "encode", "flush"))

    expected, found = Counter(), Counter()
    text = perf("script", "-i", real, "--no-inline", "-F", "period,ip,sym").stdout
    for sample in text.strip().split("\n\n"):
        period, *frames = sample.split("\n")
        expected[ours(frame.split()[1] for frame in reversed(frames))] += int(period)
    for stack, period in folded(real).items():
        found[ours(stack.split(";"))] += period
    assert found == expected


def test_a_stack_ends_where_its_sample_was_taken(tmp_path):
    recording = Recording(sample_type=CALLCHAIN)
    recording.comm(1, "app")
    recording.ksymbol(scenes.KERNEL_CODE, 64, BPF_NAME)
    recording.sample(scenes.KERNEL_CODE, chain=[CONTEXT_USER, 0x1000])
    assert folded(recording.write(tmp_path / "a")) == {f"app;[unknown];{BPF_NAME}": 1}


def test_flamegraph_pl(recording):
    script = need("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    stacks = pdata("export", "--format", "folded", recording).stdout
    result = run("perl", script, input=stacks)
    total = sum(period for event in reported(recording).values() for _, period in event.values())
    assert f"<title>all ({total:,} samples" in result.stdout
    assert "Ignored" not in result.stderr


def test_svg_has_a_graph_for_each_event(made_up, tmp_path):
    titles = svg_titles(export(tmp_path / "a.svg", made_up))
    assert "cpu-clock (125 samples, period 125000000, 100.00%)" in titles
    assert f"{BPF_NAME} (25 samples, period 25000000, 20.00%)" in titles
    assert "flush (1 samples, period 1000, 99.01%)" in titles


@pytest.mark.uninstrumented
def test_svg_zooms_and_searches(made_up, tmp_path, browser):
    browser.open(export(tmp_path / "a.svg", made_up, "--event", "cpu-clock").as_uri())
    whole = browser.box(".graph svg", "cpu-clock")["width"]
    assert browser.box(".graph svg", "encode")["width"] == pytest.approx(0.4 * whole, abs=1)
    browser.click(".graph svg", "encode")
    assert browser.box(".graph svg", "encode")["width"] == pytest.approx(whole, abs=1)
    assert browser.box(".graph svg", "parse")["width"] == 0
    browser.evaluate("window.prompt = () => 'main|flush'")
    browser.click("#search")
    assert sorted(browser.each(".match text")) == ["flush", "main", "main"]
    assert browser.each("#search") == ["main|flush: 100.0%"]
    assert not browser.problems


@pytest.mark.parametrize("column", [SAMPLES, PERIOD])
def test_go_tool_pprof(recording, column, tmp_path):
    path = export(tmp_path / "a.pb.gz", recording)
    events = []
    for index, name in enumerate(reported(recording)):
        options = ["-top", "-noinlines", "-nodefraction=0", f"-sample_index={2 * index + column}"]
        options += ["-unit=ns"] * (column == PERIOD and not name.startswith("page-faults"))
        rows = re.findall(
            r"^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+% +(.*)", pprof(*options, path), re.M
        )
        events.append({function: int(flat) for flat, function in rows})
    check_totals(events, recording, column)


def test_pprof_has_mappings_lines_inlines_and_labels(program, made_up, tmp_path):
    raw = pprof("-raw", export(tmp_path / "a.pb.gz", made_up))
    assert f"{program.path} {program.build_id} [FN][FL][LN][IN]" in raw
    assert "cpu:[1] pid:[10] thread:[server] tid:[10]" in raw
    assert "cpu:[0] pid:[10] thread:[helper] tid:[11]" in raw
    address = hex(program.hot("parse"))
    inner, at, outer, call = run("addr2line", "-fie", program.path, address).stdout.split()
    location = re.search(rf"{address} M=\d+ (\S+) (\S+?:\d+).*\n +(\S+) (\S+?:\d+)", raw)
    assert location.groups() == (inner, at, outer, call)


def test_pprof_has_the_time_of_the_first_sample(tmp_path):
    recording = Recording()
    recording.features[29] = recording.pack("IIQQ", 1, 1, 86400 * 10**9, 5 * 10**9)
    recording.sample(0x1000, time=7 * 10**9)
    path = export(tmp_path / "a.pprof", recording.write(tmp_path / "a"))
    raw = run(need("go"), "tool", "pprof", "-raw", path, env={**os.environ, "TZ": "UTC"}).stdout
    assert "Time: 1970-01-02 00:00:02" in raw


@pytest.mark.uninstrumented
def firefox_functions(folder, *arguments):
    """Each thread's name and functions, as the Firefox Profiler reads an export."""
    tool = need(NODE_MODULES / ".bin" / "profiler-cli")
    environment = {**os.environ, "PROFILER_CLI_SESSION_DIR": str(folder)}

    def ask(*words, status=0):
        return run(tool, *words, "--session", "a", env=environment, status=status)

    loading = ask("load", export(folder / "a.firefox.json", *arguments), status=None)
    try:
        # It waits only half a second for its daemon, which on a busy machine comes later.
        assert loading.returncode == 0 or "did not become ready" in loading.stderr
        assert any(ask("status", status=None).returncode == 0 for _ in range(200))
        for thread in json.loads(ask("thread", "list", "--json").stdout)["threads"]:
            reply = ask("thread", "functions", "--json", "--thread", thread["threadHandle"])
            yield thread["name"], json.loads(reply.stdout)["functions"]
    finally:
        ask("stop", status=None)


def test_firefox_profiler(recording, tmp_path):
    events = [Counter() for _ in reported(recording)]
    for thread, functions in firefox_functions(tmp_path, recording):
        for function in functions:
            events["page-faults" in thread][function["name"]] += function["selfSamples"]
    check_totals(events, recording, SAMPLES)


def test_firefox_profiler_weighs_waits(tmp_path):
    words = ROOT / "tests/fixtures/waits.data", "--off-cpu", "--comm", "writer"
    [(_, functions)] = firefox_functions(tmp_path, *words)
    milliseconds = sum(function["selfSamples"] for function in functions)
    assert milliseconds == pytest.approx(sum(folded(*words).values()) / 1e6)


def test_firefox_samples_keep_their_times(made_up, tmp_path):
    threads = json.loads(export(tmp_path / "a.firefox.json", made_up).read_text())["threads"]
    helper = next(thread for thread in threads if thread["name"] == "helper [cpu-clock]")
    assert (helper["pid"], helper["tid"]) == (10, 11)
    times = [row[1] for row in helper["samples"]["data"]]
    assert times == pytest.approx(range(0, 10000, 400), abs=0.001)


def self_weights(profile, frames):
    """Of one of the "evented" profiles that speedscope saves."""
    weights, stack, last = Counter(), [], 0
    for event in profile["events"]:
        if stack:
            weights[frames[stack[-1]]["name"]] += event["at"] - last
        last = event["at"]
        stack = stack + [event["frame"]] if event["type"] == "O" else stack[:-1]
    return weights


@pytest.mark.uninstrumented
def test_speedscope(recording, tmp_path, browser):
    need(NODE_MODULES / ".bin" / "speedscope")
    content = base64.b64encode(export(tmp_path / "a.speedscope.json", recording).read_bytes())
    loader = tmp_path / "load.js"
    loader.write_bytes(b"speedscope.loadFileFromBase64('a.speedscope.json', '%s')" % content)
    index = NODE_MODULES / "speedscope" / "dist" / "release" / "index.html"
    browser.open(f"{index.as_uri()}#localProfilePath={loader}")
    browser.wait_for("document.body.innerText.includes('Left Heavy')")

    # Have it save what it has understood.
    browser.call("Browser.setDownloadBehavior", behavior="deny")
    browser.evaluate("URL.createObjectURL = (blob) => { window.saved = blob; return '#'; }")
    browser.press("s", control=True)
    saved = json.loads(browser.wait_for("window.saved?.text()"))
    frames = saved["shared"]["frames"]
    check_totals([self_weights(each, frames) for each in saved["profiles"]], recording, PERIOD)


def test_hostile_text_stays_text(hostile, tmp_path):
    start = "</script><img src=x onerror=alert(1)>\"'&"
    [(stack, period)] = folded(hostile).items()
    thread, dso, symbol = stack.split(";")
    assert period == 15 and thread.startswith(start) and symbol.startswith(start)
    assert dso == '[<b>":\\x0a&]' and symbol.endswith("\\x0a\\x1b[31m\\xff\uffff end_12")

    titles = svg_titles(export(tmp_path / "a.svg", hostile))
    assert sum(title.startswith(start) for title in titles) == 3
    assert f"{start};]]>\\x0a\\x1b[31m\\xff" in pprof("-raw", export(tmp_path / "a.pprof", hostile))
    speedscope = json.loads(export(tmp_path / "a.speedscope", hostile).read_bytes().decode())
    assert speedscope["shared"]["frames"][0]["name"].startswith(f"{start};]]>\n")
    firefox = json.loads(export(tmp_path / "a.firefox.json", hostile).read_bytes().decode())
    assert firefox["threads"][0]["name"].startswith(f"{start};]]>\n")


def test_recordings_merge_by_symbol(made_up, tmp_path):
    other = scenes.Program(tmp_path / "shares", "-Wl,-Ttext-segment=0x900000")
    elsewhere = scenes.two_events(other, tmp_path / "other.data")
    tripled = {stack: 3 * period for stack, period in folded(made_up).items()}
    assert folded("-i", made_up, elsewhere, made_up) == tripled
    raw = pprof("-raw", export(tmp_path / "a.pb.gz", made_up, elsewhere))
    assert other.build_id in raw and "tid:" not in raw


@pytest.mark.parametrize("name", ["pprof", "speedscope", "html"])
def test_a_merged_export_does_not_grow_with_the_files(made_up, name, tmp_path):
    few = export(tmp_path / "few", "--format", name, *[made_up] * 2)
    many = export(tmp_path / "many", "--format", name, *[made_up] * 40)
    assert many.stat().st_size < 1.1 * few.stat().st_size


@pytest.mark.parametrize(
    "name, format",
    [
        ("a.HTML", "html"),
        ("a.svg", "svg"),
        ("a.folded", "folded"),
        ("a.pprof", "pprof"),
        ("a.pb.gz", "pprof"),
        ("a.firefox.json", "firefox"),
        ("a.speedscope.json", "speedscope"),
    ],
)
def test_the_name_tells_the_format(made_up, name, format, tmp_path):
    piped = pdata("export", "--format", format, made_up, text=False).stdout
    assert export(tmp_path / name, made_up).read_bytes() == piped


def test_gz_compresses(made_up, tmp_path):
    plain = export(tmp_path / "a.folded", made_up).read_bytes()
    assert gzip.decompress(export(tmp_path / "a.folded.gz", made_up).read_bytes()) == plain


def test_an_unclear_name_is_refused(made_up, tmp_path):
    assert "--format" in pdata("export", made_up, "-o", tmp_path / "a.json", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_failure_spares_the_output_and_the_inputs(made_up, tmp_path):
    output = tmp_path / "a.svg"
    output.write_bytes(made_up.read_bytes())
    pdata("export", "-o", output, made_up, tmp_path / "absent", status=1)
    pdata("export", "-o", output, made_up, output, status=(1, 2))
    assert output.read_bytes() == made_up.read_bytes()


@pytest.mark.parametrize("name", FORMATS)
def test_no_samples(name, tmp_path):
    empty = Recording().write(tmp_path / "empty.data")
    output = export(tmp_path / "out", "--format", name, empty)
    assert bool(output.stat().st_size) == (name != "folded")


def test_a_cut_recording_gives_what_is_whole(real, tmp_path):
    cut = tmp_path / "cut.data"
    cut.write_bytes(real.read_bytes()[: real.stat().st_size // 2])
    assert 0 < sum(folded(cut, status=3).values()) < sum(folded(real).values())


@pytest.mark.parametrize("entry", manifest())
def test_outside_recordings_have_the_totals_of_report(entry):
    arguments = "--file-only", Path(entry["path"])
    result = pdata("export", "--format", "speedscope", *arguments, status=None)
    if result.returncode == 1:
        pdata("report", *arguments, status=1)
        return
    events = pdata_json("report", "-g", "none", *arguments, status=result.returncode)["events"]
    profiles = json.loads(result.stdout)["profiles"]
    found = {each["name"]: sum(each["weights"]) for each in profiles if each["weights"]}
    assert found == {e["name"]: e["period"] or e["samples"] for e in events if e["samples"]}


def test_a_pprof_profile_of_very_many_events_has_them_as_labels(tmp_path):
    recording = Recording(events=[f"e{n}" for n in range(70)])
    for n in range(70):
        recording.sample(0x1000, event=n, period=n + 1)
    pdata("export", recording.write(tmp_path / "a"), "-o", tmp_path / "a.pb.gz")
    words = ["tool", "pprof", "-top", "-symbolize=none", "-tagfocus=event=^e9$"]
    assert "accounting for 10, " in run(need("go"), *words, tmp_path / "a.pb.gz").stdout
