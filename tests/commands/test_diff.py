"""diff: what it matches, what it puts first, and what it calls noise."""

import random
from collections import Counter
from math import comb
from xml.etree import ElementTree

import pytest
import scenes
from builder import Recording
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
    def rows(before, after):
        moved = made_up(tmp_path / "b", after, base=KERNEL_CODE + 0x100000)
        return rows_of(made_up(tmp_path / "a", before), moved)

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
    rows = rows_of(*runs[:2])
    assert len(rows) >= 3 and all(row["noise"] for row in rows)
    assert "Every change is within sampling noise" in pdata("diff", *runs[:2]).stdout


def test_the_flame_graph_colours_only_real_changes(runs, tmp_path):
    def frames(before, after):
        pdata("diff", before, after, "-o", tmp_path / "a.svg")
        found = ElementTree.parse(tmp_path / "a.svg").iterfind("{*}svg/{*}svg")
        return {each[0].text: bytes.fromhex(each[1].get("fill")[1:]) for each in found}

    assert all(title.endswith("noise)") for title in frames(*runs[:2]))
    real = {t.split()[0]: rgb for t, rgb in frames(runs[0], runs[2]).items() if "noise" not in t}
    assert real["encode"][0] > real["encode"][2] and real["parse"][0] < real["parse"][2]


def test_a_rise_goes_before_the_fall_that_it_causes(compare):
    rows = compare({"other": 1000, "slowed": 1000}, {"other": 1000, "slowed": 3000, "stray": 2})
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


def test_many_symbols_raise_no_false_alarm(compare):
    names, generator = [f"f{i}" for i in range(2000)], random.Random(1)
    weights = [1 / (10 + i) for i in range(2000)]
    rows = compare(*(Counter(generator.choices(names, weights, k=k)) for k in (20000, 30000)))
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
