"""Events of hardware that is not at hand, against the stand-in in tests/standin/."""

import errno
import json
import re
import signal
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from capturing import background, build_workload, perf_attrs, stored_records, symbol, until
from support import PDATA, compile_program, pdata, perf, run, shared
from tracing import Pt, Steps, instructions, path_of

AUXTRACE_INFO, AUXTRACE = 70, 71
FLAGS = "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle"

CORE = {
    "format/event": "config:0-7,32-35",
    "format/umask": "config:8-15",
    "format/edge": "config:18",
    "format/ldlat": "config1:0-15",
    "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
    "events/mem-loads.unit": "loads",
    "events/slow-loads": "event=0xcd,umask=0x1,ldlat=?",
    "caps/branches": "32",
}
LOADS_AUX = {"events/mem-loads-aux": "event=0x03,umask=0x82"}
INTEL_PT = {
    "type": "6",
    "nr_addr_filters": "2",
    "max_nonturbo_ratio": "12",
    **{"caps/mtc": "1", "caps/mtc_periods": "249", "caps/psb_cyc": "1", "caps/psb_periods": "3f"},
    **{"format/pt": "config:0", "format/cyc": "config:1", "format/mtc": "config:9"},
    **{"format/tsc": "config:10", "format/noretcomp": "config:11", "format/branch": "config:13"},
    **{"format/mtc_period": "config:14-17", "format/psb_period": "config:24-27"},
}
ETM4 = [
    "trcidr/trcidr0",
    "trcidr/trcidr1",
    "trcidr/trcidr2",
    "trcidr/trcidr8",
    "mgmt/trcauthstatus",
]
CORESIGHT = {
    "type": "9",
    "nr_addr_filters": "4",
    "sinks/tmc_etr0": "0x7c7fa6e1",
    **{"format/cycacc": "config:12", "format/contextid": "config:14"},
    **{"format/timestamp": "config:28", "format/sinkid": "config2:0-31"},
    **{
        f"cpu{cpu}/{name}": value
        for cpu in range(4)
        for name, value in zip(ETM4, ["0x28000ea1", "0x4100f403", "0x488", "0x0", "0xcc"])
    },
}
SPE = {
    **{"type": "8", "cpumask": "0-3", "caps/min_interval": "1024"},
    **{"format/ts_enable": "config:0", "format/load_filter": "config:33"},
}
MACHINES = {
    "intel": {
        "cpu": {"type": "4", **CORE},
        "intel_pt": INTEL_PT,
        "kprobe": {"type": "8"},
        "uprobe": {"type": "9"},
    },
    "newer-intel": {"cpu": {"type": "4", **CORE, **LOADS_AUX}, "intel_bts": {"type": "7"}},
    "amd": {"cpu": {"type": "4"}, "ibs_op": {"type": "11", "format/swfilt": "config2:0"}},
    "arm": {"cs_etm": CORESIGHT, "arm_spe_0": SPE},
    "hybrid": {
        "cpu_core": {"type": "4", "cpus": "0-1", "events/slots": "umask=4", **CORE, **LOADS_AUX},
        "cpu_atom": {"type": "10", "cpus": "2-3", **CORE},
    },
}


