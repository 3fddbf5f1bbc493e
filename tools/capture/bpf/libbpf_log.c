#include "tools/capture/bpf/libbpf_log.h"

#if HAVE_BPF

#include <bpf/libbpf.h>
#include <pthread.h>

static _Thread_local struct buffer *thread_log;

PRINTF_LIKE(2, 0)
static int append(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (thread_log && level == LIBBPF_WARN)
		buffer_vprintf(thread_log, format, arguments);
	return 0;
}

static void install(void)
{
	libbpf_set_print(append);
}

void libbpf_log_to(struct buffer *log)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, install);
	thread_log = log;
}

#endif
