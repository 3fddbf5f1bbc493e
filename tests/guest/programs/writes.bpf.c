// Emits one event for each write() by the program called "writer".
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
} channel SEC(".maps");

struct event {
	__u64 ktime;
	int cpuid;
} __attribute__((packed));

struct event *unused; // Puts the type in the BTF.

SEC("tracepoint/syscalls/sys_enter_write")
int on_write(void *context)
{
	static const char writer[] = "writer";
	char name[16];
	bpf_get_current_comm(name, sizeof(name));
	for (int i = 0; i < sizeof(writer); i++)
		if (name[i] != writer[i])
			return 0;
	struct event event = {bpf_ktime_get_ns(), bpf_get_smp_processor_id()};
	bpf_perf_event_output(context, &channel, BPF_F_CURRENT_CPU, &event, sizeof(event));
	return 0;
}
