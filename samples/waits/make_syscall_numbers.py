#!/usr/bin/python3
"""Writes syscall_numbers.inc from the kernel's headers for all architectures.

Debian 13 and later have them in the package linux-libc-dev:

    samples/waits/make_syscall_numbers.py /usr >samples/waits/syscall_numbers.inc
"""

import re
import sys
from pathlib import Path

# In the order of enum arch.
HEADERS = (
    "x86/asm/unistd_64.h",
    "x86/asm/unistd_32.h",
    "arm64/asm/unistd_64.h",
    "arm/asm/unistd-eabi.h",
    "s390/asm/unistd_64.h",
    "powerpc/asm/unistd_64.h",
    "riscv/asm/unistd_64.h",
)
WIDTH = 100


def numbers(header: Path, prefix: str) -> dict[str, int]:
    pattern = rf"^#define\s+{prefix}(\w+)\s+(?:\(__NR_SYSCALL_BASE \+ )?(\d+)"
    return {name: int(n) for name, n in re.findall(pattern, header.read_text(), re.MULTILINE)}


def print_list(macro: str, items: list[str]) -> None:
    lines = [""]
    for item in items:
        if len(lines[-1]) + len(item) > WIDTH - 3:
            lines.append("")
        lines[-1] += item + " "
    print(f"#define {macro}(F) \\\n" + "\\\n".join(lines).rstrip())


def main(root: Path) -> None:
    tables = [numbers(root / "lib/linux/uapi" / header, "__NR_") for header in HEADERS]
    version = numbers(root / "include/linux/version.h", "LINUX_VERSION_")
    print(
        f"// Made by {Path(__file__).name} from Linux {version['MAJOR']}.{version['PATCHLEVEL']}."
    )
    print("// F(name, its number on each architecture or -1)")
    names = sorted({name for table in tables for name in table})
    rows = (",".join([name, *(str(table.get(name, -1)) for table in tables)]) for name in names)
    print_list("SYSCALLS", [f"F({row})" for row in rows])

    errors = numbers(root / "include/asm-generic/errno-base.h", "E")
    errors |= numbers(root / "include/asm-generic/errno.h", "E")
    print("// F(name less its E, number)")
    print_list("ERRNOS", [f"F({name},{number})" for name, number in errors.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
