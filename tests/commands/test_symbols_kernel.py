"""Names in the kernel and its modules: from kallsyms, vmlinux and module files, under KASLR."""

import gzip
import lzma
import re
import struct

import pytest
from builder import KERNEL, Recording
from naming import build_id, complaints, names, symbols
from support import ROOT, compile_program, need, pdata, pdata_json, run, shared

TEXT = 0xFFFFFFFF81000000
MODULE = 0xFFFFFFFFC0100000
SLIDE = 0x1E00000
KALLSYMS = f"""\
0000000000000000 A fixed_percpu_data
{TEXT:x} T _text
{TEXT + 0x100:x} T _stext
{TEXT + 0x200:x} T alpha
{TEXT + 0x300:x} t beta name
{TEXT + 0x400:x} t __do_sys_gamma
{TEXT + 0x400:x} T __x64_sys_gamma
{TEXT + 0x523:x} T _etext
{TEXT + 0x2000:x} D jiffies
{MODULE:x} t nat_in\t[nf_nat]
{MODULE + 0x80:x} t nat_out\t[nf_nat]
"""
EXPECTED = ["alpha", "beta name", "__x64_sys_gamma"]
UNKNOWN = ["[unknown]"] * 3


def kernel_recording(slide=0, landmark="_text", end=0x523, identifier=None):
    recording = Recording()
    start = TEXT + slide + (0x100 if landmark == "_stext" else 0)
    size = TEXT + slide + end - start
    recording.mmap(-1, start, size, f"[kernel.kallsyms]{landmark}", offset=start)
    if identifier:
        recording.build_id("[kernel.kallsyms]", identifier, mode=KERNEL)
    for time, offset in enumerate((0x210, 0x3FF, 0x400), 1):
        recording.sample(TEXT + slide + offset, time=time)
    return recording


