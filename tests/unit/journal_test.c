// What the BPF watcher keeps for the next file of a series, and how much one file may get.
#include "tools/live/bpf/journal.h"

#include "tests/unit/test.h"

enum {
	STATED_LIMIT = 262144, // In docs/limits.md.
};

static struct pdata_error *count_section(void *context, uint32_t kind, struct span bytes)
{
	++*(size_t *)context;
	return NULL;
}

static size_t write_sections(struct journal *journal)
{
	size_t count = 0;
	struct capture_sink sink = {.context = &count, .add_section = count_section};
	CHECK_OK(journal_write(journal, &(struct notices){0}, &sink, NULL));
	return count;
}

TEST(each_file_has_the_whole_room_less_what_is_still_loaded)
{
	AUTO(journal_deinit) struct journal journal = {0};
	AUTO(buffer_deinit) struct buffer section = {0};
	buffer_put_byte(&section, 0);
	uint64_t owners = 0;
	while (!journal_is_full(&journal) && owners <= STATED_LIMIT)
		CHECK_OK(journal_add_section(&journal, ++owners, 0, &section));
	CHECK(owners == STATED_LIMIT);
	while (owners > 3)
		CHECK_OK(journal_release(&journal, owners--));
	CHECK(write_sections(&journal) == STATED_LIMIT);
	CHECK(journal_is_full(&journal));

	journal_rewind(&journal);
	CHECK(!journal_is_full(&journal));
	CHECK(write_sections(&journal) == 3);
}
