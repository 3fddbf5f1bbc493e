// What the page says about where and how a recording was made.

#include <inttypes.h>
#include <time.h>

#include "format/text/text.h"
#include "samples/export/page.h"

#define RECORDINGS_DESCRIBED 20

static void describe_cpus(const struct recording *recording, struct buffer *text)
{
	struct cpu_count_feature cpus;
	struct span model = feature_text(recording, FEATURE_CPUDESC);
	if (feature_decode(recording, FEATURE_NRCPUS, &cpus))
		buffer_printf(text, "%" PRIu32 "%s", cpus.online, model.size ? " × " : "");
	buffer_put_span(text, model);
}

static void describe_memory(const struct recording *recording, struct buffer *text)
{
	struct memory_feature memory;
	if (feature_decode(recording, FEATURE_TOTAL_MEM, &memory))
		text_size(text, memory.kilobytes * 1024);
}

static void describe_date(const struct recording *recording, struct buffer *text)
{
	struct clock_data_feature clock;
	if (!feature_decode(recording, FEATURE_CLOCK_DATA, &clock))
		return;
	time_t seconds = clock.wall_ns / NSEC_PER_SEC;
	struct tm parts;
	char date[32];
	if (gmtime_r(&seconds, &parts))
		buffer_put(text, date, strftime(date, sizeof(date), "%F %T UTC", &parts));
}

static void describe_file(const struct recording *recording, struct buffer *text)
{
	buffer_put_string(text, recording->name);
}

static const struct fact {
	const char *label;
	unsigned feature; // One that is plain text, if there is no `describe`.
	void (*describe)(const struct recording *recording, struct buffer *text);
} facts[] = {
	{"File", .describe = describe_file},
	{"Date", .describe = describe_date},
	{"Command", .describe = feature_put_command_line},
	{"Host", FEATURE_HOSTNAME},
	{"Kernel", FEATURE_OSRELEASE},
	{"Architecture", FEATURE_ARCH},
	{"CPUs", .describe = describe_cpus},
	{"Memory", .describe = describe_memory},
	{"Recorder", FEATURE_VERSION},
};

struct pdata_error *page_add_facts(struct page *page, const struct recording *recording)
{
	if (page->recordings >= RECORDINGS_DESCRIBED)
		return NULL;
	AUTO(buffer_deinit) struct buffer text = {0};
	struct json json = {.out = &page->facts, .needs_comma = page->facts.size > 0};
	json_open_object(&json, NULL);
	for (const struct fact *fact = facts; fact < facts + ARRAY_SIZE(facts); fact++) {
		text.size = 0;
		if (fact->describe)
			fact->describe(recording, &text);
		else
			buffer_put_span(&text, feature_text(recording, fact->feature));
		if (text.size)
			json_text(&json, fact->label, buffer_span(&text));
	}
	json_close_object(&json);
	TRY(buffer_check(&text));
	return buffer_check(&page->facts);
}
