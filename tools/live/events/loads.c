#include "tools/live/events/loads.h"

#include "tools/live/events/terms.h"

#define AUX_NAME "mem-loads-aux"

enum {
	EVENT_AND_UMASK = 0xffff, // The bits of the config by which the kernel knows the two.
};

// A raw code names no PMU.
static const struct pmu *pmu_of(const struct event_list *list, const struct capture_event *event)
{
	vector_for_each(pmu, &list->pmus.all)
		if (event->kind == EVENT_COUNTER && pmu->type == event->attr.type)
			return pmu;
	return NULL;
}

// The config of an alias, or 0 if the PMU lacks it.
static struct pdata_error *find_config(struct event_list *list, const struct pmu *pmu,
				       const char *alias, uint64_t *ret)
{
	struct capture_event blank = {.pmu = pmu};
	struct host_text terms;
	if (pmu && pmu_find_alias(pmu, span_of_string(alias), &terms))
		TRY(terms_apply_alias(terms.text, list, &blank));
	*ret = blank.attr.config & EVENT_AND_UMASK;
	return NULL;
}

static bool follows_aux(const struct event_list *list, const struct capture_event *event)
{
	for (const struct capture_event *other = &list->events.items[event->leader]; other < event;
	     other++)
		if (other->is_loads_aux)
			return true;
	return false;
}

// It takes the place of the event at `index`, and so leads the group if that did. As in perf, it
// has the same modifiers.
static struct pdata_error *insert_aux(struct event_list *list, size_t index, const struct pmu *pmu,
				      uint64_t config)
{
	struct capture_event *last;
	TRY(event_list_add(list, EVENT_COUNTER, &last));
	struct capture_event *aux = &list->events.items[index], *loads = aux + 1;
	memmove(loads, aux, (last - aux) * sizeof(*aux));
	for (struct capture_event *later = loads; later <= last; later++)
		later->leader += later->leader > index;
	if (aux->leader == index)
		aux->group = HAND_OVER(loads->group) ?: UNNAMED_GROUP;
	aux->is_loads_aux = aux->has_own_name = true;
	aux->attr.config = config;
	aux->attr.config1 = 0;
	return event_list_printf(list, &aux->name, "%s/" AUX_NAME "/", pmu->name);
}

struct pdata_error *loads_add_aux(struct event_list *list)
{
	for (size_t i = 0; i < list->events.count; i++) {
		struct capture_event *event = &list->events.items[i];
		const struct pmu *pmu = pmu_of(list, event);
		uint64_t aux, loads, config = event->attr.config & EVENT_AND_UMASK;
		TRY(find_config(list, pmu, AUX_NAME, &aux));
		if (!aux)
			continue;
		TRY(find_config(list, pmu, "mem-loads", &loads));
		event->is_loads_aux = config == aux;
		if (config == loads && !follows_aux(list, event))
			TRY(insert_aux(list, i, pmu, aux));
	}
	return NULL;
}
