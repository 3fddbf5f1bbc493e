#!/usr/bin/python3
"""Boots a Debian kernel under QEMU, runs a shell job in it as root, and brings its files out.

The job runs under `sh -ex` in /out, whose contents come back. Programs are on its PATH, with the
libraries that they need; other files are in /in. The guest has busybox, two CPUs and no network,
and needs neither root nor KVM here.

    tests/guest/guest.py -p build/pdata -o results 'pdata capture -a -- sleep 1'
"""

import argparse
import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import debian

KERNELS = {"6.1": "linux-image-cloud-{}", "6.12": "linux-image-6.12-cloud-{}"}
DISK_SIZE = 1 << 30

# A kernel that distrusts the TSC reads the time from an emulated device. Timer interrupts then
# gather there, and the code that follows gets next to no samples. And on a loaded host, the
# kernel's check of the timer finds it dead and panics.
BOOT_OPTIONS = "quiet panic=-1 cryptomgr.notests tsc=reliable no_timer_check"

# When the kernel patches code that the other CPU is running, QEMU now and then keeps its
# translation of the passing int3. The kernel then panics, or loops: in silence, so that its
# heartbeat is missed, or with its watchdogs barking. No job is to blame, so it starts again.
# QEMU's thread=single has no such fault, but no two CPUs that run at once either.
DISTRESS = re.compile(rb"int3: 0000|BUG: soft lockup|detected (expedited )?stall")
STUCK = "the guest got stuck"
SILENCE = 150  # Seconds.
ATTEMPTS = 4


@dataclass(frozen=True)
class Machine:
    architecture: str  # As Debian names it.
    qemu: tuple[str, ...]
    console: str


MACHINES = {
    "x86_64": Machine("amd64", ("qemu-system-x86_64", "-cpu", "max"), "ttyS0"),
    "arm64": Machine(
        "arm64", ("qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1"), "ttyAMA0"
    ),
}

INIT = """\
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
mount -t tracefs tracefs /sys/kernel/tracing
mount -t securityfs securityfs /sys/kernel/security
mount -t bpf bpf /sys/fs/bpf
mount -t cgroup2 cgroup2 /sys/fs/cgroup
hostname guest
ip link set lo up
mkfifo /never
while :; do read -t 5 <>/never; printf .; done &
cd /out
timeout -s KILL {timeout} sh -ex /job >job.log 2>&1 </dev/null
echo $? >job.status
until [ -b /dev/nvme0n1 ]; do sleep 0.1; done
tar cf /dev/nvme0n1 .
sync
poweroff -f
"""


class GuestError(Exception):
    pass


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target)
    else:
        shutil.copy(source, target)


def libraries(program: Path) -> list[Path]:
    """None for a static program, as those for another architecture must be."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listing)]


def fill_root(
    root: Path, machine: Machine, programs: Iterable[Path], files: Iterable[Path]
) -> None:
    for folder in ("dev", "in", "out", "proc", "sys", "tmp"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    busybox = debian.unpacked("busybox", machine.architecture, ["busybox-static"])
    copy(busybox / "bin/busybox", root / "bin/busybox")
    for program in map(Path, programs):
        copy(program, root / "usr/local/bin" / program.name)
        for library in libraries(program):
            copy(library, root / library.relative_to("/"))
    for file in map(Path, files):
        copy(file, root / "in" / file.name)


def kernel_root(kernel: str = "6.12", arch: str = "x86_64") -> Path:
    """The files of the kernel's package, such as its modules."""
    architecture = MACHINES[arch].architecture
    return debian.unpacked(f"linux-{kernel}", architecture, [KERNELS[kernel].format(architecture)])


def watch(command: list[str], timeout: float, silence: float) -> str:
    """What a command prints until it ends, takes too long, falls silent or shows distress."""
    shown, deadline = b"", time.monotonic() + timeout
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        verdict = "QEMU timed out"
        while time.monotonic() < deadline:
            if not select.select([process.stdout], [], [], silence)[0]:
                verdict = STUCK
                break
            if not (more := os.read(process.stdout.fileno(), 1 << 16)):
                return shown.decode(errors="replace")
            shown += more
            if DISTRESS.search(shown):
                verdict = STUCK
                break
        process.kill()
    return f"{shown.decode(errors='replace')}\n{verdict}"


def boot(machine: Machine, image: Path, initrd: Path, disk: Path, timeout: int) -> str:
    """Gives what the console showed."""
    command = [*machine.qemu, "-accel", "tcg", "-nic", "none", "-smp", "2", "-m", "1536"]
    command += ["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
    command += ["-kernel", str(image), "-initrd", str(initrd)]
    command += ["-append", f"console={machine.console} {BOOT_OPTIONS}"]
    command += ["-drive", f"file={disk},format=raw,if=none,id=out,cache=unsafe"]
    command += ["-device", "nvme,serial=out,drive=out"]
    return watch(command, timeout, SILENCE)


def run(
    job: str,
    out: Path,
    programs: Iterable[Path] = (),
    files: Iterable[Path] = (),
    kernel: str = "6.12",
    arch: str = "x86_64",
    timeout: int = 400,
) -> Path:
    """Gives `out`, which then holds the job's files and its output as job.log."""
    machine = MACHINES[arch]
    image = next(kernel_root(kernel, arch).glob("boot/vmlinuz-*"))
    out.mkdir(parents=True, exist_ok=True)
    (out / "job.status").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        root, initrd, disk = (Path(temporary) / name for name in ("root", "initrd", "disk"))
        fill_root(root, machine, programs, files)
        (root / "job").write_text(job)
        (root / "init").write_text(INIT.format(timeout=timeout))
        (root / "init").chmod(0o755)
        pack = "find . | cpio --quiet -o -H newc -R 0:0 >../initrd"
        subprocess.run(pack, shell=True, cwd=root, check=True)
        with open(disk, "wb") as file:
            file.truncate(DISK_SIZE)
        for _ in range(ATTEMPTS):
            console = boot(machine, image, initrd, disk, timeout + 120)
            if not console.endswith(STUCK):
                break
        subprocess.run(["tar", "xf", disk, "--no-same-owner", "-m", "-C", out], check=True)

    if not (out / "job.status").exists():
        raise GuestError(f"the guest did not finish:\n{console[-8000:]}")
    if status := int((out / "job.status").read_text()):
        log = (out / "job.log").read_text(errors="replace")
        raise GuestError(f"the job ended with status {status}:\n{log[-4000:]}\n{console[-2000:]}")
    return out


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", help="shell commands")
    parser.add_argument("-o", "--out", type=Path, required=True, help="folder for the results")
    parser.add_argument("-p", "--program", type=Path, action="append", default=[])
    parser.add_argument("-f", "--file", type=Path, action="append", default=[])
    parser.add_argument("--kernel", choices=KERNELS, default="6.12")
    parser.add_argument("--arch", choices=MACHINES, default="x86_64")
    given = parser.parse_args()
    try:
        run(given.job, given.out, given.program, given.file, given.kernel, given.arch)
    except GuestError as error:
        sys.exit(str(error))
    print((given.out / "job.log").read_text(errors="replace"), end="")


if __name__ == "__main__":
    main()
