import sys
import tempfile
from pathlib import Path

from btf import compile_payload, elf_section

with tempfile.TemporaryDirectory() as folder:
    for name, order in ("little", "<"), ("big", ">"):
        (Path(sys.argv[1]) / name).write_bytes(
            elf_section(compile_payload(Path(folder), order), ".BTF")
        )
