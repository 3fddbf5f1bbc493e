"""Captures of BPF code, checked outside the guest against what was read inside it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import pytest
from containers import features
from support import pdata, pdata_json, pdata_json_lines, perf

pytestmark = pytest.mark.guest

# arm64 kernels do not report that they have patched a program, so only x86-64 is asked to.
PATCHING_STEPS = {"x86_64": "load:on_hot_main spin:400 drop:on_hot_main", "arm64": ""}

# A trampoline can get as little as one sample in 200, so the spins are long enough to give it a
# few dozen.
JOB = r"""
capture="pdata capture -a -k monotonic -e cpu-clock"
await() { bpf_workload $(printf 'await:%s ' "$@"); }
until_done() { echo "bpf_workload touch:/tmp/$1 await:/tmp/done"; }

# Programs that were loaded first. The dispatcher has moved to its second half.
TRUTH=1 bpf_workload load:hot_main load:on_entry load:on_return load:xdp_length load:xdp_count \
    link:xdp_length link:xdp_count touch:/tmp/loaded await:/tmp/go spin:2000 xdp:xdp_length:1500 \
    touch:/tmp/ran await:/tmp/unload unlink >preloaded.truth &
await /tmp/loaded
$capture -g -F 1999 -o preloaded.data -- bpf_workload touch:/tmp/go await:/tmp/ran
bpf_workload code:__task_pid_nr_ns >functions.truth
$capture -F 1999 --no-code -o no_code.data -- bpf_workload spin:2000
pdata archive -i no_code.data -o archived.data
export PRIVATE_HOOK=1
echo 2 >/proc/sys/kernel/kptr_restrict
harden=/proc/sys/net/core/bpf_jit_harden
$capture -F 1999 -o kptr.data -- \
    sh -c "echo 2 >$harden; exec bpf_workload load:other_entry spin:3000"
echo 0 >$harden
echo 0 >/proc/sys/kernel/kptr_restrict
touch /tmp/unload
wait

# Five captures of one workload that keeps changing its programs.
$capture -F 399 -o file.data -- $(until_done 1) &
$capture -F 399 -o - -- $(until_done 2) >pipe.data &
unshare -m sh -ec "mount --bind /dev/null /proc/kcore
    exec $capture -F 399 -o no_kcore.data -- $(until_done 3)" &
$capture -F 399 -o killed.data -- $(until_done 4) &
killed=$!
$capture -F 399 --switch-output=signal -o switched.data -- $(until_done 5) &
switched=$!
await /tmp/1 /tmp/2 /tmp/3 /tmp/4 /tmp/5
TRUTH=1 bpf_workload load:xdp_count spin:400 drop:xdp_count \
    load:hot_main load:on_entry spin:400 load:on_return spin:400 \
    touch:/tmp/half await:/tmp/switched load:xdp_pass drop:xdp_pass flood:20 spin:2000 \
    drop:on_entry load:other_entry spin:400 drop:on_return $patching_steps \
    load:on_return burst:10 drop:on_return load:on_entry burst:10 drop:on_entry \
    load:xdp_length load:xdp_count link:xdp_length xdp:xdp_count:400 \
    link:xdp_count drop:xdp_length load:xdp_pass xdp:xdp_pass:400 unlink >changing.truth &
workload=$!
await /tmp/half
kill -USR2 $switched
until ls switched.data.* 2>/dev/null; do sleep 0.5; done
touch /tmp/switched
wait $workload
sleep 1
kill -KILL $killed
touch /tmp/done
wait
mv $(ls switched.data.* | tail -n 1) switched.data

# A capture that is stopped while loads overflow its buffers, and that then sees a kprobe.
rm /tmp/done
$capture -F 1999 -o overflowed.data -- $(until_done 6) &
stopped=$!
await /tmp/6
kill -STOP $stopped
TRUTH=1 taskset 1 bpf_workload flood:700 load:hot_main load:on_entry touch:/tmp/flooded \
    await:/tmp/drained flood:1 spin:2000 touch:/tmp/ran_again await:/tmp/lock burst:99000 \
    >overflowed.truth &