class Machine:
    def __init__(self, folder, kind):
        self.folder, self.output = folder, folder / "perf.data"
        self.write("sys/devices/system/cpu/online", "0-3")
        (folder / "trace").mkdir()
        for pmu, files in MACHINES[kind].items():
            for name, text in files.items():
                self.write(f"sys/bus/event_source/devices/{pmu}/{name}", text)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text + "\n")

    def capture(self, *arguments, command=("true",), status=0, name="capture", embed=False):
        (self.folder / "calls").write_text("")
        flags = (
            "-o",
            self.output,
            *([] if embed else ["--no-embed"]),
            "--no-bpf-event",
            *arguments,
        )
        program = ("env", f"STANDIN={self.folder}", Path(PDATA).with_name("pdata-standin"))
        return run(*program, *name.split(), *flags, *command, status=status)

    def trace(self, bursts, *arguments):
        """Capture until each CPU's bursts of trace have been drained."""
        for cpu, pieces in bursts.items():
            for number, piece in enumerate(pieces):
                (self.folder / f"trace/{cpu}.{number}").write_bytes(piece)
        done = " -a ".join(f"-e {self.folder}/trace/{cpu}.done" for cpu in range(4))
        return self.capture(
            *arguments, command=("sh", "-c", f"until [ {done} ]; do sleep .02; done")
        )

    def calls(self, kind):
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [call for call in calls if call["call"] == kind]

    def opened(self, dummies=False):
        """The events that were opened, with their attrs as perf_event_open(2) lays them out."""
        names = "type size config period sample_type read_format flags wakeup bp_type config1"
        names += " config2 branches"
        events = []
        for call in self.calls("open"):
            values = struct.unpack_from("=IIQQQQQIIQQQ", bytes.fromhex(call["attr"]))
            event = SimpleNamespace(**call, **dict(zip(names.split(), values)))
            event.set = {name for bit, name in enumerate(FLAGS.split()) if event.flags >> bit & 1}
            event.precise = event.flags >> 15 & 3
            if ((event.type, event.config) == (1, 9)) == dummies:
                events.append(event)
        return events


@pytest.fixture
def intel(tmp_path):
    return Machine(tmp_path, "intel")


@pytest.fixture
def hybrid(tmp_path):
    return Machine(tmp_path, "hybrid")


@pytest.fixture
def arm(tmp_path):
    return Machine(tmp_path, "arm")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("workload"))


@pytest.mark.parametrize(
    "event",
    "cycles instructions:u branch-misses:kpp cycles:uhI cycles:D cycles:e r01c4:u LLC-load-misses "
    "L1-dcache-loads:k dTLB-store-misses cs:u mem:0x1000 mem:0x1000/2:w:u mem:0x1000:x".split(),
)
def test_an_event_gets_the_attr_that_perf_gives_it(intel, event):
    text = perf("stat", "-vv", "-e", event, "true", status=None).stderr.split("-" * 60)[1]
    theirs = dict(re.findall(r"^  (\w+|{.*}) +(\w+)$", text, re.M))
    intel.capture("-e", event)
    ours = intel.opened()[0]
    for name, value in {
        "type": ours.type,
        "config": ours.config,
        "precise_ip": ours.precise,
        "bp_type": ours.bp_type,
        "{ bp_addr, config1 }": ours.config1,
        "{ bp_len, config2 }": ours.config2,
        **{flag: flag in ours.set for flag in FLAGS.split()},
    }.items():
        assert value == int(theirs.get(name, "0"), 0), name
    assert perf_attrs(intel.output)[0][0] == event


@pytest.mark.parametrize(
    "event, config, config1",
    [
        ("cpu/event=0x3c,umask=1,edge/", 0x4013C, 0),
        ("cpu/event=0xabc/u", 0xA000000BC, 0),
        ("cpu/mem-loads,ldlat=30/P", 0x1CD, 30),
        ("mem-loads:u", 0x1CD, 3),
        ("cpu/config=0x1234,config1=5/", 0x1234, 5),
        ("cpu/ldlat=30,mem-loads/", 0x1CD, 30),
        ("cpu/slow-loads,ldlat=0/", 0x1CD, 0),
        ("cpu/ldlat=9,slow-loads/", 0x1CD, 9),
        ("slow-loads/ldlat=9/", 0x1CD, 9),
        ("cpu/r1a8/", 0x1A8, 0),
    ],
)
def test_terms_and_aliases(intel, event, config, config1):
    intel.capture("-e", event)
    assert [(each.type, each.config, each.config1, each.cpu) for each in intel.opened()] == [
        (4, config, config1, cpu) for cpu in range(4)
    ]


