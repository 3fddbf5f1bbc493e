// The payloads of tracepoints in a redacted file. Each is built anew in the same shape, from only
// the fields that are known to be harmless.
#include <fnmatch.h>
#include <stdio.h>

#include "samples/redact/redactor.h"
#include "samples/waits/syscall_names.h"

enum {
	COMMON_FIELDS_SIZE = 8, // The tracepoint's id, two bytes of flags, and the thread.
	POINTER_STEP = 64,
	HIGHEST_ERRNO = 4095,
};

enum treatment {
	BLANK,
	KEEP,
	KEEP_IF_SMALL, // Some tracepoint may use the name for a pointer.
	RESULT,	       // Likewise, and of a system call that gives an address, only errors.
	POINTER,
	PROCESS_NAME,
};

// The first that fits counts. Integers and text have rules of their own.
static const struct rule {
	bool is_text;
	const char *systems, *fields; // Shell patterns, with spaces between them.
	enum treatment treatment;
} rules[] = {
	{true, "*", "*comm", PROCESS_NAME},
	{true, "lock", "name", KEEP},
	{true, "block", "rwbs", KEEP},
	{false, "*", "call_site *_ip ip __probe_func", POINTER},
	{false, "*", "ret", RESULT},
	{false, "sched", "runtime vruntime delay", KEEP},
	{false, "block", "sector", KEEP},
	{false, "timer", "now expires softexpires", KEEP},
	{false, "*", "pid *_pid tid tgid *prio *state cpu *_cpu cpu_id success group_dead",
	 KEEP_IF_SMALL},
	{false, "*", "id __syscall_nr fd flags error errno sig irq vec dev order node",
	 KEEP_IF_SMALL},
	{false, "*", "count len size bytes bytes_* nr_*", KEEP_IF_SMALL},
};

static bool matches_any(const char *patterns, struct span name)
{
	char text[64], pattern[32];
	snprintf(text, sizeof(text), "%.*s", SPAN_ARGS(name));
	for (int used; sscanf(patterns, "%31s%n", pattern, &used) == 1; patterns += used)
		if (name.size < sizeof(text) && fnmatch(pattern, text, 0) == 0)
			return true;
	return false;
}

// A probe's fields hold whatever its maker chose, under names of their choosing.
static bool is_probe(const struct trace_format *format)
{
	vector_for_each(field, &format->fields)
		if (matches_any("__probe_*", field->name))
			return true;
	return false;
}

static enum treatment treatment_of(const struct trace_format *format,
				   const struct trace_field *field)
{
	bool is_text = field->kind == TRACE_TEXT;
	bool is_number = field->place == TRACE_FIXED &&
			 (field->kind == TRACE_INTEGER || field->kind == TRACE_ADDRESS);
	if (field->is_common && is_number)
		return KEEP_IF_SMALL;
	if ((!is_text && !is_number) ||
	    (is_probe(format) && !matches_any("__probe_*", field->name)))
		return BLANK;
	if (field->kind == TRACE_ADDRESS)
		return POINTER;
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if (rule->is_text == is_text && matches_any(rule->systems, format->system) &&
		    matches_any(rule->fields, field->name))
			return rule->treatment;
	return BLANK;
}

struct payload_plan {
	struct trace_format format;
	VECTOR(uint8_t) treatments; // By field.
	size_t fixed_size;
};

void payload_plan_destroy(struct payload_plan *plan)
{
	if (!plan)
		return;
	trace_format_deinit(&plan->format);
	vector_deinit(&plan->treatments);
	free(plan);
}

DEFINE_GUARD(plan_guard, struct payload_plan, payload_plan_destroy)

struct pdata_error *payload_plan_create(const struct format_file *file, enum byte_order order,
					struct payload_plan **ret)
{
	AUTO(plan_guard) struct payload_plan *plan = calloc(1, sizeof(*plan));
	if (!plan)
		return error_no_memory();
	TRY(trace_format_parse(file, order, &plan->format));
	vector_for_each(field, &plan->format.fields) {
		TRY(vector_append(&plan->treatments, treatment_of(&plan->format, field)));
		plan->fixed_size = MAX(plan->fixed_size,
				       MIN((uint64_t)field->offset + field->size, RECORD_MAX_SIZE));
	}
	*ret = HAND_OVER(plan);
	return NULL;
}

// A pointer to code moves with it. Any other becomes a number, the same wherever it occurs.
static struct pdata_error *renumber(struct redactor *redactor, uint64_t *pointer)
{
	uint64_t moved = relocation_move(&redactor->kernel, *pointer)
				 ?: relocation_move(&redactor->user, *pointer);
	if (*pointer && !moved) {
		struct table_slot *slot = table_insert(&redactor->pointers, *pointer);
		if (!slot)
			return error_no_memory();
		moved = slot->value = slot->value ?: redactor->pointers.count * POINTER_STEP;
	}
	*pointer = moved;
	return NULL;
}