await /tmp/flooded
kill -CONT $stopped
until grep -q _flash overflowed.data; do sleep 0.3; done
touch /tmp/drained
await /tmp/ran_again
for offset in $(seq 16 32); do
    echo "p:probe __task_pid_nr_ns+$offset" >/sys/kernel/tracing/kprobe_events && break
done
echo $offset >probe_offset
touch /tmp/done
wait $stopped

echo confidentiality >/sys/kernel/security/lockdown
touch /tmp/lock
$capture -F 999 -o lockdown.data -- sleep 0.5
kill $!
"""

MACHINES = [
    pytest.param(("x86_64", "6.12"), id="x86_64-6.12"),
    pytest.param(("x86_64", "6.1"), id="x86_64-6.1"),
    pytest.param(
        ("arm64", "6.12"), id="arm64-6.12", marks=[pytest.mark.slow, pytest.mark.timeout(1800)]
    ),
]
PAGE = 4096


@pytest.fixture(scope="module", params=MACHINES)
def machine(request):
    return request.param


@pytest.fixture(scope="module")
def hot(machine):
    """The function that must have samples. An emulated arm64 runs mix too briefly for that."""
    return "mix" if machine[0] == "x86_64" else "hot_main"


@pytest.fixture(scope="module")
def out(machine, run_in_guest, bpf_workload):
    arch, kernel = machine
    return run_in_guest(
        f"patching_steps={PATCHING_STEPS[arch]!r}\n{JOB}",
        **bpf_workload(arch),
        kernel=kernel,
        arch=arch,
    )


@dataclass
class Window:
    """A time in which no program changed, and {address: (name, the page from there on)}."""

    start: int
    end: int
    symbols: dict

    def symbol_at(self, address):
        start = max((each for each in self.symbols if each <= address), default=0)
        return (start, *self.symbols[start]) if start and address < start + PAGE else None


def windows_of(path):
    windows = []
    for first, second, third in (line.split() for line in path.read_text().splitlines()):
        if first == "window":
            windows.append(Window(int(second), int(third), {}))
        else:
            windows[-1].symbols[int(second, 16)] = (first, bytes.fromhex(third))
    return windows


@cache
def annotate(path, pattern):
    return pdata_json("annotate", "-i", path, "--file-only", pattern, status=[0, 1, 3])["symbols"]


def samples_of(path):
    records = pdata_json_lines("dump", "--type", "SAMPLE", path, status=[0, 3])
    return [
        (int(each["ip"], 16), int(each["time"])) for each in records if each["type"] == "SAMPLE"
    ]


def code_of(symbol):
    return bytes.fromhex("".join(each["bytes"] for each in symbol["instructions"]))


def targets_of(symbol):
    return {
        re.sub(r"bpf_prog_\w{16}_", "", each.get("target", "")) for each in symbol["instructions"]
    }


def check_samples(path, windows):
    """Check each sample in BPF code, and count them by the function's name."""
    versions = [each for each in annotate(path, "bpf_*") if each["instructions"]]
    counts, hits = Counter(), Counter()
    for ip, time in samples_of(path):
        window = next((each for each in windows if each.start <= time < each.end), None)
        if not window or not (truth := window.symbol_at(ip)):
            continue
        start, name, page = truth
        right = [
            index
            for index, each in enumerate(versions)
            if each["name"] == name
            and int(each.get("from", 0)) <= time < int(each.get("until", 2**64))
            and 0 <= ip - int(each["address"], 16) < each["size"]
            and page[int(each["address"], 16) - start :].startswith(code_of(each))
        ]
        assert right, f"no version of {name} is right at {ip:#x} and {time}"
        hits[right[0], ip - int(versions[right[0]]["address"], 16)] += 1
        counts[re.sub(r"bpf_prog_\w{16}_|bpf_|_\d+", "", name)] += 1

    # Samples outside the windows may add to an instruction's, and must be on one too.
    for (index, offset), count in hits.items():
        assert {each["offset"]: each["samples"] for each in versions[index]["instructions"]}[
            offset
        ] >= count
    for each in annotate(path, "bpf_*"):
        assert (
            sum(instruction["samples"] for instruction in each["instructions"]) == each["samples"]
        ), each["name"]
    return counts


