#!/bin/sh
# The benchmark's workload: gcc, Python, Node, zstd and a small C program, in turn.
# usage: mix.sh ROUNDS, in a folder that holds hot and unit.cc
set -eu

for _ in $(seq "$1"); do
	g++ -O2 -c unit.cc -o /dev/null
	/usr/bin/python3 -c '
import json, re
rows = [{"key": str(n), "values": list(range(n % 50))} for n in range(20000)]
for _ in range(4):
    text = json.dumps(sorted(rows, key=lambda row: row["key"]))
    rows = json.loads(text)
    re.findall(r"[0-9]+7,", text)'
	node --perf-basic-prof -e '
const tree = depth => (depth ? {left: tree(depth - 1), right: tree(depth - 1)} : {name: "leaf"});
const size = node => (node.left ? size(node.left) + size(node.right) : node.name.length);
for (let i = 0; i < 150; i++) size(JSON.parse(JSON.stringify(tree(13))));'
	zstd -q -7 </usr/bin/python3 >/dev/null
	./hot 100000
	rm -f isolate-*.log
done
