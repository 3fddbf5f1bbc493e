#include "tools/cli/preamble.h"

#include "tools/output/console.h"
#include "tools/output/dump/dumper.h"

#define AT(member) offsetof(struct input_settings, member)

const struct option_spec preamble_options[] = {
	{"header", 0, OPTION_FLAG, AT(header), NULL, "Print the recording's header first"},
	{"header-only", 0, OPTION_FLAG, AT(header_only), NULL, "Print nothing but the header"},
	{0},
};

static struct pdata_error *print_header(const struct input *input)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO(dumper_deinit)
	struct dumper dumper = {.listing = listing_to(&text, false), .recording = input->recording};
	TRY(dump_header(&dumper, reader_container(input->reader)));
	TRY(buffer_check(&text));

	struct buffer *out = console_output();
	for (const char *line = buffer_string(&text); *line;) {
		int length = (int)strcspn(line, "\n");
		buffer_printf(out, "# %.*s\n", length, line);
		line += length + !!line[length];
	}
	buffer_put_string(out, "#\n");
	return NULL;
}

struct pdata_error *preamble_open(struct input *input, const struct input_settings *settings)
{
	if (settings->header_only) {
		TRY(input_open(input, settings, NULL));
		TRY(reader_complete(input->reader));
	} else {
		TRY(input_open_replay(input, settings));
	}
	return settings->header || settings->header_only ? print_header(input) : NULL;
}