def check_capture(path, truth, hot):
    """check_samples(), and the code of mix, sampled or not."""
    windows = windows_of(truth)
    pages = {
        (address, page)
        for window in windows
        for address, (name, page) in window.symbols.items()
        if name.endswith("_mix")
    }
    assert any(
        int(each["address"], 16) == address
        and len(code_of(each)) == each["size"] > 0
        and page.startswith(code_of(each))
        for each in annotate(path, "mix")
        for address, page in pages
    )
    counts = check_samples(path, windows)
    assert set(counts) >= {hot, "hot_main", "trampoline"}
    return counts


def test_code_that_was_loaded_first(out, machine, hot):
    counts = check_capture(out / "preloaded.data", out / "preloaded.truth", hot)
    assert counts["xdp_length"]
    if machine[0] == "x86_64":
        assert counts["dispatcher_xdp"]


@pytest.mark.parametrize("name", ["file", "pipe", "killed", "no_kcore"])
def test_every_sample_in_changing_code_has_the_bytes_of_its_time(out, name, hot):
    check_capture(out / f"{name}.data", out / "changing.truth", hot)
    calls = [
        targets_of(each) & {"on_entry", "other_entry", "on_return"}
        for each in annotate(out / f"{name}.data", "bpf_trampoline_*")
    ]
    history = [
        {"on_entry"},
        {"on_entry", "on_return"},
        {"on_return"},
        {"other_entry", "on_return"},
        {"other_entry"},
    ]
    assert [each for each in history if each in calls] == history


def test_a_later_file_of_a_series_starts_with_what_is_loaded(out, hot):
    check_capture(out / "switched.data", out / "changing.truth", hot)


def test_a_later_file_of_a_series_has_no_btf_of_programs_that_have_gone(out):
    def btf_ids(path):
        named = features(path)
        used = {each["info"]["btf_id"] for each in named["BPF_PROG_INFO"]["programs"]}
        return {each["id"] for each in named["BPF_BTF"]["blobs"]}, used - {"0"}

    (first,) = out.glob("switched.data.*")
    stored, used = btf_ids(out / "switched.data")
    assert stored == used and btf_ids(first)[0] - stored


def test_a_program_that_is_patched_has_a_version_for_each_state(out, machine):
    if not PATCHING_STEPS[machine[0]]:
        pytest.skip("this kernel does not report patches")
    plain, patched = annotate(out / "file.data", "hot_main")
    (callee,) = targets_of(patched) - targets_of(plain)
    assert {each["attached_to"] for each in annotate(out / "file.data", callee)} == {"hot_main"}


def test_code_whose_records_were_lost_is_found_again(out, hot):
    path = out / "overflowed.data"
    assert pdata_json("dump", "--stats", path)["records"]["BPF_EVENT"] < 2 * 700
    check_capture(path, out / "overflowed.truth", hot)


def test_a_kprobe_slot_holds_the_instruction_that_it_displaced(out, machine):
    if machine[0] == "arm64":
        pytest.skip("this kernel simulates the branch that is probed, and needs no slot")
    (function,) = annotate(out / "preloaded.data", "__task_pid_nr_ns")
    offset = int((out / "probe_offset").read_text())
    (displaced,) = (each["bytes"] for each in function["instructions"] if each["offset"] == offset)
    slots = annotate(out / "overflowed.data", "kprobe_insn_page")
    assert any(bytes.fromhex(displaced) in code_of(each) for each in slots)


def test_the_stand_in_for_kcore_is_a_program(out):
    assert len(annotate(out / "no_kcore.data", "pdata_read")) == 1


