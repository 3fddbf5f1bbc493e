import struct
import sys
from pathlib import Path

from builder import tracing_data

FIELDS = b"""name: demo
ID: 5
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:short d;\toffset:2;\tsize:2;\tsigned:1;
\tfield:__data_loc char[] n;\toffset:4;\tsize:4;\tsigned:0;
\tfield:void * c;\toffset:8;\tsize:8;\tsigned:0;
\tfield:u8 p[16];\toffset:16;\tsize:16;\tsigned:0;

print fmt: """
PRINT_FORMATS = [
    b'"%s", __print_array(__get_dynamic_array(n), __get_dynamic_array_len(n) / 4, 4)',
    b'"%s %s", __print_hex(REC->p, REC->d), __print_hex_str(REC->p, 4)',
    b'"%pI4 %pI6c %pM %pU %*ph %pS", REC->p, REC->p, REC->p, REC->p, 4, REC->p, REC->c',
    b'"%.*s %s %c %s", REC->d, __get_str(n), __get_bitmask(n), REC->p[1], REC->c',
    b'"%s", __print_flags(REC->d & 7, "|", {1, "a"}, {(1 << 1), "b"})',
    b'"%s", __print_symbolic(REC->d, {1, "a"}, {(int)-2, "b"})',
    b'"%d", __builtin_expect(!!(REC->c % REC->d), 0) ? -1 : ~REC->c >> 2',
    b'"%s", ' + b"!" * 56 + b' __print_flags(REC->d, "|", {1, "\n\xff"})',  # Refused, deep down.
]
PAYLOAD = b"\0\0\xff" + struct.pack("<hHH", 2, 32, 4) + bytes(range(1, 33))

for n, print_format in enumerate(PRINT_FORMATS):
    text = FIELDS + print_format + b"\n"
    container = tracing_data(text, printk=b'0xa09080706050403 : "text"\n', cmdlines=b"1 a")
    Path(sys.argv[1], f"format-{n}").write_bytes(text + PAYLOAD)
    Path(sys.argv[1], f"container-{n}").write_bytes(container + PAYLOAD)
