// The verifier rejects this, since the look-up may give NULL.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, int);
} channel SEC(".maps");

SEC("tracepoint/syscalls/sys_enter_write")
int unchecked(void *context)
{
	int key = 0;
	return *(int *)bpf_map_lookup_elem(&channel, &key);
}
