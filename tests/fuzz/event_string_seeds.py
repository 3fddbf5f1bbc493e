"""Event strings of every kind, some with a filter."""

import sys
from pathlib import Path

SEEDS = [
    "cycles:uppp,r01c4,LLC-load-misses:kP,cpu-clock/period=9,call-graph=dwarf,stack-size=64/",
    "pair{cycles/freq=5,max-stack=3/,loads/ldlat=9,branch_type=any/GH,slots}:SDeI",
    "cpu_core/event=0x3c,config1=2,name='a,b',no-inherit/u,cpu_atom/instructions/",
    "mem:0x1000/8:rw:u,sched:sched_*",
    "kprobe:a::b+4,kretprobe:0xffff0000,uprobe:/bin/sh:0x5000,uretprobe:/bin/sh:main",
    "{kprobe:f//k a=%di:s32  +0($arg2):string $params,uprobe:/bin/sh:0x5000%return $retval}",
    "evt=bpf-output/no-inherit/,./prog.o/maps:channel:event=evt,map:other.event=evt/,a.c",
    "bpf-output/name=evt,type=struct event,pinned=/sys/fs/bpf/map/",
    "intel_pt/tsc=0/u\nfilter begin / end, tracestop twice #2 start 0x10/8@/bin/sh",
    "cs_etm/@etr/,intel_pt//\nfilter * @ /bin/sh, stop begin#g",
]

for number, seed in enumerate(SEEDS):
    Path(sys.argv[1], str(number)).write_text(seed)
