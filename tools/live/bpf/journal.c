#include "tools/live/bpf/journal.h"

#include "format/limits.h"

// A flood of loads must not make a recording that readers refuse.
#define LIMIT_JOURNAL_SIZE (LIMIT_METADATA_SIZE / 2)
#define LIMIT_JOURNAL_SECTIONS (LIMIT_SECTIONS / 4)

enum entry_kind {
	ENTRY_RECORD,
	ENTRY_FEATURE,
	ENTRY_SECTION,
};

struct journal_entry {
	enum entry_kind kind;
	uint32_t type; // Of the record; or the feature's bit, or the section's kind.
	uint64_t owner;
	struct span bytes; // From malloc.
	struct sample_id id;
	bool written;
};

typedef VECTOR(struct journal_entry) entry_list;

void journal_deinit(struct journal *journal)
{
	vector_for_each(entry, &journal->entries)
		free((void *)entry->bytes.data);
	vector_deinit(&journal->entries);
	table_deinit(&journal->released);
}

// Call with the lock held.
static void count(struct journal *journal, const struct journal_entry *entry)
{
	journal->size += entry->kind == ENTRY_RECORD ? 0 : entry->bytes.size;
	journal->sections += entry->kind == ENTRY_SECTION;
}

bool journal_is_full(struct journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	bool is_full =
		journal->size >= LIMIT_JOURNAL_SIZE || journal->sections >= LIMIT_JOURNAL_SECTIONS;
	pthread_mutex_unlock(&journal->lock);
	return is_full;
}

static struct pdata_error *add(struct journal *journal, struct journal_entry entry)
{
	void *copy = malloc(entry.bytes.size);
	if (!copy)
		return error_no_memory();
	entry.bytes.data = memcpy(copy, entry.bytes.data, entry.bytes.size);

	pthread_mutex_lock(&journal->lock);
	// A record that went to the previous file is news to this one.
	entry.written &= entry.id.time > journal->rewind_time;
	journal->has_news |= !entry.written;
	count(journal, &entry);
	struct pdata_error *error = vector_append(&journal->entries, entry);
	pthread_mutex_unlock(&journal->lock);
	if (error)
		free(copy);
	return error;
}

struct pdata_error *journal_add_record(struct journal *journal, uint64_t owner,
				       const struct notice *notice)
{
	return add(journal, (struct journal_entry){ENTRY_RECORD, notice->type, owner, notice->body,
						   notice->id});
}

struct pdata_error *journal_remember(struct journal *journal, uint64_t owner,
				     const struct notice *notice)
{
	return add(journal, (struct journal_entry){ENTRY_RECORD, notice->type, owner, notice->body,
						   notice->id, .written = true});
}

struct pdata_error *journal_add_feature(struct journal *journal, uint64_t owner, unsigned bit,
					const struct buffer *bytes)
{
	TRY(buffer_check(bytes));
	return bytes->size ? add(journal, (struct journal_entry){ENTRY_FEATURE, bit, owner,
								 buffer_span(bytes)})
			   : NULL;
}

struct pdata_error *journal_add_section(struct journal *journal, uint64_t owner, uint32_t kind,
					const struct buffer *bytes)
{
	TRY(buffer_check(bytes));
	return add(journal, (struct journal_entry){ENTRY_SECTION, kind, owner, buffer_span(bytes)});
}

struct pdata_error *journal_release(struct journal *journal, uint64_t owner)
{
	pthread_mutex_lock(&journal->lock);
	struct pdata_error *error = table_set(&journal->released, owner, true);
	pthread_mutex_unlock(&journal->lock);
	return error;
}

// Call with the lock held. Only the writing thread frees bytes, so it may use those of `news`
// after it has let go of the lock.
static struct pdata_error *take_news(struct journal *journal, entry_list *news)
{
	if (!journal->has_news)
		return NULL;
	vector_for_each(entry, &journal->entries) {
		if (!entry->written)
			TRY(vector_append(news, *entry));
		entry->written = true;
	}
	journal->has_news = false;
	return NULL;
}

// Call with the lock held.
static void drop_released(struct journal *journal)
{
	if (!journal->released.count)
		return;
	size_t kept = 0;
	bool waiting = false;
	vector_for_each(entry, &journal->entries) {
		bool released = table_find(&journal->released, entry->owner);
		waiting |= released && !entry->written;
		if (released && entry->written)
			free((void *)entry->bytes.data);
		else
			journal->entries.items[kept++] = *entry;
	}
	journal->entries.count = kept;
	if (!waiting) {
		table_deinit(&journal->released);
		journal->released = (struct table){0};
	}
}

static void put_record(struct buffer *out, const struct event *event, struct notice notice)
{
	notice.id.id = notice.id.stream_id = notice.id.identifier =
		event->ids.count ? list_u64(&event->ids, 0) : 0;
	size_t start = out->size;
	buffer_put_uint(out, 4, notice.type);
	buffer_put_uint(out, 4, 0);
	buffer_put_span(out, notice.body);
	if (event->attr.flags & ATTR_SAMPLE_ID_ALL)
		layout_encode(sample_id_layout, &event->scope, &notice.id, out);
	if (!out->failed)
		store_u16(out->data + start + 6, out->size - start, ORDER_HOST);
}

// Features and sections go first, so that a live reader has the code by the time it has the name.
static struct pdata_error *write_news(const entry_list *news, const struct notices *notices,
				      const struct capture_sink *sink, const struct event *event)
{
	AUTO(buffer_deinit) struct buffer records = {.order = ORDER_HOST};
	vector_for_each(entry, news) {
		if (entry->kind == ENTRY_RECORD)
			put_record(&records, event,
				   (struct notice){entry->type, entry->bytes, entry->id});
		else if (entry->kind == ENTRY_FEATURE)
			TRY(sink->add_feature(sink->context, entry->type, entry->bytes));
		else
			TRY(sink->add_section(sink->context, entry->type, entry->bytes));
	}
	vector_for_each(notice, &notices->all)
		put_record(&records, event, *notice);
	TRY(buffer_check(&records));
	return records.size ? sink->put(sink->context, buffer_span(&records)) : NULL;
}

struct pdata_error *journal_write(struct journal *journal, const struct notices *notices,
				  const struct capture_sink *sink, const struct event *event)
{
	AUTO(vector_deinit) entry_list news = {0};
	pthread_mutex_lock(&journal->lock);
	struct pdata_error *error = take_news(journal, &news);
	if (notices->all.count)
		journal->newest_time = vector_last(&notices->all)->id.time;
	pthread_mutex_unlock(&journal->lock);
	TRY(error);
	TRY(write_news(&news, notices, sink, event));

	pthread_mutex_lock(&journal->lock);
	drop_released(journal);
	pthread_mutex_unlock(&journal->lock);
	return NULL;
}

void journal_rewind(struct journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	journal->size = journal->sections = 0;
	vector_for_each(entry, &journal->entries) {
		entry->written = false;
		count(journal, entry);
	}
	journal->has_news = true;
	journal->rewind_time = journal->newest_time;
	pthread_mutex_unlock(&journal->lock);
}
