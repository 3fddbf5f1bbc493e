#include "tools/live/host/features.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tools/live/host/items.h"
#include "tools/live/host/kernel.h"

static struct pdata_error *set_text(struct recording *recording, unsigned bit, const char *text)
{
	return feature_set_text(recording, bit, span_of_string(text));
}

static struct pdata_error *describe_system(struct recording *recording)
{
	struct utsname system = {0};
	uname(&system);
	TRY(set_text(recording, FEATURE_HOSTNAME, system.nodename));
	TRY(set_text(recording, FEATURE_OSRELEASE, system.release));
	TRY(set_text(recording, FEATURE_ARCH, system.machine));
	TRY(set_text(recording, FEATURE_VERSION, "pdata " PDATA_VERSION));
	struct memory_feature memory = {
		.kilobytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * host_page_size() / KIB(1),
	};
	return feature_encode(recording, FEATURE_TOTAL_MEM, &memory);
}

static struct pdata_error *describe_command_line(struct recording *recording)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	TRY(error_forgive(host_read_all(&line, "/proc/self/cmdline")));
	AUTO(items_deinit) struct items words = ITEMS_EMPTY;
	for (struct cursor c = cursor_over(buffer_span(&line), ORDER_HOST);
	     cursor_left(&c) && !c.overrun;)
		TRY(items_add(&words, item_text_layout,
			      &(struct item_text){.value = cursor_string(&c)}));
	return feature_encode(recording, FEATURE_CMDLINE,
			      &(struct command_line_feature){.arguments = items_list(&words)});
}

static struct pdata_error *count_cpus(struct recording *recording)
{
	struct cpus online = cpus_online(), present;
	struct host_text list;
	if (!host_read(&list, "/sys/devices/system/cpu/present") ||
	    !cpus_parse(list.text, &present))
		present = online;
	struct cpu_count_feature counts = {.online = cpus_count(&online)};
	cpus_for_each(cpu, &present)
		counts.available = cpu + 1;
	return feature_encode(recording, FEATURE_NRCPUS, &counts);
}

// The value on the first line of /proc/cpuinfo that starts with `key`.
static struct span cpuinfo_value(const char *cpuinfo, const char *key)
{
	const char *line = strstr(cpuinfo, key);
	const char *value = line ? strstr(line, ": ") : NULL;
	return value ? span_of(value + 2, strcspn(value + 2, "\n")) : span_of(NULL, 0);
}

// As perf has it: on x86 the vendor, family, model and stepping, and on arm64 the MIDR.
static bool identify_processor(struct host_text *ret)
{
	struct cpuid vendor = processor_cpuid(0);
	if (!vendor.eax)
		return host_read(ret, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
	const uint32_t name[] = {vendor.ebx, vendor.edx, vendor.ecx};
	uint32_t signature = processor_cpuid(1).eax;
	unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
	if (family >= 6)
		model |= signature >> 12 & 0xf0;
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	snprintf(ret->text, sizeof(ret->text), "%.12s,%u,%u,%u", (const char *)name, family, model,
		 signature & 0xf);
	return true;
}

static struct pdata_error *describe_processor(struct recording *recording)
{
	struct host_text file;
	host_read(&file, "/proc/cpuinfo");
	struct span model = cpuinfo_value(file.text, "model name");
	if (model.size)
		TRY(feature_set_text(recording, FEATURE_CPUDESC, model));
	return identify_processor(&file) ? set_text(recording, FEATURE_CPUID, file.text) : NULL;
}

static struct pdata_error *list_capabilities(const struct pmu *pmu, struct items *items)
{
	AUTO(host_names_deinit) struct host_names names = {0};
	TRY(host_list(&names, PMU_FOLDER "/%s/caps", pmu->name));
	vector_for_each(name, &names.all) {
		struct host_text value;
		if (host_read(&value, PMU_FOLDER "/%s/caps/%s", pmu->name, *name))
			TRY(items_add(items, capability_layout,
				      &(struct capability){.name = span_of_string(*name),
							   .value = span_of_string(value.text)}));
	}
	return NULL;
}

// The PMU called "cpu" has a feature to itself.
static struct pdata_error *describe_capabilities(struct recording *recording,
						 const struct pmus *pmus)
{
	AUTO(items_deinit) struct items others = ITEMS_EMPTY;
	vector_for_each(pmu, &pmus->all) {
		AUTO(items_deinit) struct items items = ITEMS_EMPTY;
		TRY(list_capabilities(pmu, &items));
		struct list list = items_list(&items);
		if (list.count && strcmp(pmu->name, "cpu") == 0)
			TRY(feature_encode(
				recording, FEATURE_CPU_PMU_CAPS,
				&(struct cpu_capabilities_feature){.capabilities = list}));
		else if (list.count)
			TRY(items_add(
				&others, pmu_capability_list_layout,
				&(struct pmu_capability_list){.capabilities = list,
							      .pmu = span_of_string(pmu->name)}));
	}
	if (!others.count)
		return NULL;
	return feature_encode(recording, FEATURE_PMU_CAPS,
			      &(struct pmu_capabilities_feature){.pmus = items_list(&others)});
}

static struct pdata_error *describe_pmus(struct recording *recording, const struct pmus *pmus)
{
	AUTO(items_deinit) struct items mappings = ITEMS_EMPTY;
	AUTO(items_deinit) struct items cores = ITEMS_EMPTY;
	vector_for_each(pmu, &pmus->all) {
		struct span name = span_of_string(pmu->name);
		struct host_text cpus;
		TRY(items_add(&mappings, pmu_mapping_layout,
			      &(struct pmu_mapping){.type = pmu->type, .name = name}));
		if (pmu->is_core && host_read(&cpus, PMU_FOLDER "/%s/cpus", pmu->name))
			TRY(items_add(&cores, hybrid_pmu_layout,
				      &(struct hybrid_pmu){.name = name,
							   .cpus = span_of_string(cpus.text)}));
	}
	if (cores.count > 1)
		TRY(feature_encode(recording, FEATURE_HYBRID_TOPOLOGY,
				   &(struct hybrid_feature){.pmus = items_list(&cores)}));
	return feature_encode(recording, FEATURE_PMU_MAPPINGS,
			      &(struct pmu_mappings_feature){.pmus = items_list(&mappings)});
}

struct pdata_error *host_describe(struct recording *recording, const struct pmus *pmus)
{
	TRY(describe_system(recording));
	TRY(describe_command_line(recording));
	TRY(count_cpus(recording));
	TRY(describe_processor(recording));
	TRY(describe_pmus(recording, pmus));
	return describe_capabilities(recording, pmus);
}

struct pdata_error *host_describe_clock(struct recording *recording, int clock)
{
	struct timespec resolution = {0};
	clock_getres(clock, &resolution);
	TRY(feature_encode(
		recording, FEATURE_CLOCKID,
		&(struct clock_resolution_feature){.resolution_ns = resolution.tv_nsec}));
	struct clock_data_feature now = {
		.version = 1,
		.clockid = clock,
		.wall_ns = host_time(CLOCK_REALTIME),
		.clock_ns = host_time(clock),
	};
	return feature_encode(recording, FEATURE_CLOCK_DATA, &now);
}
