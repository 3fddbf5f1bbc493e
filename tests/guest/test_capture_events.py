"""The events and targets of capture that need root, and what it survives of the kernel's doing."""

import lzma
import re
import signal
from collections import Counter

import guest
import pytest
from capturing import build_workload, perf_attrs, perf_counts, perf_functions, perf_lines, symbol
from support import compile_program, pdata, pdata_json_lines, perf

pytestmark = pytest.mark.guest

# Each `try` leaves NAME.data, NAME.err and NAME.status.
JOB = """
try() {{
    name=$1; shift; status=0
    $AS pdata capture -o $name.data "$@" 2>$name.err || status=$?
    echo $status >$name.status
}}
quick="--no-embed --no-bpf-event"
P=/usr/local/bin/captured
chmod 777 .

# A process that is not the target makes the same calls meanwhile. The target moves only between
# calls, since the kernel may count a user probe twice, or not at all, if it migrates inside one.
steps="cpu:0 call:1 fork call:20 exec cpu:1 fork call:300 thread call:4 exec cpu:0 call:5"
(while [ ! -e enough ]; do captured call:3; usleep 50000; done) &
try probes -g -e kprobe:__x64_sys_getppid,kretprobe:__x64_sys_getppid \
    -e uprobe:$P:counted,uretprobe:$P:counted -- captured $steps
address=$(grep -m1 -w __x64_sys_getppid /proc/kallsyms | cut -d' ' -f1)
# 9 bytes in is the instruction after the landing pad and the call to ftrace.
try places $quick -e kprobe:0x$address,kprobe:__x64_sys_getppid+9,uprobe:$P:{offset:#x} \
    captured $steps
captured await:go $steps &
try attached $quick -e uprobe:$P:counted -p $! captured touch:go await:never
touch enough; wait
try no_function $quick -e kprobe:no_such_function true

echo 'p:mine/kept vfs_read' >/sys/kernel/tracing/kprobe_events
mkdir '/tmp/a b'; cp $P '/tmp/a b/captured'
try arguments --no-bpf-event -e 'kprobe:ksys_write fd=%di:s32 size=$arg3:u64' --filter 'size > 6' \
    -e 'written=kprobe:ksys_write%return $retval:s64' -e 'named=kprobe:ksys_write $params' \
    -e 'kprobe:do_sys_openat2 dfd=%di:s32 filename:ustring' \
    -e 'uprobe:/tmp/a b/captured:take_step step=+0(%di):string' \
    -e 'uretprobe:/tmp/a b/captured:take_step result=$retval:u64' \
    '/tmp/a b/captured' write:8 fork write:7
try wrong_argument $quick -e 'kprobe:vfs_read a=%di' -e 'kprobe:vfs_write a=%di b=%zz c=%si' true
try wrong_parameter $quick -e 'kprobe:vfs_write nothing' true
members='thing->name:string thing->inner.tag:string far=thing->next->depth'
for build in gcc-O0 gcc-O2 clang-O0; do
    try $build $quick -e "uprobe:/usr/local/bin/$build:visit \\$params $members" $build
done
try wrong_place $quick -e 'kprobe:no_such_function a=%di' true
cat /sys/kernel/tracing/?probe_events >definitions.after
echo '-:mine/kept' >>/sys/kernel/tracing/kprobe_events

try filtered -e syscalls:sys_enter_write --filter 'count > 90 && count != 95' \
    -e 'syscalls:sys_*_getppid' captured write:100 fork write:92 call:7
try wrong_filter $quick -e syscalls:sys_enter_write --filter 'size > 1' true
try no_tracepoint $quick -e sched:no_such true
pdata list 'sched:*' >list.txt

mount -t debugfs none /sys/kernel/debug
pdata capture -o killed.data $quick -e kprobe:__x64_sys_getppid -e 'kprobe:vfs_fsync a=%di' \
    sh -c 'cat /sys/kernel/debug/kprobes/list >probes.during; kill -9 $PPID; exec sleep 99' || true
for i in $(seq 200); do pidof sleep pdata >/dev/null || break; usleep 100000; done
pidof sleep >children.after || true
cat /sys/kernel/debug/kprobes/list /sys/kernel/tracing/?probe_events >probes.after

writes="-e syscalls:sys_enter_write sh -c"
steps='captured write:50; sleep 1; kill -9 $PPID'
try killed_plain $quick $writes "$steps" &
try killed_compressed $quick -z $writes "$steps"
wait

calls="-e syscalls:sys_enter_getppid:u"
try one_cpu $quick $calls -C 1 captured cpu:0 call:10 cpu:1 call:25
mkdir /sys/fs/cgroup/box
try no_controller $quick $calls -G box true
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
try cgroup $quick $calls -G box --all-cgroups \
    sh -c 'captured call:10; echo $$ >/sys/fs/cgroup/box/cgroup.procs; exec captured call:40'

captured touch:ready spin:9999999 & spinner=$!
captured await:ready
try system -a -g -F 499 dd if=/dev/zero of=/dev/null bs=1M count=600
online=/sys/devices/system/cpu/cpu1/online
try unplugged $quick -a -F 499 sh -c "echo 0 >$online; captured spin:200"
try offline $quick -F 499 captured spin:200
kill $spinner
try replugged_thread $quick $calls sh -c "echo 1 >$online; captured cpu:1 fork call:25"
echo 0 >$online
# The program starts while nothing can be watching that CPU, which later goes and comes unseen.
cat >/tmp/replug <<'END'
online=/sys/devices/system/cpu/cpu1/online
seen() {{ until grep -q $1 replugged.data; do taskset 2 /tmp/$1; done; }}
printf '#!/bin/sh\\n' | tee /tmp/back_once >/tmp/back_twice; chmod +x /tmp/back_*
taskset -p 1 $PPID; kill -STOP $PPID; echo 1 >$online
taskset 2 captured touch:started await:watched call:25 &
captured await:started; kill -CONT $PPID
seen back_once; touch watched; wait
kill -STOP $PPID; echo 0 >$online; echo 1 >$online; kill -CONT $PPID
seen back_twice; taskset 2 captured call:7
taskset 2 bpf_workload load:xdp_pass
END
try replugged -a -e uprobe:$P:counted -e syscalls:sys_enter_getppid sh /tmp/replug

try module -F 1999 \
    sh -c 'insmod /in/brd.ko; dd if=/dev/zero of=/dev/ram0 bs=512 count=20000 oflag=direct'
try module_unloaded --no-bpf-event -g -e kprobe:del_gendisk rmmod brd
# The file names the module for its build id, and again for its map once its names are being read.
try module_passing --no-bpf-event -g -e kprobe:del_gendisk --overwrite sh -c '
    insmod /in/brd.ko rd_nr=1
    until [ $(strings module_passing.data | grep -cx ".brd.") -ge 2 ]; do usleep 50000; done
    while grep -q pdata-modules /proc/$PPID/task/*/comm; do usleep 50000; done
    rmmod brd'

mkdir /small; mount -t tmpfs -o size=64k none /small
try full $quick -e cpu-clock:u -o /small/full.data captured spin:9999999
cp /small/full.data .
bpf_workload load:hot_main load:on_hot_main touch:hooked await:flooded &
captured await:hooked
try flood -a -F 99 bpf_workload flood:300 touch:flooded
wait

AS="captured user:1000 run"
echo 2 >/proc/sys/kernel/perf_event_paranoid
try user captured spin:200
try user_all -a true
try user_probe -e kprobe:vfs_read true
try user_other -p 1 true
try user_namespaces --namespaces true
try user_physical --phys-data true
ulimit -l 0
echo 64 >/proc/sys/kernel/perf_event_mlock_kb
try little_memory -m 1M captured spin:200
echo 0 >/proc/sys/kernel/perf_event_mlock_kb
try no_memory true
echo 3 >/proc/sys/kernel/perf_event_paranoid
try forbidden true
"""
CALLS = 330
BUILDS = ["gcc-O0", "gcc-O2", "clang-O0"]


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("workload"))


