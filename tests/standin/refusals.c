// What the kernel and the drivers of its PMUs refuse.
#include <errno.h>
#include <fcntl.h>

#include "readers/file.h"
#include "tests/standin/standin.h"
#include "tools/live/events/pmu.h"

enum {
	LOADS = 0x01cd, // Intel's event and umask.
	LOADS_AUX = 0x8203,
};

// Empty if the file is not there.
static struct host_text read_here(const char *name)
{
	struct host_text file = {""};
	AUTO_CLOSE int fd = standin_open(O_RDONLY, "%s", name);
	return read(fd, file.text, sizeof(file.text) - 1) < 0 ? (struct host_text){""} : file;
}

static bool is_before(const char *release)
{
	struct host_text ours = read_here("release");
	return *ours.text && strverscmp(ours.text, release) < 0;
}

static bool is_on(const struct request *request, const char *pmu)
{
	int64_t type;
	return host_number(&type, PMU_FOLDER "/%s/type", pmu) && type == request->attr.type;
}

static int refusal_by_mask(const struct request *request)
{
	struct host_text list = read_here("refusals");
	for (char *at = list.text;;) {
		int errnum = (int)strtol(at, &at, 0);
		const uint8_t *word = (const uint8_t *)&request->attr + strtoul(at, &at, 0);
		if (!errnum || load_u64(word, ORDER_HOST) & strtoull(at, &at, 0))
			return errnum;
	}
}

static int refusal_by_core(const struct request *request)
{
	const struct perf_event_attr *attr = &request->attr;
	if (attr->read_format & READ_LOST && is_before("6.0"))
		return EINVAL;
	bool shows_kernel = !attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
						      !attr->exclude_callchain_kernel);
	if (*read_here("unprivileged").text && (shows_kernel || request->pid < 0))
		return EACCES;
	struct cpus online = cpus_online();
	return request->pid < 0 && !cpus_has(&online, request->cpu) ? ENODEV : 0;
}

// AMD hands precise cycles to IBS, which can exclude only the kernel or the user, and those only
// with its term swfilt.
static int refusal_by_ibs(const struct request *request)
{
	const struct perf_event_attr *attr = &request->attr;
	bool is_handed_over = attr->precise_ip && host_exists(PMU_FOLDER "/ibs_op");
	if (!is_handed_over && !is_on(request, "ibs_op"))
		return 0;
	if (is_handed_over && (attr->precise_ip == 3 || attr->config != PERF_COUNT_HW_CPU_CYCLES))
		return EOPNOTSUPP;
	if (attr->exclude_guest || attr->exclude_host || attr->exclude_hv || attr->exclude_idle)
		return EINVAL;
	return (attr->exclude_kernel || attr->exclude_user) && !(attr->config2 & 1) ? EINVAL : 0;
}

bool request_is_loads_aux(const struct request *request)
{
	return (request->attr.config & 0xffff) == LOADS_AUX;
}

// From Sapphire Rapids and the larger cores of Alder Lake on.
static int refusal_by_intel(const struct request *request)
{
	const struct perf_event_attr *attr = &request->attr;
	const char *pmu = is_on(request, "cpu") ? "cpu" : "cpu_core";
	bool needs_aux = is_on(request, pmu) && (attr->config & 0xffff) == LOADS &&
			 attr->sample_type & PERF_SAMPLE_DATA_SRC &&
			 host_exists(PMU_FOLDER "/%s/events/mem-loads-aux", pmu);
	return needs_aux && !request->follows_loads_aux ? ENODATA : 0;
}

static int refusal_by_spe(const struct request *request)
{
	return is_on(request, "arm_spe_0") && request->attr.freq ? EINVAL : 0;
}

int refusal_of_open(const struct request *request)
{
	return refusal_by_mask(request) ?: refusal_by_core(request) ?: refusal_by_ibs(request) ?: refusal_by_intel(request) ?: refusal_by_spe(request);
}

int refusal_of_map(const struct request *request)
{
	return request->cpu < 0 && request->attr.inherit ? EINVAL : 0;
}

int refusal_of_filter(const struct request *request, const char *filter)
{
	for (const char *at = filter; at; at = strchr(at + 1, ',')) {
		size_t length = strcspn(at + 1, ",");
		bool has_file = memchr(at, '@', length),
		     has_size = memchr(at, '/', strcspn(at + 1, "@,"));
		if (!has_file && request->attr.exclude_kernel && is_before("5.18"))
			return EINVAL;
		if ((has_file && request->pid < 0) || (!has_size && is_on(request, "intel_pt")))
			return EOPNOTSUPP;
	}
	return 0;
}
