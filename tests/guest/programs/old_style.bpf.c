// Defines its map as programs did before BTF.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
	unsigned type, key_size, value_size, max_entries;
} channel SEC("maps") = {BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), sizeof(int), 2};

SEC("tracepoint/syscalls/sys_enter_write")
int on_write(void *context)
{
	return 0;
}
