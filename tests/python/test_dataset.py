"""Many recordings as one Parquet dataset, in one process and on Dask."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pdata
import pyarrow.parquet
import pytest
from builder import Recording
from support import ROOT, run

COMMAND = Path(sys.executable).parent / "pdata-dataset"


def write_host(folder, number, samples=None):
    """Host n has 1 + n % 7 samples, each of period n + 1."""
    made = Recording()
    made.features[3], made.features[4] = made.string(f"host{number}"), made.string("6.1")
    made.mmap(1, 0x1000, 0x1000, "/bin/server", build_id=bytes([number % 3 + 1]) * 20)
    for moment in range(samples or 1 + number % 7):
        made.sample(0x1000, time=moment + 1, period=number + 1)
    folder.mkdir(parents=True, exist_ok=True)
    return made.write(folder / f"{number}.data")


def expected(numbers):
    return {
        (f"host{n}", "6.1", f"{n % 3 + 1:02x}" * 20): (1 + n % 7, (1 + n % 7) * (n + 1))
        for n in numbers
    }


def totals(dataset):
    rows = duckdb.sql(
        f"SELECT host, kernel, build_id, count(*), sum(period) FROM '{dataset}/*.parquet' "
        "GROUP BY ALL"
    ).fetchall()
    assert pyarrow.parquet.read_table(dataset).num_rows == sum(row[3] for row in rows)
    return {row[:3]: row[3:] for row in rows}


def statuses(outcomes):
    return {Path(outcome.path).name: outcome.status for outcome in outcomes}


def test_a_rerun_does_only_what_is_new_or_changed(tmp_path):
    hosts, dataset = tmp_path / "hosts", tmp_path / "hosts/dataset"
    for number in range(3):
        write_host(hosts / f"rack{number % 2}", number, samples=20 * (number == 2))
    (hosts / "today").symlink_to("rack0")
    first = pdata.write_dataset([hosts, f"{hosts}/**/*.data"], dataset)
    assert [outcome.status for outcome in first] == ["written"] * 3
    write_host(hosts / "rack0", 2)
    write_host(hosts, 3)
    assert statuses(pdata.write_dataset(hosts, dataset)) == {
        "0.data": "skipped",
        "1.data": "skipped",
        "2.data": "written",
        "3.data": "written",
    }
    assert totals(dataset) == expected(range(4))
    os.truncate(next(dataset.glob("*.parquet")), 100)
    assert [each.status for each in pdata.write_dataset(hosts, dataset)].count("written") == 1
    assert totals(dataset) == expected(range(4))


def test_bad_files_are_listed_and_the_rest_go_on(tmp_path):
    hosts, dataset = tmp_path / "hosts", tmp_path / "dataset"
    write_host(hosts, 0)
    os.truncate(write_host(hosts, 1, samples=100), 3000)
    (hosts / "notes\x1b.txt").write_text("some notes\n" * 20)
    (hosts / "link").symlink_to("nowhere")
    os.mkfifo(hosts / "fifo")
    for counts in "2 written, 0 skipped", "0 written, 2 skipped":
        told = run(COMMAND, hosts, "-o", dataset, status=3).stderr
        assert f"{counts}, 3 failed, 1 damaged" in told and "\x1b" not in told
        assert "1.data: offset 0x" in told and "notes\\x1b.txt is not a recording" in told
        assert "nowhere: No such file" in told and "fifo is no regular file" in told
    report = [json.loads(line) for line in (dataset / "_report.jsonl").read_text().splitlines()]
    assert len(report) == 5 and 40 < sum(each["rows"] for each in report) < 60
    assert sum(count for count, _ in totals(dataset).values()) == sum(e["rows"] for e in report)
    run(COMMAND, hosts / "link", "-o", dataset, status=1)


def test_a_dataset_keeps_to_one_question(tmp_path):
    path, dataset = write_host(tmp_path, 6), tmp_path / "dataset"
    assert "no field" in pdata.write_dataset(path, dataset, ["nonsense"])[0].error
    run(COMMAND, path, "-o", dataset, "-F", "time,period", "--where", "time > 2")
    assert pyarrow.parquet.read_table(dataset)["time"].to_pylist() == [3, 4, 5, 6, 7]
    with pytest.raises(pdata.QueryError, match="was written with where='time > 2'"):
        pdata.write_dataset(path, dataset, ["period"])
    with pytest.raises(pdata.Error, match="another run is writing"):
        again = dict(sources=path, output=tmp_path / "other")
        pdata.write_dataset(**again, progress=lambda *_: pdata.write_dataset(**again))


def test_stacks_survive_parquet(tmp_path):
    path = shutil.copy(ROOT / "tests/fixtures/bpf.data", tmp_path)
    pdata.write_dataset(path, tmp_path / "dataset")
    stacks = [row["stack"] for row in pdata.open(path, warn=False).samples("stack")]
    assert pyarrow.parquet.read_table(tmp_path / "dataset")["stack"].to_pylist() == stacks


@contextlib.contextmanager
def dask_process(folder, role, *words):
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *loopback, *words]
    with open(folder / f"{role}.log", "a") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and two workers that nothing restarts."""
    import distributed

    note = tmp_path / "scheduler.json"
    with contextlib.ExitStack() as stack:
        started = dask_process(tmp_path, "scheduler", "--port", "0", "--scheduler-file", note)
        scheduler = stack.enter_context(started)
        while not note.exists() or not note.read_text().endswith("}"):
            assert scheduler.poll() is None, (tmp_path / "scheduler.log").read_text()
            time.sleep(0.1)
        address = json.loads(note.read_text())["address"]
        words = [address, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
        workers = [stack.enter_context(dask_process(tmp_path, "worker", *words)) for _ in "ab"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield address, workers


@pytest.mark.parametrize("count", [200, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_killed_worker_loses_and_doubles_nothing(tmp_path, cluster, count):
    address, workers = cluster
    hosts, dataset = tmp_path / "hosts", tmp_path / "dataset"
    for number in range(count):
        write_host(hosts, number)
    (hosts / "empty.data").touch()
    done_at_death = []

    def kill_one(outcome, done, total):
        if done == count // 10:
            workers[0].kill()
            done_at_death.append(len(list(dataset.glob("*.parquet"))))

    outcomes = pdata.write_dataset(hosts, dataset, scheduler=address, progress=kill_one)
    assert workers[0].wait() < 0 and done_at_death[0] < count
    assert [each.status for each in outcomes].count("written") == count
    assert statuses(outcomes)["empty.data"] == "failed"
    assert totals(dataset) == expected(range(count))
    assert len(os.listdir(dataset)) == count + 1
