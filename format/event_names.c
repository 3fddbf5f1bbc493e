#include "format/event_names.h"

#include <inttypes.h>

const struct generic_event generic_events[] = {
	{"cycles", "cpu-cycles", ATTR_TYPE_HARDWARE, 0},
	{"instructions", NULL, ATTR_TYPE_HARDWARE, 1},
	{"cache-references", NULL, ATTR_TYPE_HARDWARE, 2},
	{"cache-misses", NULL, ATTR_TYPE_HARDWARE, 3},
	{"branches", "branch-instructions", ATTR_TYPE_HARDWARE, 4},
	{"branch-misses", NULL, ATTR_TYPE_HARDWARE, 5},
	{"bus-cycles", NULL, ATTR_TYPE_HARDWARE, 6},
	{"stalled-cycles-frontend", "idle-cycles-frontend", ATTR_TYPE_HARDWARE, 7},
	{"stalled-cycles-backend", "idle-cycles-backend", ATTR_TYPE_HARDWARE, 8},
	{"ref-cycles", NULL, ATTR_TYPE_HARDWARE, 9},
	{"cpu-clock", NULL, ATTR_TYPE_SOFTWARE, 0},
	{"task-clock", NULL, ATTR_TYPE_SOFTWARE, 1},
	{"page-faults", "faults", ATTR_TYPE_SOFTWARE, 2},
	{"context-switches", "cs", ATTR_TYPE_SOFTWARE, 3},
	{"cpu-migrations", "migrations", ATTR_TYPE_SOFTWARE, 4},
	{"minor-faults", NULL, ATTR_TYPE_SOFTWARE, 5},
	{"major-faults", NULL, ATTR_TYPE_SOFTWARE, 6},
	{"alignment-faults", NULL, ATTR_TYPE_SOFTWARE, 7},
	{"emulation-faults", NULL, ATTR_TYPE_SOFTWARE, 8},
	{"dummy", NULL, ATTR_TYPE_SOFTWARE, 9},
	{"bpf-output", NULL, ATTR_TYPE_SOFTWARE, 10},
	{"cgroup-switches", NULL, ATTR_TYPE_SOFTWARE, 11},
	{0},
};

bool cache_event_name(uint64_t config, struct buffer *out)
{
	static const char *const caches[CACHE_KINDS] = {
		"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
	};
	static const char *const counts[CACHE_OPERATIONS][2] = {
		{"loads", "load-misses"},
		{"stores", "store-misses"},
		{"prefetches", "prefetch-misses"},
	};
	uint8_t cache = config, operation = config >> 8;
	uint64_t is_miss = config >> 16;
	if (cache >= CACHE_KINDS || operation >= CACHE_OPERATIONS || is_miss > 1)
		return false;
	buffer_printf(out, "%s-%s", caches[cache], counts[operation][is_miss]);
	return true;
}

static void put_stem(const struct attr *attr, struct buffer *out)
{
	// On a hybrid CPU, the top half of a generic event's config is its PMU.
	bool may_be_hybrid = attr->type == ATTR_TYPE_HARDWARE || attr->type == ATTR_TYPE_HW_CACHE;
	uint64_t config = may_be_hybrid ? (uint32_t)attr->config : attr->config;
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (event->type == attr->type && event->config == config) {
			buffer_put_string(out, event->name);
			return;
		}
	}
	if (attr->type == ATTR_TYPE_HW_CACHE && cache_event_name(config, out))
		return;
	if (attr->type == ATTR_TYPE_RAW)
		buffer_printf(out, "raw %#" PRIx64, config);
	else if (attr->type == ATTR_TYPE_TRACEPOINT)
		buffer_printf(out, "tracepoint-%" PRIu64, config);
	else if (attr->type == ATTR_TYPE_BREAKPOINT)
		buffer_printf(out, "mem:%#" PRIx64, attr->config1);
	else
		buffer_printf(out, "pmu-%" PRIu32 "/config=%#" PRIx64 "/", attr->type, config);
}

void attr_name(const struct attr *attr, struct buffer *out)
{
	put_stem(attr, out);
	bool restricted = attr->flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER | ATTR_EXCLUDE_HV);
	unsigned precision = (attr->flags & ATTR_PRECISE_MASK) >> ATTR_PRECISE_SHIFT;
	if (restricted || precision)
		buffer_put_byte(out, ':');
	if (restricted)
		buffer_printf(out, "%s%s%s", attr->flags & ATTR_EXCLUDE_KERNEL ? "" : "k",
			      attr->flags & ATTR_EXCLUDE_USER ? "" : "u",
			      attr->flags & ATTR_EXCLUDE_HV ? "" : "h");
	buffer_fill(out, 'p', precision);
}
