"""Times folded stacks against perf's, and weighs and opens the page, for docs/viewing.md."""

import statistics
import tempfile
from pathlib import Path

from browser import Chromium

from tests.bench.agreement import sample_count
from tests.bench.measure import PDATA, measure, output
from tests.bench.workloads import Workloads

FOLD = f"perl {Path(__file__).with_name('fold.pl')}"


def total_period(command: str) -> int:
    return sum(int(line.rsplit(" ", 1)[1]) for line in output(command).split("\n") if line)


def race_folded(recording: Path) -> None:
    ours, script = f"{PDATA} export --format folded {recording}", f"perf script -i {recording}"
    if total_period(ours) != total_period(f"{script} | {FOLD}"):
        raise SystemExit("the two sets of folded stacks have different totals")
    costs = measure(ours), measure(FOLD, source=script)
    if not costs[1].finished:
        raise SystemExit(f"perf took {costs[1]}: is the machine busy?")
    for name, cost in zip(("pdata", "perf script, folded"), costs):
        print(f"{name}: {cost.seconds:.3g} s, {cost.cpu_seconds:.3g} s of CPU")
    print(f"{costs[1].seconds / costs[0].seconds:.1f} times faster")


def open_page(recording: Path, folder: Path) -> None:
    page = folder / "page.html"
    cost = measure(f"{PDATA} export -o {page} {recording}")
    browser = Chromium(folder / "chromium")
    try:
        times = []
        for _ in range(5):
            browser.open(page.as_uri())
            times.append(browser.evaluate("new Promise(requestAnimationFrame)") / 1000)
    finally:
        browser.close()
    size = page.stat().st_size / 1e6
    print(f"page: {size:.1f} MB, made in {cost}, usable after {statistics.median(times):.2f} s")


def main() -> None:
    recording = Workloads(Path(tempfile.gettempdir()) / "pdata-bench").chains()
    print(f"{recording.name}: {sample_count(recording):,} samples")
    race_folded(recording)
    with tempfile.TemporaryDirectory() as folder:
        open_page(recording, Path(folder))


if __name__ == "__main__":
    main()