def saved(folder, content=KALLSYMS, name="kallsyms"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def each_address(change):
    return re.sub(r"(?m)^\w{16}", lambda found: change(found[0]), KALLSYMS)


SAVED_FORMS = {
    "plain": KALLSYMS,
    "crlf": KALLSYMS.replace("\n", "\r\n"),
    "cr": KALLSYMS.replace("\n", "\r"),
    "bom": "\ufeff" + KALLSYMS.split("\n", 1)[1],
    "utf-16": KALLSYMS.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": KALLSYMS.replace("\n", "\n\n  \n"),
    "prompt": "$ sudo cat /proc/kallsyms\n" + KALLSYMS + "$ exit",
    "indented": re.sub(r"(?m)^", "  ", KALLSYMS.replace("\t", "    ")),
    "prefixed": each_address(lambda digits: "0x" + digits),
    "upper case": each_address(lambda digits: "0X" + digits.upper()),
    "unsorted": "\n".join(KALLSYMS.splitlines()[5:] + KALLSYMS.splitlines()[:5]),
    "gzip": gzip.compress(KALLSYMS.encode()),
    "xz": lzma.compress(KALLSYMS.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_kallsyms_as_people_save_it(tmp_path, form):
    recording = kernel_recording()
    recording.mmap(-1, MODULE, 0x4000, "/lib/modules/6.1/nf-nat.ko.xz")
    recording.sample(MODULE + 0x90, time=9)
    path = saved(tmp_path, SAVED_FORMS[form])
    assert names(recording, tmp_path, "--kallsyms", path) == [*EXPECTED, "nat_out"]


def test_kallsyms_from_a_pipe(tmp_path):
    found = names(kernel_recording(), tmp_path, "--kallsyms", "/dev/stdin", input=KALLSYMS)
    assert found == EXPECTED


@pytest.mark.parametrize(
    "content, cause",
    [(each_address(lambda digits: "0" * 16), "addresses are zero"), ("hello\n", "no line has")],
    ids=["hidden", "other text"],
)
def test_a_useless_kallsyms_is_diagnosed(tmp_path, content, cause):
    flags = ["--kallsyms", saved(tmp_path, content)]
    assert names(kernel_recording(), tmp_path, *flags) == UNKNOWN
    assert cause in complaints(kernel_recording(), tmp_path, *flags)


@pytest.mark.parametrize("landmark", ["_text", "_stext"])
@pytest.mark.parametrize("slide", [SLIDE, -0x200000])
def test_kaslr_is_undone(tmp_path, landmark, slide):
    recording = kernel_recording(slide, landmark)
    assert names(recording, tmp_path, "--kallsyms", saved(tmp_path)) == EXPECTED


@pytest.mark.parametrize("change", [{"end": 0x540}, {"end": 0x480}, {"slide": 0x40}])
def test_another_kernels_kallsyms_is_refused(tmp_path, change):
    recording, flags = kernel_recording(**change), ["--kallsyms", saved(tmp_path)]
    assert names(recording, tmp_path, *flags) == UNKNOWN
    assert "another kernel" in complaints(recording, tmp_path, *flags)


@pytest.mark.parametrize("place", ["[kernel.kallsyms]/{id}", ".build-id/ab/{rest}"])
def test_a_cached_kallsyms_needs_the_recorded_build_id(tmp_path, place):
    saved(tmp_path, name=place.format(id="ab" * 20, rest="ab" * 19) + "/kallsyms")
    flags = ["--buildid-dir", tmp_path]
    assert names(kernel_recording(SLIDE, identifier=b"\xab" * 20), tmp_path, *flags) == EXPECTED
    assert names(kernel_recording(SLIDE, identifier=b"\xcd" * 20), tmp_path, *flags) == UNKNOWN
    assert names(kernel_recording(SLIDE), tmp_path, *flags) == UNKNOWN


@pytest.mark.parametrize(
    "slide, start", [(SLIDE, MODULE), (0, MODULE - 0x2000), (0, MODULE + 0x1000)]
)
def test_modules_of_another_boot_are_not_named(tmp_path, slide, start):
    recording = kernel_recording(slide)
    recording.mmap(-1, start, 0x4000, "[nf_nat]")
    recording.sample(max(start, MODULE) + 0x50, time=9)
    assert names(recording, tmp_path, "--kallsyms", saved(tmp_path)) == [*EXPECTED, "[unknown]"]


def build_kernel_code(output, *flags):
    source = ROOT / "tests/programs/kernel_code.c"
    run(
        need("gcc"),
        "-O1",
        "-g",
        "-nostdlib",
        "-fno-pie",
        "-mcmodel=kernel",
        source,
        "-o",
        output,
        "-no-pie",
        "-Wl,--build-id",
        *flags,
    )
    return output


def source_lines(recording, folder, *flags):
    path = recording.write(folder / "lines.data")
    return re.findall(
        r"kernel_code.c:(\d+)", pdata("script", "-i", path, "-F", "ip,srcline", *flags).stdout
    )


def test_vmlinux_is_placed_and_checked(tmp_path):
    marks = ["-Wl,--defsym=_text=ADDR(.text)", f"-Wl,-Ttext={TEXT:#x},-e,first"]
    vmlinux = build_kernel_code(
        tmp_path / "vmlinux", f"-Wl,-Ttext-segment={TEXT - 0x200000:#x}", *marks
    )
    table = symbols(vmlinux)

    def recording(identifier):
        made = Recording()
        made.mmap(-1, TEXT + SLIDE, 1 << 24, "[kernel.kallsyms]_text", offset=TEXT + SLIDE)
        made.build_id("[kernel.kallsyms]", identifier, mode=KERNEL)
        made.sample(table["first"] + SLIDE, time=1)
        made.sample(table["second"] + SLIDE, time=2)
        return made

    right, wrong = recording(build_id(vmlinux)), recording(b"\xab" * 20)
    assert names(right, tmp_path, "--vmlinux", vmlinux) == ["first", "second"]
    expected = run("addr2line", "-e", vmlinux, hex(table["first"]), hex(table["second"])).stdout
    assert source_lines(right, tmp_path, "--vmlinux", vmlinux) == re.findall(r":(\d+)", expected)
    assert names(wrong, tmp_path, "--vmlinux", vmlinux) == ["[unknown]"] * 2
    assert "ab" * 20 in complaints(wrong, tmp_path, "--vmlinux", vmlinux)


@pytest.mark.parametrize(
    "suffix, pack", [("", bytes), (".xz", lzma.compress), (".gz", gzip.compress)]
)
def test_module_files_are_laid_out_as_the_kernel_does(tmp_path, suffix, pack):
    module = build_kernel_code(tmp_path / "plain.ko", "-r")
    path = saved(tmp_path, pack(module.read_bytes()), f"demo.ko{suffix}")
    text_size = int(re.search(r"(?m)^\.text +(\d+)", run("size", "-A", module).stdout)[1])
    recording = Recording()
    recording.mmap(-1, MODULE, 0x4000, path, build_id=build_id(module))
    recording.sample(MODULE + symbols(module)["second"], time=1)
    recording.sample(MODULE + (text_size + 63) // 64 * 64, time=2)
    assert names(recording, tmp_path) == ["second", "cold"]
    expected = run("addr2line", "-e", module, "-j", ".text", hex(symbols(module)["second"])).stdout
    expected += run("addr2line", "-e", module, "-j", ".text.unlikely", "0").stdout
    assert source_lines(recording, tmp_path) == re.findall(r":(\d+)", expected)


@pytest.mark.parametrize(
    "compiler, arch", [("gcc", "x86_64"), ("aarch64-linux-gnu-gcc", "aarch64")]
)
def test_what_a_module_file_leaves_blank_is_named(tmp_path, compiler, arch):
    flags = ["-r", "-nostdlib", "-fno-pie", "-Wl,--build-id"]
    module = compile_program("module.c", tmp_path / "a.ko", *flags, compiler=compiler)
    recording = Recording(arch=arch)
    recording.mmap(-1, MODULE, 0x4000, module, build_id=build_id(module))
    recording.sample(MODULE)
    path = recording.write(tmp_path / "perf.data")
    listing = run("objdump", "-dr", "--disassemble=work", module).stdout
    blanks = [int(offset, 16) for offset in re.findall(r"(\w+): R_", listing)]

    pdata("archive", "-i", path, "-o", tmp_path / "archive.data")
    for source in [path], [tmp_path / "archive.data", "--file-only"]:
        (work,) = pdata_json("annotate", "-i", *source, "work")["symbols"]
        masked = [each for each in work["instructions"] if each.get("masked")]
        for blank, each in zip(blanks, masked, strict=True):
            assert 0 <= blank - each["offset"] < len(each["bytes"]) // 2
            assert "<masked>" in each["text"]
        assert list(dict.fromkeys(each["target"] for each in masked)) == ["helper", "rare", "total"]


@pytest.mark.parametrize("kernel", ["arm64-6.12", "s390x-6.1"])
def test_guest_kernels_are_named_as_perf_named_them_there(kernel):
    stem = f"guest-recordings/{kernel}"
    flags = [
        "-i",
        shared(f"{stem}-tracepoints.data"),
        "--kallsyms",
        shared(f"{stem}.kallsyms-text.gz"),
    ]
    frame = re.compile(r"(\w+) (\S+)\+0x\w+ \(\[kernel.kallsyms\]\)")
    expected = dict(frame.findall(shared(f"{stem}-tracepoints.script-in-guest.txt").read_text()))
    found = dict(frame.findall(pdata("script", *flags).stdout))
    assert expected and {ip: found.get(ip) for ip in expected} == expected


def test_a_directory_recording_brings_its_kallsyms_and_code(tmp_path):
    folder = tmp_path / "perf.data"
    saved(folder, name="kcore_dir/kallsyms")
    header = struct.pack(
        "<4s3B9xHHI3QI6H", b"\x7fELF", 2, 1, 1, 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0
    )
    segment = struct.pack("<II6Q", 1, 7, 120, TEXT, 0, 0x600, 0x600, 0)
    saved(folder, header + segment + b"\x90" * 0x200 + b"\xf4" * 0x400, "kcore_dir/kcore")
    kernel_recording().write(folder / "data")
    (alpha,) = pdata_json("annotate", "-i", folder, "alpha")["symbols"]
    assert [each["bytes"] for each in alpha["instructions"]] == ["f4"] * 0x100


@pytest.mark.parametrize("other", ["arm64", "s390x", "with data"])
def test_a_real_recording_never_gets_another_kernels_names(tmp_path, other):
    def kernel_names(kallsyms):
        flags = ["-i", shared("guest-recordings/x86_64-6.12-bpf-subprog.data"), "--no-children"]
        rows = pdata_json("report", *flags, "--kallsyms", kallsyms)["events"][0]["rows"]
        return {row["symbol"] for row in rows if row["dso"] == "[kernel.kallsyms]"}

    own = shared("guest-recordings/x86_64-6.12.kallsyms-text.gz")
    assert "do_syscall_64" in kernel_names(own)
    if other == "with data":  # So it is whole, yet lacks the _edata at which the map ends.
        path = saved(tmp_path, gzip.decompress(own.read_bytes()) + b"ffffffffa9000000 D jiffies\n")
    else:
        path = next(own.parent.glob(f"{other}-*.kallsyms-text.gz"))
    assert kernel_names(path) == {None}


def test_symbols_that_the_slide_takes_below_zero_hide_no_others(tmp_path):
    low = "".join(f"{address:016x} t low{address}\n" for address in range(1, 40))
    flags = "--kallsyms", saved(tmp_path, low + KALLSYMS)
    assert names(kernel_recording(-0x200000), tmp_path, *flags) == EXPECTED


@pytest.mark.parametrize("kept", ["f", "{:x}", "{:x} t", "{:x} t bet"])
def test_a_kallsyms_that_was_cut_gives_no_wrong_name(tmp_path, kept):
    whole = KALLSYMS.split(f"{TEXT + 0x300:x}")[0]
    path = saved(tmp_path, whole + kept.format(TEXT + 0x300))
    found = names(kernel_recording(), tmp_path, "--kallsyms", path)
    assert found == ["alpha" if " " in kept else "[unknown]", "[unknown]", "[unknown]"]
    assert "middle of a line" in complaints(kernel_recording(), tmp_path, "--kallsyms", path)


@pytest.mark.parametrize(
    "place", ["[kernel.kallsyms]/{}", ".build-id/ab/" + "ab" * 19, "[kernel.kcore]/{}/1/kallsyms"]
)
def test_older_and_rarer_places_of_a_cached_kallsyms(tmp_path, place):
    saved(tmp_path / "cache", name=place.format("ab" * 20))
    recording = kernel_recording(identifier=b"\xab" * 20)
    assert names(recording, tmp_path, "--buildid-dir", tmp_path / "cache") == EXPECTED


@pytest.mark.parametrize("says_its_name", [True, False])
def test_two_modules_with_one_build_id_do_not_share_names(tmp_path, says_its_name):
    facts = '__attribute__((section(".modinfo"))) char name[] = "name=one";' * says_its_name
    (tmp_path / "one.c").write_text(facts + "int one_work(int x) { return 3 * x; }")
    module = tmp_path / "one.ko"
    run(need("gcc"), "-r", "-Wl,--build-id", tmp_path / "one.c", "-o", module)
    identifier = build_id(module)
    saved(tmp_path / ".build-id" / identifier[:1].hex(), module.read_bytes(), identifier[1:].hex())
    recording = Recording()
    for n, name in enumerate(["one", "two"]):
        recording.mmap(-1, MODULE + n * 0x1000, 0x1000, f"/gone/{name}.ko", build_id=identifier)
        recording.sample(MODULE + n * 0x1000 + 2, time=n + 1)
    found = names(recording, tmp_path, "--buildid-dir", tmp_path)
    assert found == ["one_work" if says_its_name else "[unknown]", "[unknown]"]
    said = complaints(recording, tmp_path, "--buildid-dir", tmp_path, "-v")
    assert re.search(r"two\.ko: [^:]*build id", said)
