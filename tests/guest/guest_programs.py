"""Builds what runs in the guest. Programs for arm64 are static."""

import os
import subprocess
import sysconfig
from pathlib import Path

import debian

PROGRAMS = Path(__file__).resolve().parent / "programs"
ROOT = PROGRAMS.parents[2]
CROSS_COMPILER = "aarch64-linux-gnu-gcc"
CROSS_PACKAGES = ["libbpf-dev", "libelf-dev", "libxxhash-dev", "libzstd-dev", "zlib1g-dev"]
NO_HOST_PATHS = [
    "-fdebug-compilation-dir=.",
    f"-I/usr/include/{sysconfig.get_config_var('MULTIARCH')}",
]


def cross_flags() -> tuple[list[str], list[str]]:
    """For the preprocessor and for the linker."""
    root = debian.unpacked("libraries", "arm64", CROSS_PACKAGES)
    return [f"-isystem{root}/usr/include"], ["-static", f"-L{root}/usr/lib/aarch64-linux-gnu"]


def bpf_object(name: str, folder: Path) -> Path:
    """programs/NAME.bpf.c as NAME.bpf.o, which runs on both architectures."""
    output = folder.resolve() / f"{name}.bpf.o"
    command = ["clang", "-target", "bpfel", "-O2", "-g", *NO_HOST_PATHS, "-c", f"{name}.bpf.c"]
    subprocess.run([*command, "-o", str(output)], cwd=PROGRAMS, check=True)
    return output


def program(name: str, folder: Path, arch: str = "x86_64") -> Path:
    """programs/NAME.c, which may use libbpf."""
    output = folder.resolve() / name
    command = ["gcc"]
    if arch == "arm64":
        includes, link = cross_flags()
        command = [CROSS_COMPILER, *includes, *link]
    command += ["-O1", "-g", "-fno-omit-frame-pointer", "-D_GNU_SOURCE", "-Wall"]
    command += [f"-fdebug-prefix-map={PROGRAMS}=.", f"{name}.c", "-o", str(output)]
    subprocess.run([*command, "-Wl,--as-needed", "-lbpf", "-lelf", "-lz"], cwd=PROGRAMS, check=True)
    return output


def arm64_pdata() -> Path:
    """With libbpf as its only optional library."""
    includes, link = cross_flags()
    build = "build/arm64"
    without = ["DW", "CAPSTONE", "ZYDIS", "TRACEEVENT", "IBERTY", "IPT", "OPENCSD", "LZMA"]
    command = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={build}", f"CC={CROSS_COMPILER}"]
    command += ["CFLAGS=-O1", f"CPPFLAGS={' '.join(includes)}", f"LDFLAGS={' '.join(link)}"]
    command += ["HAVE_BPF=1", *(f"HAVE_{name}=0" for name in without), f"{build}/pdata"]
    subprocess.run(command, cwd=ROOT, check=True, env={**os.environ, "MAKEFLAGS": ""})
    return ROOT / build / "pdata"