@pytest.fixture(scope="module")
def out(run_in_guest, bpf_workload, workload):
    module = workload.with_name("brd.ko")
    module.write_bytes(lzma.decompress(next(guest.kernel_root().rglob("brd.ko.xz")).read_bytes()))
    bpf = bpf_workload()
    job = JOB.format(offset=symbol(workload, "counted")[1])
    builds = [
        compile_program("variables.c", workload.with_name(name), name[-3:], compiler=name[:-3])
        for name in BUILDS
    ]
    return run_in_guest(job, [workload, *builds, *bpf["programs"]], [module, *bpf["files"]])


def outcome(out, name):
    return int((out / f"{name}.status").read_text()), (out / f"{name}.err").read_text()


def recording(out, name):
    assert outcome(out, name)[0] == 0, outcome(out, name)
    pdata("verify", out / f"{name}.data")
    return out / f"{name}.data"


def leaves(path):
    """How many samples each event has in each function, from the file alone."""
    lines = pdata("script", "-i", path, "--file-only", "-G", "-F", "event,ip,sym").stdout
    return Counter((words[0], words[2]) for words in map(str.split, lines.splitlines()))


def test_each_kind_of_probe_gives_one_sample_a_call(out):
    path = recording(out, "probes")
    assert leaves(path) == {
        ("kprobe:__x64_sys_getppid:", "__x64_sys_getppid"): CALLS,
        ("kretprobe:__x64_sys_getppid:", "do_syscall_64"): CALLS,
        ("uprobe:/usr/local/bin/captured:counted:", "counted"): CALLS,
        ("uretprobe:/usr/local/bin/captured:counted:", "take_step"): CALLS,
    }
    assert list(perf_counts(path, "event").values()) == [CALLS] * 4