@pytest.mark.parametrize(
    "event, marks, message",
    [
        ("cycles,cyles:u", "       ^^^^^", "unknown event 'cyles'"),
        ("cycles/period=9/uz", "                 ^", "unknown modifier"),
        ("cycles:pppp", "          ^", "highest precision"),
        ("cpu/evnt=1/", "    ^^^^^^", "edge event ldlat umask"),
        ("cpu/umask=0x100/", "    ^^^^^^^^^^^", "at most 0xff"),
        ("cpu/umask=x/", "    ^^^^^^^", "takes a number"),
        ("cs,slow-loads:u", "   ^^^^^^^^^^^^", "needs a value for ldlat"),
        ("cpu/slow-loads/", "^^^^^^^^^^^^^^^", "needs a value for ldlat"),
        ("cpu/umask=1", "           ^", "expected /"),
        ("{cycles,cs", "          ^", "expected }"),
        ("cycles,", "       ^", "expected an event"),
        ("cycles}", "      ^", "expected a comma"),
        ("mem:zz", "    ^^", "expected an address"),
        ("mem:0x10:wx", "         ^^", "cannot be combined"),
        ("kprobe:f+4%return", "        ^^^^^^^^^", "takes no offset"),
        ("kprobe:f a=%di r=$retval", "               ^^^^^^^^^", "%return"),
        ("kprobe:f a=%di#b", "         ^^^^^^^", "cannot hold a #"),
        ("kretprobe:f+4", "           ^^", "takes no offset"),
        ("uprobe:/no/such:f", "       ^^^^^^^^", "cannot find"),
        ("uprobe:/bin/sh:no_such", "               ^^^^^^^", "has no function called"),
        ("uprobe:/bin/sh:0xffffffff", "               ^^^^^^^^^^", "no code at file offset"),
        ("./a.o/channel=evt/", "      ^^^^^^^^^^^", "expected map:MAP.event=EVENT"),
        ("cycles/type=int/", "       ^^^^^^^^", "only bpf-output"),
    ],
)
def test_a_mistake_is_shown_at_its_place(intel, event, marks, message):
    stderr = intel.capture("-e", event, status=2).stderr
    assert message in stderr and f"\n    {event}\n    {marks}\n" in stderr


def test_a_wrong_variable_is_explained(intel):
    program = compile_program("variables.c", intel.folder / "variables")
    bare = compile_program("variables.c", intel.folder / "bare", "-g0")
    for probe, message in [
        (f"{program}:visit cuont", "visit has no variable cuont"),
        (f"{program}:visit thing.id", "write -> before id"),
        (f"{program}:visit thing->nmae", "no member 'nmae'"),
        (f"{program}:visit thing->inner", "no number or pointer"),
        (f"{program}:visit thing[1]", "expected ->MEMBER"),
        (f"{bare}:visit count", "no DWARF"),
    ]:
        assert message in intel.capture("-e", f"uprobe:{probe}", status=2).stderr


def test_members_are_opened_in_their_leaders_group(intel):
    intel.capture("-e", "{cycles,instructions:k}:uD,branches")
    events = intel.opened()
    for leader, member in zip(events[0:8:2], events[1:8:2]):
        assert (leader.group, member.group, member.cpu) == (-1, leader.fd, leader.cpu)
        assert {"pinned", "disabled", "exclude_kernel"} <= leader.set
        assert member.set == {"inherit", "exclude_hv"}
    assert [event.group for event in events[8:]] == [-1] * 4


@pytest.mark.parametrize(
    "flags, branches",
    [(("-b",), 1 << 3), (("-j", "any_call,u"), 0x11), (("--call-graph", "lbr"), 0xC801)],
)
def test_branch_stacks(intel, flags, branches):
    intel.capture(*flags)
    assert intel.opened()[0].branches == branches
    assert "BRANCH_STACK" in perf_attrs(intel.output)[0][1]
    assert "branches=32" in perf("report", "--header-only", "-i", intel.output).stdout


def test_each_kind_of_core_gets_its_own_event(hybrid):
    hybrid.capture("-e", "{cycles:u,r1c4},slots,cpu_atom/instructions/,cpu-clock")
    core, atom = 4 << 32, 10 << 32
    assert [(event.type, event.config, event.cpu) for event in hybrid.opened()] == [
        *[event for cpu in (0, 1) for event in ((0, core, cpu), (4, 0x1C4, cpu))],
        *[event for cpu in (2, 3) for event in ((0, atom, cpu), (10, 0x1C4, cpu))],
        *[(4, 0x400, cpu) for cpu in (0, 1)],
        *[(0, atom | 1, cpu) for cpu in (2, 3)],
        *[(1, 0, cpu) for cpu in range(4)],
    ]
    assert [event.cpu for event in hybrid.opened(dummies=True)] == [0, 1, 2, 3]
    names = [name for name, _ in perf_attrs(hybrid.output)]
    assert names[:3] == ["cpu_core/cycles/u", "cpu_core/r1c4/", "cpu_atom/cycles/u"]
    assert (
        "cpu_atom cpu list : 2-3"
        in perf("report", "--header-only", "-I", "-i", hybrid.output).stdout
    )


