"""The HTML page, used in headless Chromium and Firefox as a person would use it."""

import platform
import random

import pytest
import scenes
from browser import Chromium, Firefox
from builder import CALLCHAIN, CONTEXT_KERNEL, Recording
from scenes import BPF_NAME, KERNEL_CODE, SECOND
from sections import OBJECT, WHOLE_FILE, code, function, object_section
from support import ROOT, pdata, pdata_json
from waiting import SCHEDULER, Waits

TRAMPOLINE_RECORDING = ROOT / "tests" / "fixtures" / "bpf.data"
pytestmark = pytest.mark.uninstrumented
in_both = pytest.mark.parametrize("browser", [Chromium, Firefox], indirect=True)
CELLS = "[...e.cells].map((cell) => cell.textContent)"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return scenes.Program(tmp_path_factory.mktemp("page") / "shares")


@pytest.fixture(scope="module")
def made_up(program):
    return scenes.two_events(program, program.path.with_name("made-up.data"))


@pytest.fixture(scope="module")
def started():
    """The browsers that some test has needed."""
    browsers = {}
    yield browsers
    for browser in browsers.values():
        browser.close()


@pytest.fixture
def browser(request, started, tmp_path_factory):
    kind = getattr(request, "param", Chromium)
    if kind not in started:
        started[kind] = kind(tmp_path_factory.mktemp(kind.__name__))
    yield started[kind]
    started[kind].resize(1280)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an export. No test may cause a console message, or a request for anything else."""
    path = tmp_path / "page.html"

    def open_export(*arguments, address="", status=0, command="export"):
        pdata(command, "-o", path, *arguments, status=status)
        browser.open(path.as_uri() + address)
        return browser

    yield open_export
    if isinstance(browser, Chromium):
        browser.evaluate("0")
        assert not browser.problems
        assert set(browser.requests) == {path.as_uri()}


@pytest.fixture
def page(show, made_up):
    return show(made_up)


def own_samples(page):
    rows = page.each("#function-rows tr", CELLS)
    return {row[3]: int(row[2].replace(",", "")) for row in rows if row[2] != "0"}


def width_of(page, name):
    return page.box(".frame", name)["width"] / page.box(".frame", "all")["width"]


def choose(page, control, text):
    page.evaluate(
        f"((e) => {{ e.value = [...e.options].find((o) => o.text.startsWith('{text}')).value;"
        f" e.dispatchEvent(new Event('change')) }})(document.getElementById('{control}'))"
    )


def code_rows(page):
    return page.each("#listing tbody tr:not(.source)", CELLS)


def is_cut(page, selector):
    return any(page.each(selector, "e.scrollWidth > e.clientWidth"))


def test_summary(page):
    assert page.each("h1") == ["made-up.data"]
    assert page.each("#headline")[0].startswith("136 samples over 10 s  ·  host")
    page.click("#about-button")
    assert "Hosthost" in page.each("#facts", "e.checkVisibility() && e.textContent")[0]
    assert own_samples(page) == {"parse": 50, "encode": 50, BPF_NAME: 25}


def test_the_policy_allows_no_request(page):
    directive = page.evaluate(
        "new Promise((resolve) => {"
        " addEventListener('securitypolicyviolation', (e) => resolve(e.effectiveDirective));"
        " fetch(location.href).catch(() => {}) })"
    )
    assert directive == "connect-src"
    page.open(page.evaluate("location.href"))


def test_zoom_and_back(page):
    assert width_of(page, "encode") == pytest.approx(0.4, abs=0.01)
    page.click(".frame", "encode")
    assert page.each(".frame") == ["all", "server", "main", "encode"]
    assert width_of(page, "encode") == 1
    assert page.each("#code-name") == ["encode"]
    assert page.go(-1) == "" and len(page.each(".frame")) == 9


@in_both
def test_back_undoes_one_step(page):
    page.click(".frame", "server")
    zoomed = page.evaluate("location.hash.slice(1)")
    page.press("/", *"enc")
    page.evaluate("document.getElementById('timeline').focus()")
    page.press("ArrowRight", "ArrowRight")
    assert page.each("#choices button")[0] == "0.500 s to 1.000 s"
    page.go(-1)
    assert page.each("#choices button")[0] == "0 ms to 500 ms"
    assert page.go(-1) == f"{zoomed}&search=enc" and own_samples(page) == {"encode": 50}
    assert page.go(-1) == zoomed and page.each("#search", "e.value") == [""]
    assert page.go(-1) == "" and len(own_samples(page)) == 3
    page.go(2)
    assert page.each("#search", "e.value") == ["enc"]


def test_search(page):
    page.press("/", *"ENC|flush")
    assert sorted(page.each(".frame.match")) == ["encode", "flush"]
    assert page.each("#matched") == ["60.00% matched as a regular expression"]
    assert own_samples(page) == {"encode": 50}
    page.press("(")
    assert page.each("#matched") == ["No match"]
    page.press("Escape")
    assert len(own_samples(page)) == 3


def test_a_name_in_brackets_is_text_and_finds_its_object(show):
    page = show("--file-only", TRAMPOLINE_RECORDING)
    report = pdata_json("report", "--file-only", "-s", "dso", "-i", TRAMPOLINE_RECORDING)
    [event] = [event for event in report["events"] if event["samples"]]
    [kernel] = [row for row in event["rows"] if row["dso"] == "[kernel.kallsyms]"]
    page.press("/", *"[kernel.kallsyms]")
    assert page.each("#matched") == [
        f"{kernel['children']['period'] / event['period']:.2%} matched"
    ]
    assert sum(own_samples(page).values()) == kernel["samples"]
    page.press("Escape", "/", *"[absent]")
    assert page.each("#matched") == ["No match"]


def test_keys_lead_from_the_search_to_its_results(page):
    page.press("/", *"shares", "ArrowDown", "ArrowDown")
    assert page.each(":focus .marked") == ["encode"]
    page.press("/", *"flu", "Enter")
    assert page.each("#code-name") == page.each(":focus .marked") == ["flush"]


def test_a_zoom_selects_for_every_panel(page):
    page.click("#function-rows tr", "main")
    page.click(".frame", "helper")
    assert page.each("#function-rows tr", CELLS)[0][:4] == ["100.00%", "100.00%", "25", BPF_NAME]
    assert not is_cut(page, "#functions .number")
    assert page.each("#amount") == ["25 samples, 25 ms of CPU time: 20.00% of all"]
    assert page.each("#lane-names button") == ["helper 10/11"]
    page.click("#function-rows tr", "main")
    assert [row[1] for row in code_rows(page) if row[1]] == ["100.00%"]
    page.click("#choices button", "zoomed to helper")
    assert len(own_samples(page)) == 3


def two_processes(path):
    """Both call `shared`, and the second does so in two ways, one of them recursive."""
    names = ["first", "second", "third", "shared", "leaf"]
    recording = Recording(sample_type=CALLCHAIN)
    for index, name in enumerate(names):
        recording.ksymbol(KERNEL_CODE + 64 * index, 64, name)
    recording.comm(1, "one")
    recording.comm(2, "two")
    recording.fork(2, 2, tid=3)
    stacks = [(1, 1, "leaf shared first")] * 2 + [(2, 2, "leaf shared second")] * 3
    stacks += [(2, 3, "shared shared third")] * 4 + [(2, 3, "third")]
    for time, (pid, tid, stack) in enumerate(stacks):
        chain = [KERNEL_CODE + 64 * names.index(name) + 8 for name in stack.split()]
        recording.sample(chain[0], pid, time + 10, tid=tid, chain=[CONTEXT_KERNEL, *chain])
    return recording.write(path)


def test_a_process_has_all_its_threads(show, tmp_path):
    page = show(two_processes(tmp_path / "a"))
    assert page.each("#process option") == ["All (2)", "two 2 (80.00%)", "one 1 (20.00%)"]
    choose(page, "process", "two")
    assert own_samples(page) == {"shared": 4, "leaf": 3, "third": 1}
    assert page.each("#thread option") == ["All (2)", "two 2/3 (50.00%)", "two 2 (30.00%)"]
    page.click("#lane-names button", "two 2/3")
    assert own_samples(page) == {"shared": 4, "third": 1}


def test_inverting_a_zoom_shows_that_functions_callers(show, tmp_path):
    page = show(two_processes(tmp_path / "a"))
    page.click(".frame", "shared")
    page.press("i")
    titles = ["shared\n100.00%", "third\n57.14%", "second\n42.86%"]
    assert page.each(".frame", "e.title")[:3] == titles
    assert page.each("#choices button") == ["two", "callers of shared"]
    page.click(".frame", "second")
    assert own_samples(page) == {"leaf": 3}
    page.go(-1)
    page.press("i")
    assert page.each(".frame") == ["shared", "shared", "leaf"]
    assert own_samples(page) == {"shared": 4, "leaf": 3}


def test_choices_go_with_their_samples_and_with_reset(page):
    page.click(".frame", "encode")
    page.drag("#timeline", 0, 0.3)
    assert page.each("#choices button")[1:] == ["zoomed to main"]
    assert page.each("#code-name") == ["parse"]
    page.click("#function-rows tr", "main")
    choose(page, "thread", "server")
    page.click("#reset")
    assert page.evaluate("location.hash") == "" and page.each(":focus") == ["Reset"]


def test_a_new_order_or_selection_starts_at_the_top(show, tmp_path):
    recording = Recording()
    for index in range(300):
        recording.ksymbol(KERNEL_CODE + 64 * index, 64, f"f{index}")
        recording.sample(KERNEL_CODE + 64 * index, 1 + index % 2, period=index + 1)
    page = show(recording.write(tmp_path / "a"))
    for change in lambda: page.click("th button", "Total"), lambda: choose(page, "thread", ":1"):
        page.click("#function-rows tr", "f150")
        assert page.each("#function-scroller", "e.scrollTop") != [0]
        change()
        assert page.each("#function-scroller", "e.scrollTop") == [0]


@in_both
def test_focus_stays_in_the_panel(page):
    def enter(selector):
        page.each(selector, "e.focus()")
        page.press("Enter")
        return page.each(":focus", "e.id")

    page.click(".frame", "main")
    assert enter("#choices button") == ["trail"]
    page.press("Tab")
    page.each("#listing button", "e.textContent === 'encode' && (e.id = 'call')")
    assert enter("#call") == ["listing"] and page.each("#code-name") == ["encode"]


@in_both
def test_narrow_windows(page, browser):
    page.click("#about-button")
    for width in [640, 375] if isinstance(browser, Chromium) else [640]:  # Firefox's least is 450.
        page.resize(width)
        assert min(page.each("#facts dd", "e.clientWidth")) > 180
        assert min(page.each("#function-rows .marked", "e.clientWidth")) > 140
        assert not is_cut(page, "html") and not is_cut(page, "#functions .number")


def test_lanes_stay_sharp(show, tmp_path):
    """In ten seconds, one thread runs for 1 ms of every 2, ten times, from the fifth second."""
    recording = Recording()
    times = [0, *range(5001, 5021, 2), 10000]
    for millisecond in times:
        recording.sample(0x1000, 1, SECOND + millisecond * 10**6, period=10**6)
    page = show(recording.write(tmp_path / "a"))
    page.drag("#timeline", 0.48, 0.52)
    page.drag("#lane-strip", 0.4, 0.6)
    assert list(own_samples(page).values()) == [10]
    [outline] = page.each("#lane-pictures path", "e.getAttribute('d')")
    assert outline.count("V-40") == 10


def test_an_unnamed_function_has_its_cause_and_remedy(show, tmp_path):
    recording = Recording()
    recording.mmap(1, 0x1000, 0x1000, "/absent/libx.so", build_id=bytes(range(20)))
    recording.sample(0x1100)
    path = recording.write(tmp_path / "a")
    [why] = pdata_json("report", "-i", path)["caveats"]["unresolved"]
    assert show(path).each("#notices p") == [f"No symbol: {why['cause']}. {why['remedy']}"]


def test_inversion(page):
    page.click("#invert")
    assert sorted(page.each(".frame[aria-level='2']")) == [BPF_NAME, "encode", "parse"]
    page.click(".frame", BPF_NAME)
    assert page.each(".frame") == ["all", BPF_NAME, "flush", "main", "helper"]


def test_range(page):
    page.drag("#timeline", 0.595, 0.895)
    assert own_samples(page) == {"encode": 30, BPF_NAME: 8}
    assert "parse" not in page.each(".frame")
    page.click("#timeline")
    assert own_samples(page)["parse"] == 50


def test_event_and_thread(page):
    choose(page, "thread", "helper 10/11")
    assert own_samples(page) == {BPF_NAME: 25}
    choose(page, "thread", "All")
    choose(page, "event", "page-faults")
    assert list(own_samples(page).items()) == [("flush", 1), ("parse", 10)]
    assert width_of(page, "flush") == pytest.approx(1000 / 1010, abs=0.001)


def test_sorting(page):
    names = sorted(["main", "parse", "encode", "flush", BPF_NAME])
    page.click("th button", "Function")
    assert page.each("#function-rows .marked") == names
    page.click("th button", "Function")
    assert page.each("#function-rows .marked") == names[::-1]
    page.click("th button", "Total")
    assert page.each("#function-rows tr", CELLS)[0][:4] == ["0.00%", "100.00%", "0", "main"]


def test_code_has_the_instructions_of_objdump_and_the_source(page, program):
    page.click("#function-rows tr", "parse")
    start = program.code["parse"][0][0]
    rows = code_rows(page)
    assert [start + int(row[2], 16) for row in rows] == [at for at, _ in program.code["parse"]]
    [hot] = [row for row in rows if row[0]]
    assert (hot[0], start + int(hot[2], 16)) == ("100.00%", program.hot("parse"))
    page.click("#by-line")
    [hot] = [row for row in code_rows(page) if row[0]]
    assert '// </script><!-- "quoted" & ]]> ;' in hot[3]


def test_a_caller_shows_its_calls_and_follows_the_range(page):
    def calls():
        return {row[3].split()[-1]: row[1] for row in code_rows(page) if row[1]}

    page.click("#function-rows tr", "main")
    assert calls() == {"parse": "40.00%", "encode": "40.00%", "flush": "20.00%"}
    page.drag("#timeline", 0, 0.395)
    assert calls() == {"parse": "80.00%", "flush": "20.00%"}
    page.click("#listing button", "encode")
    assert page.each("#code-name") == ["encode"]


def test_a_call_leads_to_no_namesake_in_another_object(show, tmp_path):
    recording = Recording()
    symbols = [function(0, 10, "caller"), function(10, 1, "both"), function(1, 1, "theirs")]
    lists = {"symbols": symbols, "code": [code(0, bytes.fromhex("e805000000e801000000c3c3"))]}
    for start, path, sampled in (0x1000, "/ours", [0, 0, 10]), (0x2000, "/other", [10, 11]):
        recording.section(OBJECT, object_section(path.encode(), segments=WHOLE_FILE, **lists))
        recording.mmap(1, start, 0x1000, path)
        for offset in sampled:
            recording.sample(start + offset)
    page = show(recording.write(tmp_path / "a"))
    assert [row[3].split()[-1] for row in code_rows(page)] == ["both", "theirs"]
    assert page.each("#listing button") == ["both"]
    page.click("#listing button", "both")
    assert page.each("#code-facts")[0].endswith("ours")


def test_missing_code_is_explained(page):
    page.click(".frame", BPF_NAME)
    assert page.each("#notices p")[0].startswith("No code: ")


def test_a_trampolines_instructions_are_one_click_away(show):
    page = show("--file-only", TRAMPOLINE_RECORDING, address="#invert")
    page.click(".frame.bpf[title^='bpf_trampoline']")
    [name] = page.each("#code-name")
    symbol = pdata_json("annotate", "--file-only", "-i", TRAMPOLINE_RECORDING, name)["symbols"][0]
    rows = code_rows(page)
    assert len(rows) == len(symbol["instructions"]) > 10
    for row, instruction in zip(rows, symbol["instructions"]):
        assert int(row[2], 16) == instruction["offset"] and row[3].startswith(instruction["text"])
        assert bool(row[0]) == bool(instruction["samples"])


@in_both
def test_keyboard(page):
    page.evaluate("document.getElementById('timeline').focus()")
    page.press("ArrowRight", "ArrowRight")
    page.press("ArrowRight", shift=True)
    assert page.evaluate("location.hash") == "#from=50000&to=150000"
    page.press("Escape", "Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown", "Enter")
    assert page.each(".frame") == ["all", "helper", "main", "flush", BPF_NAME]
    assert page.each("#code-name") == page.each(":focus") == ["flush"]
    page.press(*["Tab"] * 6, "ArrowDown", "ArrowDown", "ArrowUp", "Enter")
    assert page.each("#code-name") == page.each(":focus .marked") == ["main"]
    page.press("i")
    assert page.each("#invert", "e.ariaPressed") == ["true"]


def test_the_address_keeps_the_view(page):
    page.drag("#timeline", 0.25, 0.75)
    page.press("i")
    page.click(".frame", "encode")
    page.press("/", *"ma")
    shown = "#trail, #flame, #function-rows, #listing"
    before = page.each(shown)
    page.open(page.evaluate("location.href"))
    assert page.each(shown) == before and page.each(".frame.match") == ["main"]


def test_a_senseless_address_is_ignored(show, made_up):
    address = "#event=9&thread=x&from=9000000&focus=99&process=7&comm=0"
    address += "&to=-1&zoom=99.x&func=1e9&sort=constructor&body=77"
    assert own_samples(show(made_up, address=address)) == {"parse": 50, "encode": 50, BPF_NAME: 25}


def test_themes_and_colours(page):
    colours = set()
    for scheme in "dark", "light":
        page.prefer(scheme)
        for selector in "body", ".frame.user", ".frame.bpf":
            colours.add(page.each(selector, "getComputedStyle(e).backgroundColor")[0])
    assert len(colours) == 6


def test_hostile_text_stays_text(show, tmp_path):
    page = show(scenes.hostile(tmp_path / "a"), "--title", "</title><img>")
    start = "</script><img src=x onerror=alert(1)>\"'&;]]>\n"
    for selector in ".frame.bpf", "#event option", "#code-name", "#function-rows .marked":
        assert page.each(selector)[0].startswith(start)
    assert '<b>";' in page.each("#warnings")[0]
    assert page.each("img") == [] and page.each("h1") == ["</title><img>"]


def test_merged_recordings(show, made_up):
    page = show(made_up, made_up)
    assert own_samples(page) == {"parse": 100, "encode": 100, BPF_NAME: 50}
    assert page.each("#timeline", "e.hidden") == page.each("#body", "e.hidden") == [True]


def test_wall_time(show, tmp_path):
    """t1 runs until 2 ms, sleeps until 8 ms, and has its CPU back at 10 ms."""
    recording, millisecond = Waits([*SCHEDULER, "cpu-clock"]), 10**6
    recording.switch(SECOND, 2, 1, stack=[0x2000])
    recording.put("cpu-clock", SECOND + millisecond, 1, stack=[0x1000], period=millisecond)
    recording.switch(SECOND + 2 * millisecond, 1, 2, stack=[0x1000])
    recording.wake(SECOND + 8 * millisecond, 2, 1)
    recording.switch(SECOND + 10 * millisecond, 2, 1, stack=[0x2000])
    path = recording.write(tmp_path / "a")
    page = show("--off-cpu", "--tid", 1, path)
    assert page.each("#amount") == ["2 samples, 8 ms of off-CPU time"]
    rows = [(row[0], row[3]) for row in page.each("#function-rows tr", CELLS)]
    assert rows[:2] == [("75.00%", "[blocked: sleeping]"), ("25.00%", "[waiting for a CPU]")]

    page = show("--wall", "--tid", 1, path)
    assert page.each("#amount")[0].endswith("10 ms of wall time")
    assert {"waiting", "user"} <= set(page.each("#lane-pictures path", "e.classList[0]"))
    lane = page.box("#lane-strip")
    at = f"{lane['x'] + lane['width'] / 2}, {lane['y'] + 8}"
    assert page.evaluate(f"document.elementFromPoint({at}).classList[0]") == "waiting"


def runs_of(program, path, **counts):
    recording = Recording(arch=platform.machine(), sample_type=CALLCHAIN)
    program.map_into(recording, 10, path.name)
    for name, count in counts.items():
        for _ in range(count):
            recording.sample(program.hot(name), 10, chain=program.chain(name), period=1000)
    return recording.write(path)


@pytest.mark.parametrize("option, change", [([], "cost_change"), (["--shares"], "change")])
def test_a_comparison_has_the_figures_of_diff(show, program, tmp_path, option, change):
    before = runs_of(program, tmp_path / "old", parse=500, encode=200, flush=300)
    after = runs_of(program, tmp_path / "new", parse=510, encode=600)
    arguments = [*option, before, "vs", after, after]
    page = show(*arguments, command="diff")
    [event] = pdata_json("diff", *arguments)["events"]
    expected = {row["symbol"]: (f"{row[change]:+.2f}%", row["noise"]) for row in event["rows"]}
    rows = page.each("#function-rows tr", f"[...{CELLS}, !!e.querySelector('.noise')]")
    assert {row[3]: (row[2], row[5]) for row in rows if row[3] != "main"} == expected
    assert page.each(".frame.grew:not([aria-level='1'], [aria-level='2'])") == ["encode"]
    assert "flush" in page.each(".frame.shrank")

    assert page.each("#code-facts")[0].startswith("1,200 self samples")
    page.click("#before")
    assert page.each("#code-facts")[0].startswith("200 self samples")
    page.click(".frame", "flush")
    assert page.each("#function-rows tr", CELLS)[0][:4] == ["30.00%", "0.00%", "-30.00%", "flush"]
    assert [row[0] for row in code_rows(page) if row[0]] == ["100.00%"]


def test_no_samples(show, tmp_path):
    page = show(Recording().write(tmp_path / "a"))
    assert page.each("#notices") == ["No samples are selected."]


def test_damage_is_shown(show, made_up, tmp_path):
    (tmp_path / "cut").write_bytes(made_up.read_bytes()[:9000])
    assert "damaged" in show(tmp_path / "cut", status=3).each("#warnings")[0]


def test_millions_of_distinct_frames_still_make_a_small_page(show, tmp_path):
    recording, generator = Recording(sample_type=CALLCHAIN), random.Random(1)
    addresses = [KERNEL_CODE + 64 * index + 8 for index in range(100)]
    for index, address in enumerate(addresses):
        recording.ksymbol(address - 8, 64, f"f{index}")
    for time in range(20000):
        chain = [CONTEXT_KERNEL, addresses[time % 2], *generator.choices(addresses, k=100)]
        recording.sample(chain[1], time=time + 1, chain=chain)
    page = show(recording.write(tmp_path / "a"))
    assert (tmp_path / "page.html").stat().st_size < 10**6
    assert own_samples(page) == {"f0": 10000, "f1": 10000}
    assert "[rare calls]" in page.each("#warnings")[0]


def test_a_stack_deeper_than_the_graph_leaves_its_start_on_show(show, tmp_path):
    recording = Recording(sample_type=CALLCHAIN)
    recording.ksymbol(KERNEL_CODE, 64, "recurse")
    recording.sample(KERNEL_CODE + 8, chain=[CONTEXT_KERNEL, *[KERNEL_CODE + 8] * 5000])
    page = show(recording.write(tmp_path / "a"))
    assert page.each(".frame") == ["all", ":1"] + ["recurse"] * 499
    assert page.each(".rest", "e.title") == ["1 more frame; zoom in to see"]