def test_probes_by_address_and_offset(out):
    assert list(perf_counts(recording(out, "places"), "event").values()) == [CALLS] * 3


def test_a_probe_follows_the_children_of_a_running_process(out):
    assert sorted(perf_counts(recording(out, "attached"), "tid").values()) == [4, 6, 20, 300]


@pytest.mark.parametrize("tool", [pdata, perf])
def test_probes_have_their_arguments_and_return_values(out, tool):
    text = tool("script", "-f", "-i", recording(out, "arguments")).stdout
    sizes = [*range(1, 9), *range(1, 8)]
    assert re.findall(r"kprobe:ksys_write: .* fd=(\d) size=(\d+)", text) == [
        ("3", "7"),
        ("3", "8"),
        ("4", "7"),
    ]
    assert [int(size) for size in re.findall(r"written: .* arg1=(\d+)", text)] == sizes
    assert [int(size, 0) for size in re.findall(r"named: .* count=(\w+)", text)] == sizes
    assert text.count('dfd=-100 filename="/dev/null"') == 2
    assert re.findall(r'step="(.*)"', text) == ["write:8", "write:7"]
    assert text.count(" result=0") == 2


@pytest.mark.parametrize("build", BUILDS)
def test_a_user_probe_reads_variables_by_name(out, build):
    (line,) = perf("script", "-f", "-i", recording(out, build)).stdout.splitlines()
    assert re.search(r'thing=0x7\w+ count=-3 flags=0xc8 name="apple" tag="near" far=9$', line)


def test_only_the_captures_own_probes_are_removed(out):
    assert (out / "definitions.after").read_text() == "p:mine/kept vfs_read\n"


def test_the_file_holds_no_pointer(out):
    attrs = perf_attrs(recording(out, "probes"))
    assert len(attrs) == 4 and not any("config1" in attr for _, attr in attrs)


def test_a_killed_capture_leaves_no_probe_and_no_child(out):
    during = (out / "probes.during").read_text()
    assert "sys_getppid" in during and "vfs_fsync" in during
    assert (out / "probes.after").read_text() == (out / "children.after").read_text() == ""


def sizes_written(script):
    return [int(size, 16) for size in re.findall(r"sys_enter_write: .* count: (\w+)", script)]


@pytest.mark.parametrize("name", ["killed_plain", "killed_compressed"])
def test_a_killed_capture_keeps_its_tracepoints_formats(out, name, tmp_path):
    assert outcome(out, name)[0] == 128 + signal.SIGKILL
    path, repaired = out / f"{name}.data", tmp_path / "repaired.data"
    assert sizes_written(pdata("script", "-i", path, status=3).stdout) == list(range(1, 51))
    pdata("repair", "-i", path, "-o", repaired)
    assert sizes_written(perf("script", "-f", "-i", repaired).stdout) == list(range(1, 51))


def test_a_filter_keeps_exactly_the_matching_events(out):
    path = recording(out, "filtered")
    text = perf("script", "-f", "-i", path).stdout
    assert sizes_written(text) == [91, 92, 93, 94, 96, 97, 98, 99, 100, 91, 92]
    assert text.count("sys_enter_getppid") == text.count("sys_exit_getppid") == 7
    assert "count > 90 && count != 95" in pdata("dump", "--header", path).stdout


def test_list_has_the_tracepoints(out):
    assert re.search("^sched:sched_switch +tracepoint$", (out / "list.txt").read_text(), re.M)


def test_one_cpu(out):
    assert perf_counts(recording(out, "one_cpu"), "comm,cpu") == {"captured [001]": 25}


def test_a_cgroup(out):
    assert perf_counts(recording(out, "cgroup"), "comm")["captured"] == 40
    report = perf("report", "-f", "-i", out / "cgroup.data", "--stdio", "--sort", "cgroup").stdout
    assert re.search(r"100.00% +/box", report)


