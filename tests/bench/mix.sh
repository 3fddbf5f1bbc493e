#!/bin/sh
# The benchmark's workload: gcc, Python, Node, zstd and a small C program, in turn.
# usage: mix.sh CPU-SECONDS, in a folder that holds hot and unit.cc
set -eu
ticks=$(($1 * $(getconf CLK_TCK)))

step() {
	# The user and system time of the children so far.
	[ "$(awk '{ print $16 + $17 }' /proc/$$/stat)" -lt $ticks ] || exit 0
	"$@"
}

trap 'rm -f isolate-*.log' EXIT
while :; do
	step g++ -O2 -c unit.cc -o /dev/null
	step /usr/bin/python3 -c '
import json, re
rows = [{"key": str(n), "values": list(range(n % 50))} for n in range(20000)]
for _ in range(4):
    text = json.dumps(sorted(rows, key=lambda row: row["key"]))
    rows = json.loads(text)
    re.findall(r"[0-9]+7,", text)'
	step node --perf-basic-prof -e '
const tree = depth => (depth ? {left: tree(depth - 1), right: tree(depth - 1)} : {name: "leaf"});
const size = node => (node.left ? size(node.left) + size(node.right) : node.name.length);
for (let i = 0; i < 150; i++) size(JSON.parse(JSON.stringify(tree(13))));'
	step zstd -q -7 </usr/bin/python3 >/dev/null
	step ./hot 100000
done
