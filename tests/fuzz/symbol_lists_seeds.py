"""A kallsyms and a JIT map, with names of each kind that is demangled."""

import gzip
import sys
from pathlib import Path

NAMES = ["_ZN1a1bIiEEvT_", "_RNvCs1_3foo3bar", "Ljava/A;b([ILjava/B;)V", "camlA__b$2b_1"]
KALLSYMS = "1000 T _text\n1000 T _stext\n2000 T _etext\n3000 D _edata\n10 t f\t[m]\n"
KALLSYMS += "".join(f"1{n}00 t {name}\n" for n, name in enumerate(NAMES))
MAP = "".join(f"0x1{n}0 28 {name}\r\n" for n, name in enumerate(NAMES))

folder = Path(sys.argv[1])
(folder / "kallsyms").write_text(KALLSYMS)
(folder / "kallsyms.gz").write_bytes(gzip.compress(KALLSYMS.encode(), mtime=0))
(folder / "map").write_text(MAP)
(folder / "map.utf-16").write_bytes(MAP.encode("utf-16"))