def test_the_whole_system_with_what_ran_before(out):
    path = recording(out, "system")
    assert "using cpu-clock" in outcome(out, "system")[1]
    functions = Counter({name: count for (_, name), count in leaves(path).items()})
    assert functions["spin"] > 10 and functions["[unknown]"] < functions.total() / 5
    assert len(perf_lines(path, "tid")) == functions.total()
    assert {"captured", "dd"} <= set(perf_counts(path, "comm"))
    assert "[kernel.kallsyms]" in perf("buildid-list", "-f", "-i", path).stdout


def test_a_module_that_is_loaded_meanwhile(out):
    path = recording(out, "module")
    assert "[brd]" in perf("script", "-f", "-i", path).stdout
    assert any(name.startswith("brd_") for _, name in leaves(path))


@pytest.mark.parametrize("name", ["module_unloaded", "module_passing"])
def test_a_module_that_is_unloaded_keeps_its_names(out, name):
    text = pdata("script", "-i", recording(out, name), "--file-only", "-F", "ip,sym,dso").stdout
    names = set(re.findall(r"(\S+) \(\[brd\]\)", text))
    assert "brd_cleanup" in names and "[unknown]" not in names


@pytest.mark.parametrize("name", ["unplugged", "offline"])
def test_a_cpu_going_offline(out, name):
    assert perf_counts(recording(out, name), "comm")["captured"] > 20
    assert "online" not in outcome(out, name)[1]


def test_a_command_is_followed_to_a_cpu_that_comes_online(out):
    assert perf_counts(recording(out, "replugged_thread"), "comm,cpu")["captured [001]"] == 25


def test_the_whole_system_includes_a_cpu_that_comes_online(out):
    path = recording(out, "replugged")
    assert leaves(path)["uprobe:/usr/local/bin/captured:counted:", "counted"] == 25 + 7
    assert perf_counts(path, "comm,cpu")["captured [001]"] == 2 * (25 + 7)
    assert "_xdp_pass" in pdata("dump", "--type", "KSYMBOL", path).stdout
    assert "online" not in outcome(out, "replugged")[1]


def test_a_flood_of_bpf_loads(out):
    path = recording(out, "flood")
    events = pdata_json_lines("dump", "--type", "BPF_EVENT", path)
    assert len({event["id"] for event in events if event["subtype"] == 1}) >= 300
    assert perf_functions(path).total() > 0


def test_a_program_that_is_attached_to_another_names_its_target(out):
    header = pdata("dump", "--header", recording(out, "flood")).stdout
    assert re.findall(r"PROGRAM .* target=(\w+)", header) == ["hot_main"]


def test_a_full_disk(out):
    status, message = outcome(out, "full")
    assert status == 1 and "No space left on device" in message and "pdata repair" in message
    pdata("repair", "-i", out / "full.data", "-o", out / "repaired.data")
    assert perf_counts(out / "repaired.data", "comm")["captured"] > 500


def test_an_ordinary_user_samples_user_space(out):
    assert leaves(recording(out, "user"))["cpu-clock:u:", "spin"] > 20
    assert "user space only" in outcome(out, "user")[1]


def test_little_locked_memory_gives_smaller_buffers(out):
    assert leaves(recording(out, "little_memory"))["cpu-clock:u:", "spin"] > 20
    assert "the buffers are only" in outcome(out, "little_memory")[1]


@pytest.mark.parametrize(
    "name, status, remedy",
    [
        ("no_function", 1, "/proc/kallsyms"),
        ("wrong_argument", 2, "name\n    a=%di b=%zz c=%si\n          ^^^^^\n"),
        ("wrong_parameter", 2, "one of the function's parameters"),
        ("wrong_place", 1, "/proc/kallsyms"),
        ("wrong_filter", 2, "events/syscalls/sys_enter_write/format"),
        ("no_tracepoint", 2, "pdata list"),
        ("no_controller", 1, "cgroup.subtree_control"),
        ("user_all", 1, "perf_event_paranoid=0"),
        ("user_probe", 1, "Probes need root"),
        ("user_other", 1, "another user's"),
        ("user_namespaces", 1, "--namespaces needs root"),
        ("user_physical", 1, "perf_event_paranoid=1"),
        ("no_memory", 1, "ulimit -l"),
        ("forbidden", 1, "perf_event_paranoid=2"),
    ],
)
def test_a_refusal_names_its_remedy(out, name, status, remedy):
    assert outcome(out, name)[0] == status and remedy in outcome(out, name)[1]
    assert not (out / f"{name}.data").exists()
