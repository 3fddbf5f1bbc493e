#include "tools/live/events/generic.h"

#include <ctype.h>

#include "format/event_names.h"

static bool parse_raw(struct span name, struct attr *attr)
{
	size_t first = span_starts_with(name, span_of_string("r0x")) ? 3 : 1;
	if (name.size <= first || name.size > first + 16 || name.data[0] != 'r')
		return false;
	uint64_t config = 0;
	for (size_t i = first; i < name.size; i++) {
		int digit = tolower(name.data[i]);
		if (!isxdigit(digit))
			return false;
		config = config << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	attr->type = ATTR_TYPE_RAW;
	attr->config = config;
	return true;
}

enum {
	CACHE_EVENTS = CACHE_KINDS * CACHE_OPERATIONS * 2,
};

static uint64_t cache_config(unsigned index)
{
	unsigned kind = index / 2 / CACHE_OPERATIONS, operation = index / 2 % CACHE_OPERATIONS;
	return kind | operation << 8 | (index % 2) << 16;
}

static bool parse_cache(struct span name, struct attr *attr)
{
	AUTO(buffer_deinit) struct buffer known = {0};
	for (unsigned i = 0; i < CACHE_EVENTS; i++) {
		known.size = 0;
		if (cache_event_name(cache_config(i), &known) && known.size == name.size &&
		    strncasecmp(buffer_string(&known), (const char *)name.data, name.size) == 0) {
			attr->type = ATTR_TYPE_HW_CACHE;
			attr->config = cache_config(i);
			return true;
		}
	}
	return false;
}

bool generic_event_parse(struct span name, struct attr *attr)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (span_is(name, event->name) || (event->alias && span_is(name, event->alias))) {
			attr->type = event->type;
			attr->config = event->config;
			return true;
		}
	}
	return parse_raw(name, attr) || parse_cache(name, attr);
}

void generic_event_bind(struct attr *attr, const struct pmu *pmu)
{
	if (attr->type == ATTR_TYPE_RAW)
		attr->type = pmu->type;
	else if (pmu->is_core)
		attr->config |= (uint64_t)pmu->type << 32;
}

struct pdata_error *generic_events_visit(struct pdata_error *(*visit)(void *context,
								      const char *name,
								      const struct attr *attr),
					 void *context)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		TRY(visit(context, event->name,
			  &(struct attr){.type = event->type, .config = event->config}));
	AUTO(buffer_deinit) struct buffer name = {0};
	for (unsigned i = 0; i < CACHE_EVENTS; i++) {
		struct attr attr = {.type = ATTR_TYPE_HW_CACHE, .config = cache_config(i)};
		name.size = 0;
		if (cache_event_name(attr.config, &name))
			TRY(visit(context, buffer_string(&name), &attr));
	}
	return buffer_check(&name);
}
