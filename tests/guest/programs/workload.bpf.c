// The programs that bpf_workload loads, one at a time.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16);
	__type(key, __u32);
	__type(value, __u64);
} totals SEC(".maps");

__u64 calls;

static __noinline __u64 mix(__u64 seed)
{
#pragma nounroll
	for (int round = 0; round < 24; round++)
		seed = seed & 1 ? seed * 3 + 1 : seed / 7 + round;
	return seed;
}

SEC("tracepoint/syscalls/sys_enter_getppid")
int hot_main(void *context)
{
	__u32 key = bpf_get_prandom_u32() & 15;
	__u64 value = mix(bpf_ktime_get_ns());
	bpf_map_update_elem(&totals, &key, &value, BPF_ANY);
	calls++;
	return 0;
}

static __always_inline void add_to_total(__u32 key)
{
	__u64 *total = bpf_map_lookup_elem(&totals, &key);
	if (total)
		*total += 1;
}

SEC("fentry/__task_pid_nr_ns")
int on_entry(void *context)
{
	add_to_total(1);
	return 0;
}

SEC("fentry/__task_pid_nr_ns")
int other_entry(void *context)
{
	add_to_total(bpf_get_prandom_u32() & 3);
	return 0;
}

SEC("fexit/__task_pid_nr_ns")
int on_return(void *context)
{
	add_to_total(2);
	return 0;
}

SEC("xdp")
int xdp_length(struct xdp_md *packet)
{
	return packet->data_end - packet->data > 20 ? XDP_PASS : XDP_DROP;
}

SEC("xdp")
int xdp_count(struct xdp_md *packet)
{
	add_to_total(3);
	return XDP_PASS;
}

SEC("xdp")
int xdp_pass(struct xdp_md *packet)
{
	return XDP_PASS;
}

SEC("fentry")
int on_hot_main(void *context)
{
	add_to_total(4);
	return 0;
}
