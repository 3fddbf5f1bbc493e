#include "tools/live/sources/kernel.h"

#include <stdio.h>

#include "readers/elf/build_id.h"
#include "tools/live/bpf/kernel_memory.h"
#include "tools/live/sources/processes.h"

#define LIMIT_KERNEL_READ_SIZE MIB(16)

enum {
	NAME_SIZE = 128,
};

struct pdata_error *running_kernel_init(struct running_kernel *kernel, bool certain)
{
	*kernel = (struct running_kernel){.certain = certain};
	pthread_mutex_init(&kernel->lock, NULL);
	return kernel_memory_create(&kernel->memory);
}

void running_kernel_deinit(struct running_kernel *kernel)
{
	kernel_memory_guard(&kernel->memory);
	buffer_deinit(&kernel->symbols);
	arena_deinit(&kernel->arena);
	pthread_mutex_destroy(&kernel->lock);
}

// 0 if the text of /proc/kallsyms lacks the name, or hides its address.
static uint64_t symbol_address(struct span symbols, struct span name)
{
	char ending[NAME_SIZE];
	snprintf(ending, sizeof(ending), " %.*s\n", SPAN_ARGS(name));
	const uint8_t *found =
		symbols.size ? memmem(symbols.data, symbols.size, ending, strlen(ending)) : NULL;
	if (!found)
		return 0;
	const char *newline = memrchr(symbols.data, '\n', found - symbols.data);
	return strtoull(newline ? newline + 1 : (const char *)symbols.data, NULL, 16);
}

static struct span symbols(struct running_kernel *kernel)
{
	pthread_mutex_lock(&kernel->lock);
	if (!kernel->symbols_read) {
		kernel->symbols_read = true;
		if (!host_read_text(&kernel->symbols, "/proc/kallsyms"))
			kernel->symbols_refusal = "/proc/kallsyms could not be read";
		else if (!symbol_address(buffer_span(&kernel->symbols), span_of_string("_stext")))
			kernel->symbols_refusal = "kernel.kptr_restrict hid the kernel's addresses";
		if (kernel->symbols_refusal)
			kernel->symbols.size = 0;
	}
	pthread_mutex_unlock(&kernel->lock);
	return buffer_span(&kernel->symbols);
}

static bool notes_match(const struct buffer *notes, struct span recorded)
{
	struct build_id running = build_id_of_notes(buffer_span(notes), ORDER_HOST);
	return build_id_matches(recorded, build_id_span(&running));
}

const char *running_kernel_doubt(struct running_kernel *kernel,
				 const struct object_identity *identity)
{
	if (kernel->certain)
		return NULL;
	AUTO(buffer_deinit) struct buffer notes = {0};
	if (identity->build_id.size && host_read_text(&notes, "/sys/kernel/notes") &&
	    !notes_match(&notes, identity->build_id))
		return "it is of another build of the kernel";

	// The map is named after a symbol, as in "[kernel.kallsyms]_text", and pgoff is its
	// address.
	struct span text = symbols(kernel);
	if (!text.size)
		return kernel->symbols_refusal;
	static const char *const anchors[] = {"_text", "_stext"};
	for (size_t i = 0; i < ARRAY_SIZE(anchors); i++) {
		uint64_t address = symbol_address(text, span_of_string(anchors[i]));
		if (address && (address == identity->pgoff || address == identity->start))
			return NULL;
	}
	return "its kernel was at another address";
}

// Even within one boot a module can be unloaded, and another build put in its place.
static bool module_is_running(const struct object *object)
{
	char name[NAME_SIZE];
	snprintf(name, sizeof(name), "%s", object->name + (object->name[0] == '['));
	name[strcspn(name, "]./")] = '\0';
	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';

	const struct object_identity *identity = &object->identity;
	AUTO(buffer_deinit) struct buffer text = {0};
	if (!host_read_text(&text, "/sys/module/%s/sections/.text", name) ||
	    strtoull(buffer_string(&text), NULL, 16) - identity->start >= identity->size)
		return false;
	return !identity->build_id.size ||
	       (host_read_text(&text, "/sys/module/%s/notes/.note.gnu.build-id", name) &&
		notes_match(&text, identity->build_id));
}

static struct span read_code(struct running_kernel *kernel, uint64_t address, size_t size)
{
	void *bytes = kernel->code_refusal ? NULL : arena_array(&kernel->arena, size, 1);
	if (!bytes)
		return span_of(NULL, 0);
	AUTO(error_guard)
	struct pdata_error *error = kernel_memory_read(kernel->memory, address, bytes, size);
	if (error && error->code != ERROR_NOT_FOUND)
		kernel->code_refusal = arena_copy(&kernel->arena, span_of_string(error->message));
	return error ? span_of(NULL, 0) : span_of(bytes, size);
}

static struct span answer_code(void *state, uint64_t address, uint64_t size)
{
	struct running_kernel *kernel = state;
	if (size > LIMIT_KERNEL_READ_SIZE)
		return span_of(NULL, 0);
	pthread_mutex_lock(&kernel->lock);
	struct span code = read_code(kernel, address, size);
	pthread_mutex_unlock(&kernel->lock);
	return code;
}

static bool answer_shortfall(void *state, enum object_need need, struct shortfall *ret)
{
	struct running_kernel *kernel = state;
	pthread_mutex_lock(&kernel->lock);
	const char *cause = kernel->symbols_refusal;
	if (!cause && need == NEED_CODE)
		cause = kernel->code_refusal;
	pthread_mutex_unlock(&kernel->lock);
	if (cause)
		*ret = (struct shortfall){cause, "Run `pdata archive` as root during this boot, or "
						 "give it the kernel's image with --vmlinux."};
	return cause;
}

static const struct object_source memory_source = {
	.code = answer_code,
	.shortfall = answer_shortfall,
};

struct pdata_error *running_kernel_add_sources(struct running_kernel *kernel, struct object *object)
{
	if (object->identity.kind == OBJECT_MODULE)
		return module_is_running(object) ? object_add_source(object, &memory_source, kernel)
						 : NULL;
	if (running_kernel_doubt(kernel, &object->identity))
		return NULL;
	// The modules find their own names in the kernel's list.
	struct span text = symbols(kernel);
	if (text.size)
		TRY(object_add_kallsyms(object, text));
	return object_add_source(object, &memory_source, kernel);
}

static struct pdata_error *note_refusal(struct recording *recording, enum withheld what,
					const char *cause)
{
	if (!cause || origin_withheld(recording, what).size)
		return NULL;
	AUTO(buffer_deinit) struct buffer section = {0};
	origin_put_withheld(&section, what, cause);
	TRY(buffer_check(&section));
	return recording_add_section(recording, SECTION_ORIGIN, buffer_span(&section));
}

struct pdata_error *running_kernel_note_refusals(const struct running_kernel *kernel,
						 struct recording *recording)
{
	TRY(note_refusal(recording, WITHHELD_KERNEL_SYMBOLS, kernel->symbols_refusal));
	return note_refusal(recording, WITHHELD_KERNEL_CODE, kernel->code_refusal);
}
