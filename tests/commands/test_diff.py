"""diff: what it matches, what it puts first, and what it calls noise."""

import csv
import random
from collections import Counter
from math import comb
from xml.etree import ElementTree

import pytest
import scenes
from builder import CALLCHAIN, CONTEXT_KERNEL, Recording
from scenes import KERNEL_CODE
from support import need, pdata, pdata_json, run


def made_up(path, counts, base=KERNEL_CODE, events=("cpu-clock",)):
    """`counts` has, by symbol, a number of samples or a list of their periods."""
    recording = Recording(events=events)
    for index, name in enumerate(counts):
        recording.ksymbol(base + 64 * index, 64, name)
    for index, count in enumerate(counts.values()):
        for period in [1] * count if isinstance(count, int) else count:
            for event in range(len(events)):
                recording.sample(base + 64 * index, period=period, event=event)
    return recording.write(path)


def rows_of(*arguments):
    [event] = pdata_json("diff", *arguments)["events"]
    return event["rows"]


@pytest.fixture
def compare(tmp_path):
    def rows(before, after, *flags):
        moved = made_up(tmp_path / "b", after, base=KERNEL_CODE + 0x100000)
        return rows_of(made_up(tmp_path / "a", before), moved, *flags)

    return rows


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs of one program, and a slower one of another build under another name."""
    folder = tmp_path_factory.mktemp("diff")
    old = scenes.Program(folder / "shares-1")
    new = scenes.Program(folder / "shares-2", "-Wl,-Ttext-segment=0x900000")
    first, second = (scenes.record(old, folder / name) for name in ("first", "second"))
    return first, second, scenes.record(new, folder / "slower", factor=5)


def test_the_function_made_slower_comes_first(runs):
    first, _, slower = runs
    row = rows_of(first, slower)[0]
    assert (row["symbol"], row["dso"], row["noise"]) == ("encode", "shares-2", False)
    assert row["before"]["samples"] and row["change"] > 0
    table = [line for line in pdata("diff", first, slower).stdout.split("\n") if line[:1] == " "]
    assert table[0].endswith(" encode") and "noise" not in table[0]


def test_two_runs_of_one_program_are_noise(runs):
    """A busy host makes one run really cost more than the other, so only their shares agree."""
    rows = rows_of(*runs[:2], "--shares")
    assert len(rows) >= 3 and all(row["noise"] for row in rows)
    assert "Every change is within sampling noise" in pdata("diff", "--shares", *runs[:2]).stdout


def test_the_flame_graph_colours_only_real_changes(runs, tmp_path):
    def frames(*arguments):
        pdata("diff", *arguments, "-o", tmp_path / "a.svg")
        found = ElementTree.parse(tmp_path / "a.svg").iterfind("{*}svg/{*}svg")
        return {each[0].text: bytes.fromhex(each[1].get("fill")[1:]) for each in found}

    assert all(title.endswith("noise)") for title in frames(*runs[:2], "--shares"))

    before = made_up(tmp_path / "before", {"parse": 2000, "encode": 600})
    after = made_up(tmp_path / "after", {"parse": 2000, "encode": 3000})

    def real(*flags):
        found = frames(before, after, *flags).items()
        return {title.split()[0]: rgb for title, rgb in found if "noise" not in title}

    costs, shares = real(), real("--shares")
    assert costs["encode"][0] > costs["encode"][2] and "parse" not in costs
    assert shares["parse"][0] < shares["parse"][2]


def test_a_rise_goes_before_the_fall_that_it_causes(compare):
    after = {"other": 1000, "slowed": 3000, "stray": 2}
    rows = compare({"other": 1000, "slowed": 1000}, after, "--shares")
    assert [(row["symbol"], row["noise"]) for row in rows] == [
        ("slowed", False),
        ("other", False),
        ("stray", True),
    ]


def test_shares_are_normalised_and_weighted_by_period(compare):
    rows = compare({"f": [1] * 10, "g": [990]}, {"f": [3] * 20, "g": [2970] * 2})
    g = next(row for row in rows if row["symbol"] == "g")
    assert g["before"] == {"samples": 1, "period": 990, "percent": pytest.approx(99)}
    assert g["after"] == {"samples": 2, "period": 5940, "percent": pytest.approx(99)}
    assert g["change"] == pytest.approx(0) and g["noise"]


@pytest.mark.parametrize("a, n, b, m", [(3, 40, 15, 50), (2, 20, 0, 3000), (400, 999, 350, 1200)])
def test_the_p_value_is_fishers(compare, a, n, b, m):
    terms = [comb(n, k) * comb(m, a + b - k) for k in range(a + b + 1)]
    expected = 2 * min(sum(terms[: a + 1]), sum(terms[a:])) / comb(n + m, a + b)
    for row in compare({"f": a, "g": n - a}, {"f": b, "g": m - b}):
        assert row["p_value"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("later, flags", [(20000, []), (30000, ["--shares"])])
def test_many_symbols_raise_no_false_alarm(compare, later, flags):
    names, generator = [f"f{i}" for i in range(2000)], random.Random(1)
    weights = [1 / (10 + i) for i in range(2000)]
    sides = (Counter(generator.choices(names, weights, k=k)) for k in (20000, later))
    rows = compare(*sides, *flags)
    assert sum(row["p_value"] < 0.01 for row in rows) > 0
    assert all(row["noise"] for row in rows)


def test_one_heavy_sample_is_not_evidence(compare):
    rows = compare({"f": 1000, "g": 1000}, {"f": 1000, "g": 1000, "h": [2000]})
    assert rows[0]["change"] == pytest.approx(50) and all(row["noise"] for row in rows)


@pytest.mark.parametrize(
    "before, after, common",
    [
        ("bpf_prog_0123456789abcdef_count", "bpf_prog_fedcba9876543210_count", "bpf_prog_count"),
        ("bpf_trampoline_6442450001", "bpf_trampoline_6442459999", "bpf_trampoline"),
        ("walk.isra.0", "walk.constprop.0.cold", "walk"),
        ("walk", "walk.llvm.123456", "walk"),
        ("a::walk::h0123456789abcdef", "a::walk::hfedcba9876543210", "a::walk"),
        ("main.part.Walk", "main.part.Walk", "main.part.Walk"),
    ],
)
def test_symbols_match_across_builds(compare, before, after, common):
    [row] = compare({before: 5}, {after: 7})
    assert (row["symbol"], row["before"]["samples"], row["after"]["samples"]) == (common, 5, 7)


def test_stripped_functions_match_only_within_a_build(tmp_path):
    paths = []
    for base in "0x400000", "0x900000":
        (tmp_path / base).mkdir()
        program = scenes.Program(tmp_path / base / "shares", f"-Wl,-Ttext-segment={base}")
        paths.append(scenes.two_events(program, tmp_path / base / "data"))
        run(need("strip"), program.path)
    assert len(rows_of(paths[0], paths[0], "--event", "page-faults")) == 2
    [row] = rows_of(*paths, "--event", "page-faults")
    assert (row["symbol"], row["dso"], row["change"]) == (None, "shares", 0)


def test_events_pair_by_name(tmp_path):
    both = made_up(tmp_path / "both", {"f": 1}, events=("cycles", "faults"))
    one = made_up(tmp_path / "one", {"f": 1}, events=("faults",))
    other = made_up(tmp_path / "other", {"f": 1}, events=("misses",))
    assert [event["name"] for event in pdata_json("diff", both, one)["events"]] == ["faults"]
    assert "has samples of cycles" in pdata("diff", both, one).stderr
    assert "different events" in pdata("diff", one, other).stderr
    assert "no event in common" in pdata("diff", both, other, status=1).stderr
    assert "no samples" in pdata("diff", one, made_up(tmp_path / "empty", {}), status=1).stderr


def test_the_default_files_are_perfs(tmp_path):
    made_up(tmp_path / "perf.data.old", {"f": 1})
    made_up(tmp_path / "perf.data", {"f": 2})
    [event] = pdata_json("diff", cwd=tmp_path)["events"]
    assert (event["before"]["samples"], event["after"]["samples"]) == (1, 2)
    pdata("diff", "a", "b", "c", status=2)


def test_percent_limit_hides_only_noise(tmp_path):
    before = made_up(tmp_path / "a", {"big": 5000, "tiny": 1})
    after = made_up(tmp_path / "b", {"big": 5000, "fresh": 100})
    text = pdata("diff", before, after, "--percent-limit", 5).stdout
    assert "fresh" in text and "tiny" not in text


def test_hostile_text_stays_text(tmp_path):
    path = scenes.hostile(tmp_path / "a")
    text = pdata("diff", path, path, text=False).stdout.decode()
    assert "\\x0a\\x1b[31m\\xff" in text and "\x1b" not in text
    assert rows_of(path, path)[0]["symbol"].startswith("</script>")
    picture = ElementTree.fromstring(pdata("diff", path, path, "--format", "svg").stdout)
    assert picture.findall(".//{*}title")[-1].text.startswith("</script>")


def test_a_program_that_got_twice_as_slow_is_no_noise(tmp_path):
    before = made_up(tmp_path / "a", {"f": 600, "g": 400})
    after = made_up(tmp_path / "b", {"f": 1200, "g": 800})
    [event] = pdata_json("diff", before, after)["events"]
    assert (event["cost_change"], event["noise"]) == (pytest.approx(100), False)
    found = [(row["cost_change"], row["change"], row["noise"]) for row in event["rows"]]
    assert found == [(pytest.approx(60), 0, False), (pytest.approx(40), 0, False)]
    assert "The total grew by 100.0%" in pdata("diff", before, after).stdout


def test_making_one_function_faster_flags_no_other(compare):
    rows = compare({"f": 3000, "g": 1000, "h": 1000}, {"f": 500, "g": 1010, "h": 990})
    assert {row["symbol"]: row["noise"] for row in rows} == {"f": False, "g": True, "h": True}


@pytest.mark.parametrize("a, b", [(3, 15), (40, 0), (400, 350)])
def test_the_p_value_of_a_cost_is_the_binomial_tests(compare, a, b):
    expected = 2 * sum(comb(a + b, k) for k in range(min(a, b) + 1)) / 2 ** (a + b)
    rows = {row["symbol"]: row for row in compare({"f": a, "g": 9}, {"f": b, "g": 9})}
    assert rows["f"]["cost_p_value"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "after, percent, culprit",
    [
        ({"f": 6000, "g": 6000}, 10, "the total grew by 20.0%"),
        ({"f": 6000, "g": 6000}, 25, None),
        ({"f": 6500, "g": 3500}, 10, "f in [kernel.kallsyms] grew by 15.0%"),
        ({"f": 5100, "g": 5000}, 0.1, None),  # Noise.
        ({"f": 1000, "g": 5000}, 0, None),
    ],
)
def test_the_gate(tmp_path, after, percent, culprit):
    paths = made_up(tmp_path / "a", {"f": 5000, "g": 5000}), made_up(tmp_path / "b", after)
    result = pdata("diff", "--fail-above", percent, *paths, status=4 if culprit else 0)
    assert "# Before" in result.stdout
    assert (culprit or "").split(" in ")[0] in result.stderr
    assert (culprit or "").split("] ")[-1] in result.stderr


def test_the_gate_refuses_costs_that_cannot_be_compared(tmp_path):
    cycles = made_up(tmp_path / "a", {"f": 10}, events=("cycles",))
    precise = made_up(tmp_path / "b", {"f": 1000}, events=("cycles:P",))
    pdata("diff", "--fail-above", 5, cycles, precise, status=4)
    pdata("diff", "--fail-above", 5, "--shares", cycles, precise, status=2)


def test_runs_that_scatter_are_allowed_for(tmp_path):
    def side(name, counts):
        return [made_up(tmp_path / f"{name}{i}", {"f": n}) for i, n in enumerate(counts)]

    steady, slower = side("a", [4000, 4010, 3990]), side("b", [4800, 4790])
    [event] = pdata_json("diff", *steady, "vs", *slower, "--fail-above", 5, status=4)["events"]
    assert (event["before"]["runs"], event["after"]["runs"]) == (3, 2)
    assert event["cost_change"] == pytest.approx(100 * (4795 / 4000 - 1))
    jumpy = side("c", [2500, 5500, 4000])
    pdata("diff", *jumpy, "vs", *slower, "--fail-above", 5)


def test_any_keys_and_callers(tmp_path):
    def write(name, in_leaf):
        recording = Recording(sample_type=CALLCHAIN)
        for index, symbol in enumerate(["main", "leaf"]):
            recording.ksymbol(KERNEL_CODE + 64 * index, 64, symbol)
        main, leaf = KERNEL_CODE + 8, KERNEL_CODE + 72
        for _ in range(in_leaf):
            recording.sample(leaf, tid=2, chain=[CONTEXT_KERNEL, leaf, main, main])
        for _ in range(1000):
            recording.sample(main, tid=1, chain=[CONTEXT_KERNEL, main])
        return recording.write(tmp_path / name)

    paths = write("a", 1000), write("b", 2000)
    changes = {r["symbol"]: r["cost_change"] for r in rows_of(*paths, "--children")}
    assert changes == {"main": pytest.approx(50), "leaf": pytest.approx(50)}
    assert [(r["tid"], r["noise"]) for r in rows_of(*paths, "-s", "tid")] == [(2, False), (1, True)]
    table = list(csv.DictReader(pdata("diff", *paths, "--csv").stdout.splitlines()))
    assert (table[0]["symbol"], table[0]["after_samples"]) == ("leaf", "2000")


def test_by_symbol_alone_all_that_is_unknown_is_one_line(tmp_path):
    def write(name, order):
        recording = Recording()
        for base in 0x1000, 0x2000:
            recording.mmap(1, base, 0x1000, f"/absent/{base}")
        for base in order * 500:
            recording.sample(base)
        return recording.write(tmp_path / name)

    paths = write("a", [0x1000, 0x2000]), write("b", [0x2000, 0x1000])
    assert [row["noise"] for row in rows_of(*paths, "-s", "symbol", "--fail-above", 1)] == [True]