def test_what_an_older_kernel_refuses_is_left_out(intel):
    lost, build_id, precise = f"32 {1 << 4}", f"40 {1 << 34}", f"40 {2 << 15}"
    intel.write(
        "refusals", f"{errno.EINVAL} {lost} {errno.EINVAL} {build_id} {errno.EOPNOTSUPP} {precise}"
    )
    intel.capture()
    assert (intel.opened()[0].type, intel.opened()[0].precise) == (0, 1)
    attr = perf_attrs(intel.output)[0][1]
    assert "LOST" not in attr and "build_id" not in attr and "mmap2: 1" in attr


def test_a_kernel_that_takes_no_pmu_in_a_generic_event_chooses_by_the_cpu(hybrid):
    hybrid.write("refusals", f"{errno.ENOENT} 8 {0xFFFFFFFF << 32}")
    hybrid.capture("-e", "instructions")
    assert [(event.type, event.config, event.cpu) for event in hybrid.opened()] == [
        (0, 1, cpu) for cpu in range(4)
    ]


def test_a_clock_that_a_counter_cannot_use(intel):
    intel.write("refusals", f"{errno.EINVAL} 40 {1 << 25}")
    assert "only -k monotonic" in intel.capture("-k", "realtime", status=1).stderr


def bring_cpus_online(machine, *flags):
    """CPU 2 goes and comes back, CPU 4 was offline at the start, and CPU 5 is plugged in."""
    machine.write("sys/devices/system/cpu/present", "0-4")
    folder = machine.folder / "sys/devices/system/cpu"
    # Each state stands until it has been read, and then until the next is asked for.
    script = f"cd {folder}; show() {{ echo $1 >new; mv new online; rm -f seen; "
    script += "until [ -e seen ]; do sleep .01; done; }; "
    script += "show 0-1,3; show 0-1,3; show 0-5; show 0-5"
    stderr = machine.capture(*flags, command=("sh", "-c", script)).stderr
    return [int(cpu) for cpu in re.findall(r"CPU (\d+) has come online", stderr)]


@pytest.mark.parametrize(
    "flags, cpus, warned",
    [
        (("-a",), [0, 1, 2, 3, 2, 4, 5], []),
        (("-C", "1-2"), [1, 2, 2], []),
        ((), [0, 1, 2, 3, 4], [5]),
        (("--per-thread",), [-1], []),
        (("-a", "-e", "cycles:S"), [0, 1, 2, 3], [2, 4, 5]),
        (("-a", "-e", "intel_pt//"), [0, 1, 2, 3], [2, 4, 5]),
    ],
)
def test_a_cpu_that_comes_online_gets_events_or_a_warning(intel, flags, cpus, warned):
    assert bring_cpus_online(intel, *flags) == warned
    assert [event.cpu for event in intel.opened()] == cpus
    pdata("verify", intel.output)


def test_sigusr2_during_start_up_is_kept_until_it_can_be_answered(intel):
    intel.write("signal", f"{signal.SIGUSR2:d}")
    script = f"until ls {intel.output}.[0-9]*; do sleep .02; done"
    result = intel.capture("--switch-output", command=("sh", "-c", script))
    assert len(list(intel.folder.glob("perf.data.*"))) == 2
    assert result.stderr.count("sampling has begun") == 1


def test_intel_pt_with_a_buffer_for_the_thread(intel):
    script = f"until [ -e {intel.folder}/trace/-1.done ]; do sleep .02; done; echo $$"
    (intel.folder / "trace/-1.0").write_bytes(bytes(64))
    pid = int(
        intel.capture("-e", "intel_pt//u", "--per-thread", command=("sh", "-c", script)).stdout
    )
    assert [(each.pid, each.cpu, "inherit" in each.set) for each in intel.opened()] == [
        (pid, -1, False)
    ]
    text = perf("report", "-D", "-i", intel.output).stdout
    assert re.search("Per-cpu maps +0", text) and re.search(f"idx: 0 +tid: {pid} +cpu: -1", text)


