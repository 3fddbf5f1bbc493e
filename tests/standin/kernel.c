// The stand-in's events and buffers; see standin.h.
#include "tools/live/host/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "readers/file.h"
#include "tests/standin/standin.h"

static struct event {
	struct request request;
	bool group_has_loads_aux; // Of a leader.
	atomic_int enables_awaited;
	struct perf_event_mmap_page *page;
	uint8_t *aux;
	bool overwrites;
} events[1024]; // By descriptor, which is also the id.

int standin_open(int flags, const char *format, ...)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/", getenv("STANDIN"));
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path + length, sizeof(path) - length, format, arguments);
	va_end(arguments);
	return open(path, flags | O_CLOEXEC, 0600);
}

#define LOG(...) \
	do { \
		AUTO_CLOSE int log = standin_open(O_WRONLY | O_CREAT | O_APPEND, "calls"); \
		dprintf(log, __VA_ARGS__); \
	} while (0)

static void send_signal_once(void)
{
	static atomic_bool sent;
	char text[16] = "";
	AUTO_CLOSE int fd = atomic_exchange(&sent, true) ? -1 : standin_open(O_RDONLY, "signal");
	if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0)
		raise((int)strtol(text, NULL, 0));
}

int kernel_open_path(const char *path)
{
	if (strncmp(path, "/sys/", 5) != 0)
		return open(path, O_RDONLY | O_CLOEXEC);
	send_signal_once();
	int fd = standin_open(O_RDONLY, "%s", path);
	if (strcmp(path, "/sys/devices/system/cpu/online") == 0)
		close(standin_open(O_WRONLY | O_CREAT, "sys/devices/system/cpu/seen"));
	return fd;
}

int kernel_open_event(const void *attr, int pid, int cpu, int group_fd, unsigned long flags)
{
	struct request request = {.pid = pid, .cpu = cpu};
	memcpy(&request.attr, attr, PERF_ATTR_SIZE_VER7);
	request.follows_loads_aux = group_fd >= 0 && events[group_fd].group_has_loads_aux;
	errno = refusal_of_open(&request);
	if (errno)
		return -1;
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct event *event = &events[fd];
	*event = (struct event){request};
	events[group_fd >= 0 ? group_fd : fd].group_has_loads_aux |= request_is_loads_aux(&request);
	LOG("{\"call\":\"open\",\"fd\":%d,\"pid\":%d,\"cpu\":%d,\"group\":%d,\"attr\":\"", fd, pid,
	    cpu, group_fd);
	for (size_t i = 0; i < event->request.attr.size; i++)
		LOG("%02x", ((const uint8_t *)attr)[i]);
	LOG("\"}\n");
	return fd;
}

int kernel_control_event(int fd, unsigned long request, uintptr_t argument)
{
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = fd;
	if (request == PERF_EVENT_IOC_ENABLE && events[fd].enables_awaited)
		events[fd].enables_awaited--;
	if (request != PERF_EVENT_IOC_SET_FILTER)
		return 0;
	LOG("{\"call\":\"filter\",\"fd\":%d,\"text\":\"%s\"}\n", fd, (const char *)argument);
	errno = refusal_of_filter(&events[fd].request, (const char *)argument);
	return errno ? -1 : 0;
}

// A tracer's trailer has its thread, time and CPU, and its id if there are other events.
static void report_burst(struct event *event, uint64_t offset, uint64_t size, bool truncated)
{
	uint64_t words[] = {
		0,
		offset,
		size,
		truncated ? PERF_AUX_FLAG_TRUNCATED : 0,
		0,
		1,
		event->request.cpu,
		event - events,
	};
	struct perf_event_header header = {
		.type = PERF_RECORD_AUX,
		.size = sizeof(words) -
			(event->request.attr.sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : 8),
	};
	memcpy(words, &header, sizeof(header));
	uint64_t head = event->page->data_head;
	memcpy((uint8_t *)event->page + getpagesize() + head, words, header.size);
	__atomic_store_n(&event->page->data_head, head + header.size, __ATOMIC_RELEASE);
}

// As the kernel does, stop when the buffer is full, until the event is enabled again. The kernel
// may disable it only after its reader has first tried that, and here it always does.
static void play_burst(struct event *event, int fd)
{
	struct perf_event_mmap_page *page = event->page;
	uint64_t start = page->aux_head, head = start;
	for (ssize_t got = 1; got > 0 && head - start < page->aux_size; head += got) {
		uint64_t at = head % page->aux_size;
		got = read(fd, event->aux + at, page->aux_size - MAX(at, head - start));
	}
	bool is_full = head - start == page->aux_size;
	event->enables_awaited = is_full ? 2 : 0;
	report_burst(event, start, head - start, is_full);
	__atomic_store_n(&page->aux_head, head, __ATOMIC_RELEASE);
	while (event->enables_awaited || __atomic_load_n(&page->aux_tail, __ATOMIC_ACQUIRE) != head)
		usleep(1000);
}

// As with Intel PT, the head of a buffer that is overwritten goes round with it.
static void play_over(struct event *event, int fd)
{
	struct perf_event_mmap_page *page = event->page;
	uint64_t head = page->aux_head;
	for (ssize_t got; (got = read(fd, event->aux + head, page->aux_size - head)) > 0;)
		head = (head + got) % page->aux_size;
	__atomic_store_n(&page->aux_head, head, __ATOMIC_RELEASE);
}

static void *play_trace(void *context)
{
	struct event *event = context;
	for (int burst = 0;; burst++) {
		AUTO_CLOSE int fd =
			standin_open(O_RDONLY, "trace/%d.%d", event->request.cpu, burst);
		if (fd < 0)
			break;
		(event->overwrites ? play_over : play_burst)(event, fd);
	}
	AUTO_CLOSE int done = standin_open(O_WRONLY | O_CREAT, "trace/%d.done", event->request.cpu);
	return NULL;
}

void *kernel_map_event(int fd, off_t offset, size_t size, bool writable)
{
	struct event *event = &events[fd];
	errno = refusal_of_map(&event->request);
	if (errno)
		return NULL;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	LOG("{\"call\":\"map\",\"fd\":%d,\"offset\":%lld,\"size\":%zu}\n", fd, (long long)offset,
	    size);
	if (!offset) {
		event->page = memory;
		event->page->cap_user_time_zero = 1;
		event->page->time_shift = 31;
		event->page->time_mult = 1 << 30;
		event->page->time_zero = 1000;
		return memory;
	}
	if ((uint64_t)offset != event->page->aux_offset || size != event->page->aux_size) {
		errno = EINVAL;
		return NULL;
	}
	event->aux = memory;
	event->overwrites = !writable;
	pthread_t player;
	pthread_create(&player, NULL, play_trace, event);
	pthread_detach(player);
	return memory;
}

// A processor whose counter ticks 100 times for every 2 ticks of its crystal.
struct cpuid processor_cpuid(uint32_t leaf)
{
	return leaf == 0x15 ? (struct cpuid){.eax = 2, .ebx = 100} : (struct cpuid){0};
}

uint64_t processor_timestamp(void)
{
	return 1;
}
