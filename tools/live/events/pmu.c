#include "tools/live/events/pmu.h"

static struct pdata_error *add_pmu(struct pmus *pmus, const char *name)
{
	int64_t type;
	if (!host_number(&type, PMU_FOLDER "/%s/type", name))
		return NULL;
	struct pmu pmu = {.name = name, .type = type};
	struct host_text list;
	pmu.is_core = host_read(&list, PMU_FOLDER "/%s/cpus", name);
	if (pmu.is_core || host_read(&list, PMU_FOLDER "/%s/cpumask", name))
		pmu.has_cpus = cpus_parse(list.text, &pmu.cpus);
	// When all the cores of one kind are offline, their list is empty.
	pmu.is_core &= pmu.has_cpus;
	pmus->core_count += pmu.is_core;
	return vector_append(&pmus->all, pmu);
}

static int compare_types(const void *a, const void *b)
{
	const struct pmu *first = a, *second = b;
	return COMPARE(first->type, second->type);
}

struct pdata_error *pmus_load(struct pmus *pmus)
{
	TRY(host_list(&pmus->names, PMU_FOLDER));
	vector_for_each(name, &pmus->names.all)
		TRY(add_pmu(pmus, *name));
	vector_sort(&pmus->all, compare_types);
	return NULL;
}

void pmus_deinit(struct pmus *pmus)
{
	vector_deinit(&pmus->all);
	host_names_deinit(&pmus->names);
}

void pmus_update_cores(struct pmus *pmus)
{
	struct host_text list;
	vector_for_each(pmu, &pmus->all)
		if (pmu->is_core && host_read(&list, PMU_FOLDER "/%s/cpus", pmu->name))
			cpus_parse(list.text, &pmu->cpus);
}

const struct pmu *pmus_find(const struct pmus *pmus, struct span name)
{
	vector_for_each(pmu, &pmus->all)
		if (span_is(name, pmu->name))
			return pmu;
	return NULL;
}

bool pmu_format_of_config(struct span name, struct pmu_format *ret)
{
	static const char *const names[] = {"config", "config1", "config2", "config3", "config4"};
	for (unsigned i = 0; i < ARRAY_SIZE(names); i++) {
		if (span_is(name, names[i])) {
			*ret = (struct pmu_format){i, UINT64_MAX};
			return true;
		}
	}
	return false;
}

bool pmu_find_format(const struct pmu *pmu, struct span term, struct pmu_format *ret)
{
	struct host_text file;
	if (!host_read(&file, PMU_FOLDER "/%s/format/%.*s", pmu->name, SPAN_ARGS(term)))
		return false;
	// Such as "config1:0-7,32": the bits are listed in the way that CPUs are.
	const char *colon = strchr(file.text, ':');
	struct cpus bits;
	if (!colon || !cpus_parse(colon + 1, &bits) ||
	    !pmu_format_of_config(span_of(file.text, colon - file.text), ret))
		return false;
	ret->bits = bits.words[0];
	return true;
}

bool pmu_find_alias(const struct pmu *pmu, struct span name, struct host_text *terms)
{
	return host_read(terms, PMU_FOLDER "/%s/events/%.*s", pmu->name, SPAN_ARGS(name));
}

bool pmu_alias_next(struct alias_walk *walk)
{
	if (!walk->rest || !*walk->rest)
		return false;
	struct span term = span_of(walk->rest, strcspn(walk->rest, ","));
	walk->name = span_of(walk->rest, strcspn(walk->rest, ",="));
	walk->value = span_slice(term, walk->name.size + 1, term.size);
	walk->rest += term.size + !!walk->rest[term.size];
	return true;
}

uint64_t pmu_format_max(const struct pmu_format *format)
{
	unsigned width = __builtin_popcountll(format->bits);
	return width == 64 ? UINT64_MAX : BIT(width) - 1;
}

void pmu_format_set(const struct pmu_format *format, uint64_t value, struct attr *attr)
{
	uint64_t *configs[] = {&attr->config, &attr->config1, &attr->config2, &attr->config3,
			       &attr->config4};
	uint64_t *config = configs[format->config];
	*config &= ~format->bits;
	for (unsigned bit = 0; bit < 64; bit++) {
		if (format->bits & BIT(bit)) {
			*config |= (value & 1) << bit;
			value >>= 1;
		}
	}
}

uint64_t pmu_term_bits(const struct pmu *pmu, const char *term)
{
	struct pmu_format format;
	return pmu_find_format(pmu, span_of_string(term), &format) ? format.bits : 0;
}

bool pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value, struct attr *attr)
{
	struct pmu_format format;
	if (!pmu_find_format(pmu, span_of_string(term), &format))
		return false;
	pmu_format_set(&format, value, attr);
	return true;
}
