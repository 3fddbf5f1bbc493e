// Arm CoreSight: ETMv3, ETMv4 and ETE trace units.
#include <errno.h>

#include "format/records/user.h"
#include "tools/live/tracers/tracer.h"

enum {
	METADATA_VERSION = 1,
	FIRST_TRACE_ID = 0x10,
	ETE_ARCHITECTURE = 0x5a13, // In the low bits of TRCDEVARCH.
};

// A kind of trace unit, and the files of the registers that its decoder needs.
struct unit {
	uint64_t magic;
	bool has_trcconfigr;
	size_t register_count;
	const char *const *registers;
};

static const char *const etm3_registers[] = {"mgmt/etmccer", "mgmt/etmidr"};
static const char *const ete_registers[] = {
	"trcidr/trcidr0", "trcidr/trcidr1",	"trcidr/trcidr2",
	"trcidr/trcidr8", "mgmt/trcauthstatus", "mgmt/trcdevarch",
};

static const struct unit etm3 = {0x3030303030303030, false, 2, etm3_registers};
static const struct unit etm4 = {0x4040404040404040, true, 5, ete_registers};
static const struct unit ete = {0x5050505050505050, true, 6, ete_registers};

// With a buffer for each CPU, only these tell the decoder the order and the thread.
static void set_defaults(struct capture_event *event)
{
	pmu_set_term(event->pmu, "timestamp", 1, &event->attr);
	pmu_set_term(event->pmu, "contextid", 1, &event->attr);
}

static struct pdata_error *choose_sink(struct capture_event *event, struct span name)
{
	int64_t id;
	if (!host_number(&id, PMU_FOLDER "/%s/sinks/%.*s", event->pmu->name, SPAN_ARGS(name)))
		return error_remedy(error_new(ERROR_USAGE, "unknown sink '%.*s'", SPAN_ARGS(name)),
				    "The sinks are listed in " PMU_FOLDER "/%s/sinks.",
				    event->pmu->name);
	event->attr.config2 |= (uint32_t)id;
	return NULL;
}

static bool read_register(const struct pmu *pmu, int cpu, const char *name, int64_t *ret)
{
	return host_number(ret, PMU_FOLDER "/%s/cpu%d/%s", pmu->name, cpu, name);
}

static const struct unit *find_unit(const struct pmu *pmu, int cpu)
{
	int64_t value;
	if (read_register(pmu, cpu, "mgmt/trcdevarch", &value) &&
	    (value & 0xffff) == ETE_ARCHITECTURE)
		return &ete;
	return read_register(pmu, cpu, "trcidr/trcidr0", &value) ? &etm4 : &etm3;
}

// The unit's configuration register, as the event's terms will set it. Kernels differ in where the
// attr has a term; one that does not list it has it where ETMv3's register does.
static uint64_t configuration(const struct capture_event *event, const struct unit *unit)
{
	static const struct {
		const char *term;
		uint64_t in_etmcr, in_trcconfigr;
	} options[] = {
		{"branch_broadcast", BIT(8), BIT(3)},
		{"cycacc", BIT(12), BIT(4)},
		{"contextid1", BIT(14), BIT(6)},
		{"contextid2", BIT(15), BIT(7) | BIT(15)}, // Of a kernel at EL2, as the VMID.
		{"timestamp", BIT(28), BIT(11)},
		{"retstack", BIT(29), BIT(12)},
	};
	uint64_t value = 0;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (event->attr.config &
		    (pmu_term_bits(event->pmu, options[i].term) ?: options[i].in_etmcr))
			value |= unit->has_trcconfigr ? options[i].in_trcconfigr
						      : options[i].in_etmcr;
	return value;
}

static struct pdata_error *describe_cpu(const struct capture_event *event, int cpu,
					struct buffer *words)
{
	const struct unit *unit = find_unit(event->pmu, cpu);
	const uint64_t fixed[] = {
		unit->magic,
		cpu,
		2 + unit->register_count,
		configuration(event, unit),
		// A kernel that hands out other ids says so in AUX_OUTPUT_HW_ID records.
		FIRST_TRACE_ID + 2 * cpu,
	};
	buffer_put(words, fixed, sizeof(fixed));
	for (size_t i = 0; i < unit->register_count; i++) {
		int64_t value;
		if (!read_register(event->pmu, cpu, unit->registers[i], &value))
			return error_system(errno, "cannot read %s of CPU %d's trace unit",
					    unit->registers[i], cpu);
		buffer_put_uint(words, 8, value);
	}
	return NULL;
}

static struct pdata_error *describe(const struct capture_event *event,
				    const struct trace_context *context, struct buffer *words)
{
	const uint64_t header[] = {
		METADATA_VERSION,
		(uint64_t)event->pmu->type << 32 | cpus_count(context->cpus),
		context->snapshots,
	};
	buffer_put(words, header, sizeof(header));
	cpus_for_each(cpu, context->cpus)
		TRY(describe_cpu(event, cpu, words));
	return buffer_check(words);
}

const struct tracer coresight_tracer = {
	.pmu = "cs_etm",
	.info_type = AUXTRACE_CS_ETM,
	.set_defaults = set_defaults,
	.choose_sink = choose_sink,
	.describe = describe,
};
