#include "samples/tracepoints.h"

#include "tests/unit/test.h"
#include "writers/tracing_data.h"

#define FIELDS \
	"name: demo\nID: 5\nformat:\n" \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" \
	"\tfield:short delta;\toffset:2;\tsize:2;\tsigned:1;\n" \
	"\tfield:__data_loc char[] name;\toffset:4;\tsize:4;\tsigned:0;\n" \
	"\tfield:void * call;\toffset:8;\tsize:8;\tsigned:0;\n" \
	"\tfield:u16 pair[2];\toffset:16;\tsize:4;\tsigned:0;\n" \
	"\tfield:u32 zero;\toffset:20;\tsize:4;\tsigned:0;\n\n"
#define AS_PAIRS "delta=-2 name=abc call=0x1010 pair=1,2 zero=0"

static const char *find_symbol(void *context, uint64_t address, uint64_t *start)
{
	*start = 0x1000;
	return "function";
}

static void put_payload(struct buffer *raw)
{
	static const struct {
		uint8_t width;
		uint64_t value;
	} parts[] = {{2, 5}, {2, 0xfffe}, {4, 4 << 16 | 24}, {8, 0x1010}, {2, 1}, {2, 2}, {4, 0}};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		buffer_put_uint(raw, parts[i].width, parts[i].value);
	buffer_put(raw, "abc", 4);
}

// In both byte orders, with the payload cut to `size` bytes.
static void check_printed(const char *print_format, size_t size, const char *expected)
{
	for (int order = 0; order < 2; order++) {
		AUTO(buffer_deinit) struct buffer text = {0}, bytes = {0}, raw = {.order = order};
		buffer_printf(&text, FIELDS "print fmt: %s\n", print_format);
		AUTO(tracing_data_deinit)
		struct tracing_data data = {.order = order, .long_size = 8};
		struct format_file file = {span_of_string("system"), buffer_span(&text)};
		CHECK_OK(vector_append(&data.files, file));
		CHECK_OK(tracing_data_encode(&data, &bytes));

		AUTO(recording_deinit) struct recording recording = {0};
		struct attr attr = {.type = ATTR_TYPE_TRACEPOINT, .config = 5};
		CHECK_OK(recording_add_event(&recording, &attr, (struct list){0}, NULL));
		CHECK_OK(recording_set_feature(&recording, FEATURE_TRACING_DATA,
					       buffer_span(&bytes)));
		CHECK_OK(tracing_data_name_events(&recording));
		CHECK_STRING(recording.events.items[0]->name, "system:demo");

		AUTO(tracepoints_guard) struct tracepoints *tracepoints = NULL;
		CHECK_OK(tracepoints_create(&recording, find_symbol, NULL, &tracepoints));
		put_payload(&raw);
		text.size = 0;
		tracepoints_print(tracepoints, recording.events.items[0],
				  span_slice(buffer_span(&raw), 0, size), &text);
		CHECK_STRING(buffer_string(&text), expected);
	}
}

TEST(print_formats_are_followed)
{
	static const char *const cases[][2] = {
		{"\"%s %hd\", __get_str(name), REC->delta", "abc -2"},
		{"\"%pS %ps\", REC->call, (void *)REC->call", "function+0x10 function"},
		{"\"%u\", (unsigned int)REC->pair[1] * 8 / 4", "4"},
		{"\"%s\", REC->zero ? \"set\" : \"clear\"", "clear"},
		{"\"%s\", __print_flags(REC->pair[1] | 1, \"|\", {1, \"A\"}, {(1 << 1), \"B\"})",
		 "A|B"},
		{"\"%s\", __print_hex(__get_dynamic_array(name), 2)", "61 62"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_printed(cases[i][0], SIZE_MAX, HAVE_TRACEEVENT ? cases[i][1] : AS_PAIRS);
}

TEST(unsafe_print_formats_give_the_fields)
{
	static const char *const cases[] = {
		"\"%d\", REC->delta / REC->zero",
		"\"%d\", 1 % 0",
		"\"%d\", REC->pair[99999999]",
		"\"%s\", __print_hex(REC->pair, REC->delta)",
		"\"%*d\", REC->delta, 1",
		"\"%999999999d\", 1",
		"\"%d %d\", 1",
		"\"%n\", REC->call",
		"\"%d\", (REC->delta",
		"\"%d\", REC->missing",
		"\"unterminated",
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_printed(cases[i], SIZE_MAX, AS_PAIRS);
}

TEST(a_short_payload_gives_the_fields_that_it_has)
{
	check_printed("\"%s\", __get_str(name)", 18, "delta=-2 call=0x1010");
}
