"""evlist and buildid-list print what perf's do."""

import pytest
from archiving import build
from support import pdata, perf, shared

EVENTS = ("-e", "{cpu-clock:u,task-clock:u}", "-e", "page-faults/period=10/u")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("lists"))


def record(program, name, *options):
    path = program.with_name(name)
    perf("record", "-N", "--no-bpf-event", *EVENTS, *options, "-o", path, program, "work:20")
    return path


@pytest.fixture(scope="module")
def recording(program):
    return record(program, "perf.data")


def lines(result):
    return [line for line in result.stdout.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("options", ["", "-F", "-g", "--trace-fields", "-F --trace-fields"])
def test_evlist(recording, options):
    command = ("evlist", *options.split(), "-i", recording)
    assert lines(pdata(*command)) == lines(perf(*command)) != []


def test_evlist_has_every_setting(recording):
    ours, theirs = (lines(tool("evlist", "-v", "-i", recording)) for tool in (pdata, perf))
    assert ours == theirs and "sample_type: IP|TID|TIME" in ours[0]


def test_evlist_of_tracepoints():
    command = ("evlist", "--trace-fields", "-i", shared("corpus/perfparser-probe.data"), "-f")
    assert lines(pdata(*command)) == lines(perf(*command))
    assert "trace_fields: " in pdata(*command).stdout


@pytest.mark.parametrize("how", ["--buildid-all", "--buildid-mmap"])
@pytest.mark.parametrize("options", [(), ("-H",)])
def test_buildid_list(program, how, options):
    command = ("buildid-list", *options, "-i", record(program, how, how))
    ours, theirs = (
        {line for line in lines(tool(*command)) if line[0] != " " and " /" in line}
        for tool in (pdata, perf)
    )
    assert any(line.endswith("/archived") for line in ours)
    # Without the feature, perf lists only the files that have samples.
    assert ours == theirs if options or how == "--buildid-all" else ours >= theirs