def test_all_the_code_that_a_trace_ran_is_embedded(intel):
    program = compile_program("branchy.c", intel.folder / "branchy")
    path, then = path_of(Steps(program, 20, function="work"))
    (intel.folder / "trace/-1.0").write_bytes(Pt(timing=0).run(path, then).data)
    wait = ("sh", "-c", f"until [ -e {intel.folder}/trace/-1.done ]; do sleep .02; done")
    with background("setarch", "-R", program, 10**12) as process:
        until(lambda: str(program) in Path(f"/proc/{process.pid}/maps").read_text())
        flags = ("-e", "intel_pt/tsc=0,mtc=0/u", "--per-thread", "-p", process.pid)
        intel.capture(*flags, command=wait, embed=True)
    program.unlink()
    assert instructions(intel.output, "i1i", "--file-only") == [step.ip for step in path]


def test_precision_is_as_high_as_the_processor_has(intel):
    intel.write("refusals", f"{errno.EOPNOTSUPP} 40 {2 << 15}")
    intel.capture("-e", "cycles:P")
    assert intel.opened()[0].precise == 1
    assert "try :P" in intel.capture("-e", "instructions:pp", status=1).stderr


@pytest.mark.parametrize(
    "flags, release, precise, excludes_guest, counts_losses",
    [
        ((), "7.0", 2, False, True),
        ((), "5.15", 2, False, False),
        (("-e", "cycles:pp"), "7.0", 2, False, True),
        (("-e", "cycles:uP"), "7.0", 0, True, True),
        (("-e", "cycles:HP"), "7.0", 0, True, True),
        (("-e", "instructions:P"), "5.15", 0, True, False),
        (("-e", "ibs_op/swfilt/u"), "7.0", 0, False, True),
    ],
)
def test_amd_gives_up_only_what_it_must(
    tmp_path, flags, release, precise, excludes_guest, counts_losses
):
    amd = Machine(tmp_path, "amd")
    amd.write("release", release)
    amd.capture(*flags)
    event = amd.opened()[0]
    assert event.precise == precise
    assert (event.flags >> 20 & 1, event.read_format >> 4 & 1) == (excludes_guest, counts_losses)


@pytest.mark.parametrize("flags", [("-g",), ("--call-graph", "dwarf"), ("-g", "--all-user")])
def test_an_ordinary_users_call_graphs_leave_out_the_kernel(intel, flags):
    intel.write("unprivileged", "yes")
    intel.capture(*flags)
    assert intel.opened()[0].precise == 3
    assert "exclude_callchain_kernel: 1" in perf_attrs(intel.output)[0][1]


@pytest.mark.parametrize(
    "flags, configs, sampled",
    [
        (("-e", "cpu/mem-loads,ldlat=30/P"), [0x1CD], [0x1CD]),
        (("-d", "-e", "cpu/mem-loads,ldlat=30/P"), [0x8203, 0x1CD], [0x8203, 0x1CD]),
        (("-d", "-e", "r1cd:pp"), [0x8203, 0x1CD], [0x8203, 0x1CD]),
        (("-d", "-e", "{mem-loads-aux,mem-loads}:P"), [0x8203, 0x1CD], [0x8203, 0x1CD]),
        (("-d", "-e", "{instructions,mem-loads}"), [1, 0x8203, 0x1CD], [1, 0x8203, 0x1CD]),
        (("-d", "-e", "{mem-loads,instructions}:S"), [0x8203, 0x1CD, 1], [0x1CD]),
    ],
)
def test_loads_with_their_sources_follow_the_auxiliary_event(tmp_path, flags, configs, sampled):
    machine = Machine(tmp_path, "newer-intel")
    machine.capture(*flags, "-e", "{cs,faults}")
    *group, other, member = [event for event in machine.opened() if event.cpu == 0]
    assert [event.config for event in group] == configs
    assert [event.config for event in group if event.period] == sampled
    assert [event.group for event in group] == [-1] + [group[0].fd] * (len(group) - 1)
    assert (other.group, member.group) == (-1, other.fd)
    assert len(perf_attrs(machine.output)) == len(configs) + 2


