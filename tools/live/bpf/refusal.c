#include "tools/live/bpf/refusal.h"

#include "tools/live/host/files.h"

bool kernel_is_confidential(void)
{
	struct host_text modes;
	return host_read(&modes, "/sys/kernel/security/lockdown") &&
	       strstr(modes.text, "[confidentiality]");
}

const char *refusal_of_memory(void)
{
	return kernel_is_confidential()
		       ? "kernel lockdown is at confidentiality"
		       : "reading kernel memory needs CAP_SYS_RAWIO, or CAP_BPF and CAP_PERFMON";
}

const char *refusal_of_addresses(void)
{
	int64_t level;
	if (host_number(&level, "/proc/sys/kernel/kptr_restrict") && level >= 2)
		return "kernel.kptr_restrict is 2";
	return "seeing kernel addresses needs CAP_SYSLOG";
}
