#include "samples/memory/fields.h"

#include "format/text/text.h"
#include "samples/memory/access.h"
#include "samples/memory/data_place.h"
#include "samples/memory/data_source.h"

#define PART_GETTER(part) \
	SAMPLE_GETTER(get_##part) \
	{ \
		struct data_source source = data_source_decode(sample->fields->data_src); \
		data_source_##part(&reader->scratch, &source); \
		return cell_fleeting(buffer_span(&reader->scratch)); \
	}

PART_GETTER(operation)
PART_GETTER(level)
PART_GETTER(snoop)
PART_GETTER(tlb)
PART_GETTER(lock)
PART_GETTER(blocked)

SAMPLE_GETTER(get_data_src)
{
	return cell_number(CELL_ADDRESS, sample->fields->data_src);
}

SAMPLE_GETTER(get_weight)
{
	return cell_number(CELL_UNSIGNED, sample_weight(sample->fields));
}

SAMPLE_GETTER(get_instruction_latency)
{
	return cell_number(CELL_UNSIGNED, sample_instruction_latency(sample->fields));
}

SAMPLE_GETTER(get_physical_address)
{
	return cell_number(CELL_ADDRESS, sample->fields->phys_addr);
}

SAMPLE_GETTER(get_data_page_size)
{
	return cell_number(CELL_UNSIGNED, sample->fields->data_page_size);
}

SAMPLE_GETTER(get_code_page_size)
{
	return cell_number(CELL_UNSIGNED, sample->fields->code_page_size);
}

SAMPLE_GETTER(get_line)
{
	return cell_number(CELL_ADDRESS,
			   sample->fields->addr & -field_reader_data(reader)->line_size);
}

SAMPLE_GETTER(get_variable_offset)
{
	struct data_place place = data_finder_place(field_reader_data(reader), sample);
	const char *name = data_finder_name(field_reader_data(reader), &place);
	return cell_string(name ? object_display_name(place.holder, name) : NULL);
}

SAMPLE_GETTER(get_variable)
{
	struct cell cell = get_variable_offset(reader, sample);
	const char *plus = cell.type == CELL_TEXT ? strrchr(cell.text, '+') : NULL;
	if (!plus || strncmp(plus, "+0x", 3) != 0)
		return cell;
	return cell_fleeting(span_of(cell.text, plus - cell.text));
}

SAMPLE_GETTER(get_variable_or_address)
{
	struct cell cell = get_variable_offset(reader, sample);
	if (cell.type == CELL_TEXT)
		return cell;
	text_address(&reader->scratch, sample->fields->addr);
	return cell_fleeting(buffer_span(&reader->scratch));
}

SAMPLE_GETTER(get_object)
{
	struct frame frame = data_finder_locate(field_reader_data(reader), sample);
	return cell_string(frame.object ? basename(frame.object->name) : "[unknown]");
}

static bool is_in_file(const struct frame *frame)
{
	return frame->object && frame->object->identity.kind == OBJECT_FILE;
}

// Files that no path leads to, such as those of memfd_create(), share a few names.
SAMPLE_GETTER(get_owner)
{
	struct frame frame = data_finder_locate(field_reader_data(reader), sample);
	if (frame.mode == MODE_KERNEL)
		return cell_string("kernel");
	buffer_put_string(&reader->scratch, is_in_file(&frame) ? frame.object->path : "process");
	uint64_t number =
		is_in_file(&frame) ? frame.object->identity.inode : (uint32_t)sample->fields->pid;
	if (number) {
		buffer_put_string(&reader->scratch, is_in_file(&frame) ? " inode " : " ");
		text_unsigned(&reader->scratch, number);
	}
	return cell_fleeting(buffer_span(&reader->scratch));
}

SAMPLE_GETTER(get_offset)
{
	struct frame frame = data_finder_locate(field_reader_data(reader), sample);
	return cell_number(CELL_ADDRESS, is_in_file(&frame) ? frame.offset : frame.ip);
}

// With --mem-mode these are among the usual keys, and so are 0 where they were not sampled.
static bool has_weight(const struct replay *replay, const struct event *event)
{
	return replay_stages(replay)->accesses ||
	       event->attr.sample_type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT);
}

#define OF_SOURCE .needs = SAMPLE_DATA_SRC, .remedy = MEMORY_REMEDY
#define OF_ADDRESS .needs = SAMPLE_ADDR, .remedy = "Record with -d."

const struct query_field memory_fields[] = {
	{"mem", "Memory access", "The cache or memory that had the data", CELL_TEXT, get_level,
	 OF_SOURCE},
	{"op", "Operation", "LOAD, STORE, PFETCH or EXEC", CELL_TEXT, get_operation, OF_SOURCE},
	{"snoop", "Snoop", "What other CPUs' caches said of it", CELL_TEXT, get_snoop, OF_SOURCE},
	{"tlb", "TLB access", "Where its address was translated", CELL_TEXT, get_tlb, OF_SOURCE},
	{"locked", "Locked", "Whether the access was atomic", CELL_TEXT, get_lock, OF_SOURCE},
	{"blocked", "Blocked", "Whether an earlier store held it up", CELL_TEXT, get_blocked,
	 OF_SOURCE},
	{"data_src", "Data Source", "All of those, as the kernel packs them", CELL_ADDRESS,
	 get_data_src, OF_SOURCE},
	{"weight", "Local Weight", "The latency of the access, in cycles", CELL_UNSIGNED,
	 get_weight, .alias = "local_weight", .exists = has_weight, .remedy = "Record with -W."},
	{"ins_lat", "Local INSTR Latency", "The latency of its instruction", CELL_UNSIGNED,
	 get_instruction_latency, .alias = "local_ins_lat", .exists = has_weight,
	 .remedy = "Record with -W."},
	{"data_symbol", "Variable", "The variable that it touched", CELL_TEXT, get_variable,
	 OF_ADDRESS},
	{"data_symoff", "Variable Offset", "The variable and the offset in it", CELL_TEXT,
	 get_variable_offset, OF_ADDRESS},
	{"symbol_daddr", "Data Symbol", "That, or else the address", CELL_TEXT,
	 get_variable_or_address, OF_ADDRESS},
	{"dso_daddr", "Data Object", "What was mapped there", CELL_TEXT, get_object, OF_ADDRESS},
	{"data_owner", "Data Owner", "Whose memory it is: a file's, a process's or the kernel's",
	 CELL_TEXT, get_owner, OF_ADDRESS},
	{"data_offset", "Data Offset", "The offset in that file, or else the address", CELL_ADDRESS,
	 get_offset, OF_ADDRESS},
	{"dcacheline", "Data Cacheline", "The address of its cache line", CELL_ADDRESS, get_line,
	 OF_ADDRESS},
	{"phys_daddr", "Data Physical Address", "Its physical address", CELL_ADDRESS,
	 get_physical_address, .alias = "phys_addr", .needs = SAMPLE_PHYS_ADDR,
	 .remedy = "Record with --phys-data."},
	{"data_page_size", "Data Page Size", "The size of its page", CELL_UNSIGNED,
	 get_data_page_size, .needs = SAMPLE_DATA_PAGE_SIZE,
	 .remedy = "Record with --data-page-size."},
	{"code_page_size", "Code Page Size", "The size of the code's page", CELL_UNSIGNED,
	 get_code_page_size, .needs = SAMPLE_CODE_PAGE_SIZE,
	 .remedy = "Record with --code-page-size."},
	{0},
};