def test_only_the_larger_cores_get_the_auxiliary_event(hybrid):
    hybrid.capture("-d", "-e", "mem-loads:P")
    names = ["cpu_core/mem-loads-aux/", "cpu_core/mem-loads/P", "cpu_atom/mem-loads/P"]
    assert [name for name, _ in perf_attrs(hybrid.output)] == names


@pytest.mark.parametrize(
    "kind, flags, events",
    [
        ("intel", "", [(4, 0x1CD, 30), (4, 0x2CD, 0)]),
        ("intel", "--type store", [(4, 0x2CD, 0)]),
        ("newer-intel", "--type load --ldlat 9", [(4, 0x8203, 0), (4, 0x1CD, 9)]),
        ("amd", "", [(11, 0, 0)]),
        ("arm", "--type load", [(8, 1 << 33 | 1, 0)]),
    ],
)
def test_mem_record_chooses_the_machines_events(tmp_path, kind, flags, events):
    machine, pmus = Machine(tmp_path, kind), "sys/bus/event_source/devices"
    if "intel" in kind:
        machine.write(f"{pmus}/cpu/events/mem-stores", "event=0xcd,umask=0x2")
    if kind == "arm":
        machine.write(f"{pmus}/arm_spe_0/format/store_filter", "config:34")
        machine.write(f"{pmus}/arm_spe_0/format/min_latency", "config2:0-11")
    machine.capture(*flags.split(), name="c2c record" if flags else "mem record")
    opened = [event for event in machine.opened() if event.cpu == 0]
    assert [(event.type, event.config, event.config1) for event in opened] == events
    address, cpu, source = 1 << 3, 1 << 7, 1 << 15
    assert all(~event.sample_type & (address | cpu | source) == 0 for event in opened)


def test_a_tracer_that_would_record_nothing_is_refused(tmp_path):
    result = Machine(tmp_path, "newer-intel").capture("-e", "intel_bts//", status=1)
    assert "cannot record the trace of intel_bts" in result.stderr


def test_list_shows_aliases_and_tracers(intel):
    words = intel.capture("--list", command=()).stdout.split()
    assert {
        "cycles",
        "LLC-loads",
        "cpu/mem-loads/",
        "cpu/slow-loads,ldlat=?/",
        "intel_pt//",
    } <= set(words)
    assert "cpu/mem-loads.unit/" not in words


def test_intel_pt_is_set_up_as_perf_set_it_up_on_such_a_processor(intel):
    original = shared("corpus/quipper-intel-pt.data")
    intel.capture("-e", "intel_pt//")
    ours, theirs = (dict(perf_attrs(path))["intel_pt//"] for path in (intel.output, original))
    assert re.search(r"config: \w+", ours)[0] == re.search(r"config: \w+", theirs)[0]
    assert "context_switch: 1" in ours and "IP|TID|TIME|CPU" in ours

    def metadata(path):
        lines = re.findall(r"^  (\w.{18}) (.*)", perf("report", "-D", "-i", path).stdout, re.M)
        return {name: value for name, value in lines[:17] if not re.match("Time|Have", name)}

    assert metadata(intel.output) == metadata(original) and len(metadata(original)) == 13


