"""Embedding the running kernel, its modules and its BPF code, and only from the recorded boot."""

import lzma
import re
import struct

import guest
import pytest
from archiving import annotations, archive, every_byte, instruction_counts, symbol_counts
from capturing import perf_lines
from support import need, pdata, pdata_json, pdata_json_lines

pytestmark = pytest.mark.guest

JOB = """
insmod /in/brd.ko rd_size=65536
# About 3% of this runs in the module.
disk='for n in 1 2 3; do dd if=/dev/ram0 of=/dev/null bs=512 iflag=direct count=30000; done'
TRUTH=1 bpf_workload load:hot_main load:on_entry load:on_return touch:/tmp/ready await:/tmp/go \\
    spin:1200 touch:/tmp/done await:/tmp/end >truth &
until [ -e /tmp/ready ]; do sleep 0.1; done
perf record -N -e cpu-clock -a -g -F 1999 -o perf.data -- \\
    sh -c "touch /tmp/go; $disk; until [ -e /tmp/done ]; do sleep 0.3; done"
cp /proc/kallsyms kallsyms
pdata archive perf.data -o whole.data
pdata capture -e cpu-clock -g -o captured.data -- sh -c "$disk"

cp perf.data /tmp/old.data; touch -d '2001-01-01 00:00' /tmp/old.data
pdata archive /tmp/old.data -o earlier_boot.data 2>earlier_boot.err

pdata capture -e cpu-clock --no-embed -o bare.data -- sh -c "$disk"
pdata archive bare.data -o same_boot.data
echo 00000000-0000-0000-0000-000000000000 >/tmp/boot_id
mount --bind /tmp/boot_id /proc/sys/kernel/random/boot_id
pdata archive bare.data -o other_boot.data 2>other_boot.err
umount /proc/sys/kernel/random/boot_id

echo 2 >/proc/sys/kernel/kptr_restrict
pdata archive bare.data -o restricted.data 2>restricted.err
touch /tmp/end; wait
"""
KERNEL = "[kernel.kallsyms]"


@pytest.fixture(scope="module")
def out(run_in_guest, bpf_workload, tmp_path_factory):
    module = tmp_path_factory.mktemp("module") / "brd.ko"
    module.write_bytes(lzma.decompress(next(guest.kernel_root().rglob("brd.ko.xz")).read_bytes()))
    workload = bpf_workload()
    folder = run_in_guest(JOB, [need("perf"), *workload["programs"]], [module, *workload["files"]])
    pdata("archive", folder / "whole.data", "--file-only", "--redact", "-o", folder / "r.data")
    return folder


def functions(path, dso):
    """Those of an object, hottest first."""
    counts = symbol_counts(path, "--file-only")
    return [name for (_, _, each, name), _ in counts.most_common() if re.match(dso, each)]


@pytest.mark.parametrize("name", ["whole", "captured", "same_boot"])
@pytest.mark.parametrize("dso", [KERNEL, "[brd]"])
def test_the_kernel_and_its_modules_are_embedded(out, name, dso):
    path = out / f"{name}.data"
    names = functions(path, re.escape(dso))
    assert names and None not in names
    for body in annotations(path, names[0], "--file-only"):
        assert re.search(
            rf"^{body['address'][2:]} . {names[0]}\b", (out / "kallsyms").read_text(), re.M
        )
        assert sum(each["samples"] for each in body["instructions"]) == body["samples"] > 0
    bodies = [body for name in set(names[:8]) for body in annotations(path, name, "--file-only")]
    assert any(each.get("target") for body in bodies for each in body["instructions"])


def test_a_trampoline_that_perf_recorded_gains_its_code(out):
    (name,) = set(functions(out / "whole.data", "bpf_trampoline"))
    (body,) = annotations(out / "whole.data", name, "--file-only")
    code = "".join(each["bytes"] for each in body["instructions"])
    assert code and f"{body['address'][2:]} {code}" in (out / "truth").read_text()
    assert any("on_entry" in (each.get("target") or "") for each in body["instructions"])


@pytest.mark.parametrize(
    "name, cause",
    [("earlier_boot", "earlier boot"), ("other_boot", "another boot"), ("restricted", "kptr")],
)
def test_otherwise_the_kernel_stays_unknown(out, name, cause):
    assert cause in (out / f"{name}.err").read_text()
    assert set(functions(out / f"{name}.data", re.escape(KERNEL))) == {None}


def test_perf_names_the_same_functions_from_the_extracted_folder(out):
    def names(path, *options):
        lines = perf_lines(path, "ip,sym,dso", "-G", *options)
        return [words[1] for words in lines if re.search(r"kernel\.kallsyms|brd", words[-1])]

    expected = names(out / "perf.data", "--kallsyms", out / "kallsyms")
    assert any(name.startswith("brd_") for name in expected)
    for name in "whole", "r":
        folder = out / name
        pdata("extract", out / f"{name}.data", "-o", folder)
        options = ["--symfs", folder, "--kallsyms", folder / "kallsyms"]
        assert names(out / f"{name}.data", *options) == expected


def test_redaction_keeps_the_profile_and_masks_the_code(out):
    whole, redacted = out / "whole.data", out / "r.data"
    assert symbol_counts(redacted, "--file-only") == symbol_counts(whole, "--file-only")
    for dso in re.escape(KERNEL), r"\[brd", "bpf_prog", "bpf_trampoline":
        name = functions(whole, dso)[0]
        assert instruction_counts(redacted, name) == instruction_counts(whole, name)
    (body,) = annotations(redacted, functions(whole, "bpf_trampoline")[0])
    masked = [each for each in body["instructions"] if "<masked>" in each["text"]]
    assert any("on_entry" in (each.get("target") or "") for each in masked)
    assert "address_layout" not in pdata_json("verify", redacted)["discloses"]


def test_redaction_hides_where_the_kernel_was(out, tmp_path):
    whole = out / "whole.data"
    lines = (out / "kallsyms").read_text().splitlines()
    real = {int(line.split()[0], 16) for line in lines if line.startswith("ffffffff")}
    real |= {int(each["ip"], 16) for each in pdata_json_lines("dump", "--type=SAMPLE", whole)}
    # A program that is linked at a fixed address has that in its file.
    real = {address for address in real if address >> 32}

    def words_found(path):
        data = every_byte(path)
        return real & {struct.unpack_from("<Q", data, at)[0] for at in range(len(data) - 7)}

    def operands_found(path):
        bodies = pdata_json("annotate", "--file-only", "--top=0", "-i", path)["symbols"]
        bodies = [body for body in bodies if int(body["address"], 16) >> 63]
        text = " ".join(each["text"] for body in bodies for each in body["instructions"])
        numbers = re.findall(r"-?0x[0-9a-f]+", text)
        return real & {int(number, 16) % 2**64 for number in numbers}

    assert operands_found(whole) and not operands_found(out / "r.data")
    # Code is left out of this search: after three zeros, `mov $-1, %eax` spells 0xffffffffb8000000,
    # and now and then the kernel is just there.
    codeless = archive(whole, tmp_path / "codeless.data", "--file-only", "--redact", "--no-code")
    assert words_found(whole) and not words_found(codeless)
