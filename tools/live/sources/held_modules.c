#include "tools/live/sources/held_modules.h"

#include "format/base/lock.h"
#include "tools/live/host/files.h"
#include "tools/live/host/signals.h"

#define LIMIT_HELD_NAMES_SIZE MIB(256)

struct held_module {
	char name[64]; // In brackets, as both its map and /proc/kallsyms have it.
	uint64_t start;
	struct buffer lines;
};

struct held_modules {
	pthread_mutex_t lock; // Over all of it.
	pthread_cond_t settled;
	VECTOR(struct held_module) all; // In the order of their loading.
	size_t read_count;		// How many of them, from the first, have been read.
	size_t size;			// Of all their lines.
	pthread_t thread;
	bool has_thread, is_reading;
};

struct pdata_error *held_modules_create(struct held_modules **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	pthread_mutex_init(&(*ret)->lock, NULL);
	pthread_cond_init(&(*ret)->settled, NULL);
	return NULL;
}

void held_modules_destroy(struct held_modules *holder)
{
	if (!holder)
		return;
	if (holder->has_thread)
		pthread_join(holder->thread, NULL);
	vector_for_each(module, &holder->all)
		buffer_deinit(&module->lines);
	vector_deinit(&holder->all);
	pthread_cond_destroy(&holder->settled);
	pthread_mutex_destroy(&holder->lock);
	free(holder);
}

// "ADDRESS TYPE NAME\t[MODULE]\n", where a module's lines stand together.
static void keep_lines(struct held_modules *holder, const char *text, size_t end)
{
	struct held_module *owner = NULL;
	struct span name = {0};
	for (const char *line = text, *newline; (newline = strchr(line, '\n'));
	     line = newline + 1) {
		const char *tab = memchr(line, '\t', newline - line);
		if (!tab)
			continue;
		if (!span_equal(name, span_of(tab + 1, newline - tab - 1))) {
			name = span_of(tab + 1, newline - tab - 1);
			owner = NULL;
			for (size_t i = holder->read_count; i < end; i++)
				if (span_is(name, holder->all.items[i].name))
					owner = &holder->all.items[i];
		}
		if (owner) {
			buffer_put(&owner->lines, line, newline + 1 - line);
			holder->size += newline + 1 - line;
		}
	}
}

static void *read_names(void *context)
{
	struct held_modules *holder = context;
	AUTO(buffer_deinit) struct buffer text = {0};
	LOCK(&holder->lock);
	while (holder->read_count < holder->all.count) {
		size_t end = holder->all.count;
		pthread_mutex_unlock(&holder->lock);
		bool was_read = host_read_text(&text, "/proc/kallsyms");
		pthread_mutex_lock(&holder->lock);
		if (was_read)
			keep_lines(holder, buffer_string(&text), end);
		for (; holder->read_count < end; holder->read_count++)
			holder->all.items[holder->read_count].lines.failed |= text.failed;
	}
	holder->is_reading = false;
	pthread_cond_broadcast(&holder->settled);
	return NULL;
}

struct pdata_error *held_modules_notice(struct held_modules *holder, const struct record *map)
{
	struct cursor c = cursor_over(record_body(map), ORDER_HOST);
	struct mmap_record fields;
	// The kernel's own map has its address as its offset.
	if ((map->misc & MISC_MODE_MASK) != MODE_KERNEL ||
	    !layout_decode(mmap_record_layout, &(struct scope){.misc = map->misc}, &c, &fields) ||
	    fields.pgoff)
		return NULL;
	LOCK(&holder->lock);
	if (holder->size > LIMIT_HELD_NAMES_SIZE)
		return NULL;
	struct held_module module = {.start = fields.start};
	snprintf(module.name, sizeof(module.name), "%.*s", SPAN_ARGS(fields.filename));
	TRY(vector_append(&holder->all, module));
	if (holder->is_reading)
		return NULL;
	if (holder->has_thread)
		pthread_join(holder->thread, NULL);
	int errnum = thread_start_without_signals(read_names, holder, &holder->thread);
	holder->has_thread = holder->is_reading = !errnum;
	if (errnum)
		return error_system(errnum, "cannot start a thread");
	pthread_setname_np(holder->thread, "pdata-modules");
	return NULL;
}

void held_modules_settle(struct held_modules *holder)
{
	LOCK(&holder->lock);
	while (holder->is_reading)
		pthread_cond_wait(&holder->settled, &holder->lock);
}

// Two builds of a module that took turns at one address cannot be told apart, so neither is named.
struct pdata_error *held_modules_add_names(struct held_modules *holder, struct object *object)
{
	held_modules_settle(holder);
	LOCK(&holder->lock);
	struct span lines = {0};
	vector_for_each(module, &holder->all) {
		if (module->start != object->identity.start ||
		    !span_is(object->identity.path, module->name))
			continue;
		TRY(buffer_check(&module->lines));
		if (lines.size && module->lines.size &&
		    !span_equal(lines, buffer_span(&module->lines)))
			return NULL;
		lines = lines.size ? lines : buffer_span(&module->lines);
	}
	return lines.size ? object_add_kallsyms(object, lines) : NULL;
}