def test_a_trampoline_has_its_true_length_its_target_and_its_programs(out, machine):
    trampoline = max(
        annotate(out / "preloaded.data", "bpf_trampoline_*"), key=lambda each: each["samples"]
    )
    assert trampoline["attached_to"] == "__task_pid_nr_ns"
    assert targets_of(trampoline) >= {"on_entry", "on_return"}

    window, address, size = (
        windows_of(out / "preloaded.truth")[0],
        int(trampoline["address"], 16),
        trampoline["size"],
    )
    # The kernel allocates in units of 64 bytes, and fills the rest with zeros or traps.
    rest = window.symbols[address][1][size : size + -size % 64]
    assert not rest.replace(b"\x00\x20\x20\xd4", b"").strip(b"\x00\xcc")
    last = [
        each["text"].split()[0] for each in trampoline["instructions"] if each["bytes"] != "cc"
    ][-1]
    assert last.startswith(("ret", "jmp"))


def test_a_program_has_source_lines_and_names_its_maps_and_calls(out):
    (program,) = annotate(out / "preloaded.data", "hot_main")
    assert targets_of(program) >= {"mix", "totals", "calls", "bpf_ktime_get_ns"}
    lines = {each["source"].strip() for each in program["instructions"] if "source" in each}
    assert "calls++;" in lines


def test_a_kernel_function_and_a_user_function_are_there_too(out):
    (window,) = windows_of(out / "functions.truth")
    truth = dict(window.symbols.values())
    for name in ("__task_pid_nr_ns", "spin"):
        (function,) = annotate(out / "preloaded.data", name)
        assert 0 < function["samples"] == sum(each["samples"] for each in function["instructions"])
        assert code_of(function) == truth[name][: function["size"]]
        calls = [each for each in function["instructions"] if re.match("call 0x|bl ", each["text"])]
        assert calls and all("target" in each for each in calls)


@pytest.mark.parametrize("name", ["preloaded", "file", "pipe"])
def test_perf_reads_the_same_samples(out, name, hot):
    theirs = perf(
        "script", "-f", "-G", "--ns", "-F", "time,ip,sym", "-i", out / f"{name}.data"
    ).stdout
    rows = re.findall(r"(\d+)\.(\d+): +(\w+) (.*)", theirs)
    assert sorted((int(ip, 16), int(s + ns)) for s, ns, ip, _ in rows) == sorted(
        samples_of(out / f"{name}.data")
    )
    assert any(symbol.endswith(f"_{hot}") for *_, symbol in rows)


def test_perf_inject_keeps_the_images(out, tmp_path):
    perf("inject", "-f", "-i", out / "preloaded.data", "-o", tmp_path / "injected.data")
    assert annotate(tmp_path / "injected.data", "bpf_*") == annotate(
        out / "preloaded.data", "bpf_*"
    )


def test_archive_adds_the_code_that_is_still_loaded(out, hot):
    for name in (hot, "bpf_trampoline_*"):
        without, archived, captured = (
            max(annotate(out / f"{file}.data", name), key=lambda each: each["samples"])
            for file in ("no_code", "archived", "preloaded")
        )
        assert "left out" in without["error"]["cause"]
        assert code_of(archived) == code_of(captured)


@pytest.mark.parametrize(
    "name, symbol, cause",
    [
        ("kptr", "hot_main", "kernel.kptr_restrict is 2"),
        ("kptr", "other_entry", "kernel.kptr_restrict is 2"),
        ("lockdown", "bpf_trampoline_*", "lockdown is at confidentiality"),
    ],
)
def test_what_the_kernel_withholds_is_explained(out, name, symbol, cause):
    assert (
        cause
        in pdata("annotate", "-i", out / f"{name}.data", "--file-only", symbol, status=1).stderr
    )


def test_the_rest_is_recorded_all_the_same(out):
    assert any(
        each["instructions"] and each["samples"]
        for each in annotate(out / "kptr.data", "bpf_trampoline_*")
    )
    assert annotate(out / "lockdown.data", "mix")[0]["instructions"]
