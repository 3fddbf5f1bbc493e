#include "writers/tracing_data.h"

#include <ctype.h>
#include <inttypes.h>

static void put_name(struct buffer *out, struct span name)
{
	buffer_put_span(out, span_until_nul(name));
	buffer_put_byte(out, 0);
}

static void put_text(struct buffer *out, size_t size_width, struct span text)
{
	buffer_put_uint(out, size_width, text.size);
	buffer_put_span(out, text);
}

static struct pdata_error *put_headers(struct buffer *out, const struct tracing_data *data)
{
	AUTO(buffer_deinit) struct buffer usual = {0};
	buffer_printf(&usual,
		      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		      "\tfield: local_t commit;\toffset:8;\tsize:%d;\tsigned:1;\n"
		      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		      "\tfield: char data;\toffset:%d;\tsize:%d;\tsigned:1;\n",
		      data->long_size, 8 + data->long_size, 4088 - data->long_size);
	put_name(out, span_of_string("header_page"));
	put_text(out, 8, data->header_page.size ? data->header_page : buffer_span(&usual));
	put_name(out, span_of_string("header_event"));
	put_text(out, 8, data->header_event);
	return buffer_check(&usual);
}

static void put_system(struct buffer *out, const struct tracing_data *data, struct span system)
{
	uint32_t count = 0;
	vector_for_each(file, &data->files)
		count += span_equal(file->system, system);
	buffer_put_uint(out, 4, count);
	vector_for_each(file, &data->files) {
		if (span_equal(file->system, system))
			put_text(out, 8, file->text);
	}
}

static bool opens_system(const struct tracing_data *data, const struct format_file *file)
{
	for (const struct format_file *earlier = data->files.items; earlier < file; earlier++) {
		if (span_equal(earlier->system, file->system))
			return false;
	}
	return !span_is(file->system, TRACING_FTRACE_SYSTEM);
}

static void put_systems(struct buffer *out, const struct tracing_data *data)
{
	put_system(out, data, span_of_string(TRACING_FTRACE_SYSTEM));

	uint32_t count = 0;
	vector_for_each(file, &data->files)
		count += opens_system(data, file);
	buffer_put_uint(out, 4, count);
	vector_for_each(file, &data->files) {
		if (opens_system(data, file)) {
			put_name(out, file->system);
			put_system(out, data, file->system);
		}
	}
}

struct pdata_error *tracing_data_encode(const struct tracing_data *data, struct buffer *out)
{
	enum byte_order outer_order = out->order;
	out->order = data->order;
	put_name(out, span_of_string(TRACING_MAGIC "0.6"));
	buffer_put_byte(out, data->order == ORDER_BIG);
	buffer_put_byte(out, data->long_size);
	buffer_put_uint(out, 4, data->page_size);
	struct pdata_error *error = put_headers(out, data);
	put_systems(out, data);
	put_text(out, 4, data->kallsyms);
	put_text(out, 4, data->printk_formats);
	put_text(out, 8, data->saved_cmdlines);
	out->order = outer_order;
	return error ? error : buffer_check(out);
}

void tracing_format_stand_in(struct buffer *out, struct span name, uint64_t id)
{
	buffer_put_string(out, "name: ");
	for (size_t i = 0; i < name.size; i++)
		buffer_put_byte(out, isalnum(name.data[i]) ? name.data[i] : '_');
	buffer_printf(out,
		      "\nID: %" PRIu64 "\nformat:\n"
		      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		      "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		      "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\n"
		      "print fmt: \"[stand-in: the format of this tracepoint was lost]\"\n",
		      id);
}