// A 32-bit process numbers its calls otherwise than a 64-bit kernel does, and a sample does not
// tell which kind made it. The 64-bit calls with these numbers give only small results.
static bool is_32_bit_address(enum arch arch, int64_t call, uint64_t result)
{
	// brk, mmap, mremap, mmap2, and shmat on arm and on i386
	static const int64_t calls[] = {45, 90, 163, 192, 305, 397};
	// On x86-64, 45 is also recvfrom. No i386 heap lies this low.
	uint64_t lowest = arch == ARCH_X86_64 && call == 45 ? MIB(64) : KIB(64);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (call == calls[i])
			return result > lowest;
	return false;
}

static bool returns_address(const struct redactor *redactor, const struct trace_format *format,
			    struct span raw, uint64_t result)
{
	static const char calls[] =
		"*mmap *mmap2 *mmap_pgoff *brk *mremap *shmat *map_shadow_stack";
	if (!span_is(format->system, "raw_syscalls"))
		return matches_any(calls, format->name);
	int64_t call = -1;
	struct span bytes;
	vector_for_each(field, &format->fields)
		if (span_is(field->name, "id") && trace_field_bytes(format, field, raw, &bytes))
			call = (int64_t)trace_field_item(format, field, bytes, 0);
	const char *name = syscall_name(redactor->arch, call);
	return (name && matches_any(calls, span_of_string(name))) ||
	       is_32_bit_address(redactor->arch, call, result);
}

static struct pdata_error *put_number(struct redactor *redactor, const struct trace_format *format,
				      const struct trace_field *field, enum treatment treatment,
				      struct span raw)
{
	struct span bytes;
	if (!trace_field_bytes(format, field, raw, &bytes) || bytes.size < field->item_size ||
	    !range_fits(field->offset, field->item_size, redactor->payload.size))
		return NULL;
	uint64_t value = trace_field_item(format, field, bytes, 0);
	bool is_error = value >= (uint64_t)-HIGHEST_ERRNO;
	bool is_small = is_error || value <= UINT32_MAX || field->item_size < sizeof(value);
	if (treatment == POINTER || (treatment != KEEP && !is_small) ||
	    (treatment == RESULT && !is_error && returns_address(redactor, format, raw, value)))
		TRY(renumber(redactor, &value));
	store_uint(redactor->payload.data + field->offset, field->item_size, value, format->order);
	return NULL;
}

// Text and arrays that lie after the fixed fields are put there anew, so that not even the length
// of a blanked one is left.
static void put_text(struct redactor *redactor, const struct trace_format *format,
		     const struct trace_field *field, struct span text)
{
	struct buffer *out = &redactor->payload;
	if (!range_fits(field->offset, field->size, out->size))
		return;
	if (field->place == TRACE_FIXED) {
		if (text.size && field->size)
			memcpy(out->data + field->offset, text.data,
			       MIN(text.size, field->size - 1));
		return;
	}
	size_t start = out->size;
	if (field->kind == TRACE_TEXT) {
		buffer_put_span(out, text);
		buffer_put_byte(out, 0);
	}
	size_t base = field->place == TRACE_REL_LOC ? field->offset + field->size : 0;
	if (!out->failed && field->size == sizeof(uint32_t))
		store_u32(out->data + field->offset, (out->size - start) << 16 | (start - base),
			  format->order);
}

static struct pdata_error *put_fields(struct redactor *redactor, const struct payload_plan *plan,
				      struct span raw)
{
	const struct trace_format *format = &plan->format;
	buffer_fill(&redactor->payload, 0, MIN(plan->fixed_size, raw.size));
	TRY(buffer_check(&redactor->payload));
	for (size_t i = 0; i < format->fields.count; i++) {
		const struct trace_field *field = &format->fields.items[i];
		enum treatment treatment = plan->treatments.items[i];
		if (treatment != BLANK && field->kind != TRACE_TEXT) {
			TRY(put_number(redactor, format, field, treatment, raw));
			continue;
		}
		struct span text = {0};
		if (treatment != BLANK && trace_field_bytes(format, field, raw, &text) &&
		    treatment == PROCESS_NAME)
			text = alias_of_process(&redactor->aliases, text);
		put_text(redactor, format, field, text);
	}
	return NULL;
}

struct pdata_error *redact_payload(struct redactor *redactor, const struct event *event,
				   struct span *raw)
{
	struct buffer *out = &redactor->payload;
	const struct payload_plan *plan = redactor->payload_plans.items[event->index];
	out->size = 0;
	if (plan)
		TRY(put_fields(redactor, plan, *raw));
	else
		buffer_put_span(out, span_slice(*raw, 0, COMMON_FIELDS_SIZE));
	// With its size before it, it fills whole words.
	buffer_fill(out, 0, -(out->size + sizeof(uint32_t)) % 8);
	*raw = buffer_span(out);
	return buffer_check(out);
}
