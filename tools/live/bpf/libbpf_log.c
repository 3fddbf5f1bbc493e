#include "tools/live/bpf/libbpf_log.h"

#if HAVE_BPF

#include <bpf/libbpf.h>
#include <pthread.h>

// Earlier releases report failures by other means than NULL and errno.
#if !defined(LIBBPF_MAJOR_VERSION) || LIBBPF_MAJOR_VERSION < 1
#error "pdata needs libbpf 1.0 or later; `make HAVE_BPF=0` leaves it out"
#endif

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
