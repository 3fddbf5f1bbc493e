#!/bin/bash
# The size and time of an archive, beside those of the zstd -3 recording and perf's tarball.
# usage: archive.sh RECORDING, on the host that made it
set -euo pipefail

pdata=$(realpath "${PDATA:-build/pdata}")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$1" "$folder/perf.data"
cd "$folder"

# Prints a row with the size of the files that the command leaves as out.*.
measure() {
	local title=$1 TIMEFORMAT='%1R s | %1U s' times
	shift
	times=$({ time "$@" >/dev/null 2>&1; } 2>&1)
	echo "| $title | $(cat out.* | wc -c) | $times |"
	rm out.*
}

pack_with_perf() {
	zstd -3 perf.data -o out.zst
	perf --buildid-dir "$folder/cache" archive perf.data
	mv perf.data.tar.bz2 out.tar.bz2
}

perf buildid-list -i perf.data --with-hits | while read -r _ path; do
	if [ -f "$path" ]; then perf --buildid-dir "$folder/cache" buildid-cache -a "$path"; fi
done

echo "| $(wc -c <perf.data) bytes | Bytes | Elapsed | User time |"
echo '|---|---:|---:|---:|'
measure 'zstd -3 and perf archive' pack_with_perf
# As root, pdata would read this machine's kernel for its code; see tests/host.py.
limited=()
[ "$EUID" != 0 ] || limited=(setpriv '--bounding-set=-sys_rawio,-sys_admin,-bpf')
for options in '' --unwind --redact --merge --max-size=1M; do
	measure "pdata archive $options" "${limited[@]}" "$pdata" archive ${options:+"$options"} -o out.data
done