def test_the_aux_area_is_mapped_through_the_tracer(intel):
    intel.capture("-e", "cycles", "-e", "intel_pt/cyc,mtc=0/u", "-m", "8K,64K")
    tracers = [event for event in intel.opened() if event.type == 6]
    assert {(event.config, event.period) for event in tracers} == {(0x300E403, 1)}
    areas = [(call["fd"], call["size"]) for call in intel.calls("map") if call["offset"]]
    assert areas == [(event.fd, 65536) for event in tracers]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("filter spin @ {path}", "filter {spin:#x}/{spin_size:#x}@{path}"),
        ("tracestop spin#g@{path}", "stop {spin:#x}/{spin_size:#x}@{path}"),
        ("filter spin / counted @ {path}", "filter {spin:#x}/{both:#x}@{path}"),
        ("filter * @ {path}", "filter 0x0/{file_size:#x}@{path}"),
        ("filter 1/2 @{path}, tracestop 3/4@{path}", "filter 0x1/0x2@{path},stop 0x3/0x4@{path}"),
        ("filter 0xffff0000/16 tracestop 4096/1", "filter 0xffff0000/0x10,stop 0x1000/0x1"),
    ],
)
def test_address_filters(intel, program, text, expected):
    _, spin, spin_size = symbol(program, "spin")
    _, counted, counted_size = symbol(program, "counted")
    facts = dict(path=program, spin=spin, spin_size=spin_size, file_size=program.stat().st_size)
    expected = expected.format(both=counted + counted_size - spin, **facts)
    intel.capture("-e", "cycles", "-e", "intel_pt//u", "--filter", text.format(**facts))
    tracers = [event.fd for event in intel.opened() if event.type == 6]
    assert [(call["fd"], call["text"]) for call in intel.calls("filter")] == [
        (fd, expected) for fd in tracers
    ]
    assert f"Filter string       {expected}\n" in perf("report", "-D", "-i", intel.output).stdout
    assert text.format(**facts) in pdata("dump", "--header", intel.output).stdout


@pytest.mark.parametrize(
    "text, message",
    [
        ("start 1, stop 2, start 3", "at most 2 address filters"),
        ("filter 0x1000", "needs a size"),
        ("trace spin", "expected filter, start, stop or tracestop"),
        ("filter absent @ {}", "no function called absent"),
        ("filter counted / spin @ {}", "before the start"),
        ("filter *", "needs @ FILE"),
    ],
)
def test_a_wrong_address_filter(intel, program, text, message):
    result = intel.capture("-e", "intel_pt//u", "--filter", text.format(program), status=2)
    assert message in result.stderr and not intel.calls("open")


@pytest.mark.parametrize(
    "flags, text, remedy",
    [
        ((), "filter 0x401000/16", "Linux 5.18"),
        ((), "filter spin @ {}, filter 0x401000/16", "Linux 5.18"),
        (("-a",), "filter spin @ {}", "needs a command"),
        ((), "start spin @ {}", "only filter and tracestop"),
    ],
)
def test_a_refused_address_filter_names_its_one_cause(intel, program, flags, text, remedy):
    intel.write("release", "5.15")
    result = intel.capture(*flags, "-e", "intel_pt//u", "--filter", text.format(program), status=2)
    assert re.findall("Linux 5.18|needs a command|only filter and tracestop", result.stderr) == [
        remedy
    ]


def traces(path):
    """The CPU, the offset and the bytes of each AUXTRACE record."""
    return [
        (struct.unpack_from("=i", data, 40)[0], struct.unpack_from("=Q", data, 16)[0], data[48:])
        for kind, data in stored_records(path)
        if kind == AUXTRACE
    ]


def test_a_snapshot_is_the_newest_part_of_each_trace(intel):
    data = bytes(range(1, 252)) * 400
    intel.trace({1: [data[:800]], 2: [data]}, "-e", "intel_pt//u", "-m", ",64K", "-Se")
    assert [(cpu, part) for cpu, _, part in traces(intel.output)] == [
        (1, data[:800]),
        (2, data[-65536:]),
    ]
    assert re.search("Snapshot mode +1", perf("report", "-D", "-i", intel.output).stdout)
    assert "needs Intel PT" in intel.capture("-e", "cycles", "-S", status=2).stderr


def test_sigusr2_takes_a_snapshot_of_the_size_given(intel):
    data = bytes(range(1, 252)) * 400
    (intel.folder / "trace/2.0").write_bytes(data)
    script = f"until [ -e {intel.folder}/trace/2.done ]; do sleep .02; done; kill -USR2 $PPID;"
    script += (
        f"until {PDATA} dump --stats {intel.output} 2>&1 | grep -qw AUXTRACE; do sleep .05; done"
    )
    intel.capture("-e", "intel_pt//u", "-S4096", command=("sh", "-c", script))
    assert [part for _, _, part in traces(intel.output)] == [data[-4096:]]


def test_a_trace_wraps_round_and_goes_on_after_truncation(intel):
    data = bytes(range(1, 252)) * 400
    bursts = [data[:40000], data[1:40004], data, data[:8]]
    result = intel.trace({2: bursts}, "-e", "intel_pt//u", "-m", ",64K")
    assert traces(intel.output) == [
        (2, 0, bursts[0]),
        (2, 40000, bursts[1] + bytes(5)),
        (2, 80003, data[:65536]),
        (2, 80003 + 65536, bursts[3]),
    ]
    assert "1 gap" in result.stderr
    assert perf("report", "-D", "-i", intel.output).stdout.count("flags: 0x1 [T]") == 1


@pytest.mark.parametrize("flags", [(), ("-z",)])
def test_a_real_trace_lists_the_same_packets(intel, flags):
    original = shared("corpus/quipper-intel-pt.data")
    bursts = {cpu: [data] for cpu, _, data in traces(original)}
    intel.trace(bursts, "-e", "intel_pt//", *flags)

    def by_perf(path):
        listing = perf("report", "-D", "-i", path, status=None).stdout
        parts = listing.split("Intel Processor Trace data")[1:]
        return sorted(part.split("\n\n")[0] for part in parts)

    def by_pdata(path):
        lines = pdata("dump", "--aux", "--type", "AUXTRACE", path).stdout.splitlines()
        return sorted(line for line in lines if "AUXTRACE" not in line)

    assert by_perf(intel.output) == by_perf(original) and by_perf(original)[1].count("\n") > 1000
    assert by_pdata(intel.output) == by_pdata(original) and len(by_pdata(original)) > 1000


def test_coresight(arm, program):
    _, spin, _ = symbol(program, "spin")
    filters = f"start spin @ {program}, stop 0x2000 @ {program}"
    arm.trace({1: [bytes(range(64))]}, "-e", "cs_etm/@tmc_etr0,cycacc/u", "--filter", filters)
    event = arm.opened()[0]
    assert (event.type, event.config, event.config2) == (9, 1 << 28 | 1 << 14 | 1 << 12, 0x7C7FA6E1)
    assert arm.calls("filter")[0]["text"] == f"start {spin:#x}@{program},stop 0x2000@{program}"
    assert traces(arm.output) == [(1, 0, bytes(range(64)))]

    (info,) = (data for kind, data in stored_records(arm.output) if kind == AUXTRACE_INFO)
    words = struct.unpack_from(f"={len(info) // 8 - 2}Q", info, 16)
    assert words[:3] == (1, 9 << 32 | 4, 0) and len(words) == 3 + 4 * 10
    assert words[13:23] == (
        0x4040404040404040,
        1,
        7,
        0x850,
        0x12,
        0x28000EA1,
        0x4100F403,
        0x488,
        0,
        0xCC,
    )
    assert "unknown sink" in arm.capture("-e", "cs_etm/@none/", status=2).stderr


def test_coresights_timestamps_are_where_sysfs_says(arm):
    arm.write("sys/bus/event_source/devices/cs_etm/format/timestamp", "config:4-7")
    for terms, config, trcconfigr in (
        ("", 1, 0x840),
        ("timestamp=6", 6, 0x840),
        ("timestamp=0", 0, 0x40),
    ):
        arm.capture("-e", f"cs_etm/{terms}/u")
        assert arm.opened()[0].config == 1 << 14 | config << 4
        (info,) = (data for kind, data in stored_records(arm.output) if kind == AUXTRACE_INFO)
        assert struct.unpack_from("=Q", info, 16 + 8 * 6)[0] == trcconfigr


@pytest.mark.parametrize(
    "flags, period", [((), 4096), (("-c", "20000"), 20000), (("-F", "99"), 4096)]
)
def test_arm_spe_gives_perf_samples(arm, flags, period):
    """Each operation is its address, that it is a load, that it retired, and a time."""
    operations = b"".join(
        struct.pack("<BQ2B2BBQ", 0xB0, 0x401000 + 4 * n, 0x49, 0, 0x42, 2, 0x71, 100 + n)
        for n in range(5)
    )
    arm.trace({1: [operations]}, *flags, "-e", "arm_spe_0/load_filter/u")
    event = arm.opened()[0]
    assert (event.type, event.config, event.period) == (8, 1 << 33 | 1, period)
    text = perf("script", "-i", arm.output, "--itrace=i1i", "-F", "ip").stdout
    assert text.split() == [f"{0x401000 + 4 * n:x}" for n in range(5)]
