#include "samples/query/common_fields.h"

#include "format/text/text.h"
#include "samples/query/field_set.h"

static struct cell get_comm(const struct thread *thread)
{
	return cell_fleeting(span_of_string(thread->comm));
}

static struct cell get_pid(const struct thread *thread)
{
	return cell_number(CELL_SIGNED, thread->pid);
}

static struct cell get_tid(const struct thread *thread)
{
	return cell_number(CELL_SIGNED, thread->tid);
}

SAMPLE_GETTER(get_cpu)
{
	return cell_number(CELL_SIGNED, sample->fields->cpu);
}

static void print_cpu(struct buffer *out, struct cell cell)
{
	buffer_printf(out, "%3.3d", cell.type == CELL_ABSENT ? -1 : (int)cell.number);
}

SAMPLE_GETTER(get_time)
{
	return cell_number(CELL_TIME, sample->fields->time);
}

SAMPLE_GETTER(get_event)
{
	return cell_string(sample->event->name);
}

SAMPLE_GETTER(get_period)
{
	return cell_number(CELL_UNSIGNED, sample->period);
}

SAMPLE_GETTER(get_input)
{
	return cell_string(replay_recording(reader->replay)->name);
}

SAMPLE_GETTER(get_cgroup)
{
	return cell_string(replay_cgroup(reader->replay, sample->fields->cgroup));
}

SAMPLE_GETTER(get_ip)
{
	return cell_number(CELL_ADDRESS, sample->leaf.ip);
}

SAMPLE_GETTER(get_addr)
{
	return cell_number(CELL_ADDRESS, sample->fields->addr);
}

SAMPLE_GETTER(get_stack)
{
	struct sample_stack stack = sample_stack_of(sample);
	for (size_t i = stack.depth; i--;) {
		const char *name =
			field_reader_name(reader, sample_stack_frame(&stack, i))->function;
		buffer_put_string(&reader->scratch, name ?: "[unknown]");
		buffer_put_string(&reader->scratch, i ? ";" : "");
	}
	return cell_fleeting(buffer_span(&reader->scratch));
}

SAMPLE_GETTER(get_parent)
{
	struct sample_stack stack = sample_stack_of(sample);
	for (size_t i = 0; i < stack.depth; i++) {
		const char *name =
			field_reader_name(reader, sample_stack_frame(&stack, i))->function;
		if (name && field_reader_is_parent(reader, name))
			return cell_string(name);
	}
	return cell_string("[other]");
}

const struct query_field sample_fields[] = {
	{"comm", "Command", "The thread's name at that time", CELL_TEXT, .of_thread = get_comm},
	{"pid", "Pid", "The process", CELL_SIGNED, .of_thread = get_pid},
	{"tid", "Tid", "The thread", CELL_SIGNED, .of_thread = get_tid},
	{"cpu", "CPU", "The CPU", CELL_SIGNED, get_cpu, .flags = FIELD_HEAD, .needs = SAMPLE_CPU,
	 .print = print_cpu},
	{"time", "Time", "The time; as a key, rounded down to --time-quantum", CELL_TIME, get_time,
	 .flags = FIELD_HEAD, .needs = SAMPLE_TIME, .remedy = "Record with -T."},
	{"event", "Event", "The event's name", CELL_TEXT, get_event, .flags = FIELD_HEAD},
	{"period", "Period", "How many events the sample stands for", CELL_UNSIGNED, get_period,
	 .flags = FIELD_HEAD},
	{"input", "Input", "The recording that it came from", CELL_TEXT, get_input,
	 .flags = FIELD_HEAD, .alias = "file"},
	{"cgroup", "Cgroup", "The path of the thread's cgroup", CELL_TEXT, get_cgroup,
	 .needs = SAMPLE_CGROUP, .remedy = "Record with --all-cgroups."},
	{"ip", "IP", "The run-time address of the sampled instruction", CELL_ADDRESS, get_ip,
	 .flags = FIELD_HEAD, .needs = SAMPLE_IP},
	{"addr", "Address", "The address that the event is about", CELL_ADDRESS, get_addr,
	 .needs = SAMPLE_ADDR, .remedy = "Record with -d."},
	{"stack", "Stack", "The functions on the stack, outermost first, joined by ;", CELL_TEXT,
	 get_stack, .flags = FIELD_STACK},
	{"parent", "Parent symbol", "The innermost function on the stack that matches --parent",
	 CELL_TEXT, get_parent, .flags = FIELD_STACK},
	{0},
};

struct cell code_symbol(const struct frame_name *name, struct buffer *scratch)
{
	struct cell cell = cell_string(name->function);
	cell.marks = (name->kind == CODE_KERNEL || name->kind == CODE_BPF ? CELL_IN_KERNEL : 0) |
		     (name->inlined ? CELL_INLINED : 0);
	return cell;
}

void print_symbol_cell(struct buffer *out, struct cell cell)
{
	if (cell.type != CELL_ABSENT)
		buffer_put_string(out, cell.marks & CELL_IN_KERNEL ? "[k] " : "[.] ");
	cell_print(out, cell);
	if (cell.marks & CELL_INLINED)
		buffer_put_string(out, " (inlined)");
}

struct cell code_dso(const struct frame_name *name, struct buffer *scratch)
{
	return cell_string(name->dso);
}

struct cell code_srcline(const struct frame_name *name, struct buffer *scratch)
{
	if (!name->file)
		return cell_string(NULL);
	buffer_put_string(scratch, name->file);
	buffer_put_byte(scratch, ':');
	text_unsigned(scratch, name->line);
	return cell_fleeting(buffer_span(scratch));
}

void print_srcline_cell(struct buffer *out, struct cell cell)
{
	cell_print(out, cell.type == CELL_UNKNOWN ? cell_string("??:0") : cell);
}

static struct cell code_srcfile(const struct frame_name *name, struct buffer *scratch)
{
	return cell_string(name->file);
}

static void print_srcfile(struct buffer *out, struct cell cell)
{
	cell_print(out, cell.type == CELL_UNKNOWN ? cell_string("??") : cell);
}

static struct cell code_object(const struct frame_name *name, struct buffer *scratch)
{
	return cell_string(name->kind == CODE_BPF ? "[bpf]" : name->dso);
}

static struct cell code_path(const struct frame_name *name, struct buffer *scratch)
{
	return cell_string(name->path);
}

static struct cell code_mangled(const struct frame_name *name, struct buffer *scratch)
{
	return cell_string(name->system_name);
}

static struct cell code_kind(const struct frame_name *name, struct buffer *scratch)
{
	return cell_string(code_kind_word(name->kind));
}

static struct cell code_symoff(const struct frame_name *name, struct buffer *scratch)
{
	if (!name->symbol)
		return cell_string(NULL);
	buffer_put_string(scratch, name->function);
	buffer_put_byte(scratch, '+');
	text_address(scratch, name->address - MIN(name->address, name->symbol->address));
	return cell_fleeting(buffer_span(scratch));
}

static struct cell code_build_id(const struct frame_name *name, struct buffer *scratch)
{
	if (!name->object || !name->object->identity.build_id.size)
		return cell_string(NULL);
	text_hex_bytes(scratch, name->object->identity.build_id);
	return cell_fleeting(buffer_span(scratch));
}

static const struct frame *sampled_frame(struct field_reader *reader,
					 const struct replayed_sample *sample)
{
	return &sample->leaf;
}

const struct query_field code_fields[] = {
	{"dso", "Shared Object", "The object's short name", DSO_FIELD},
	{"object", "Object", "The same, but with all BPF code as [bpf]", CELL_TEXT,
	 .of_code = code_object},
	{"path", "Path", "The object's path", CELL_TEXT, .of_code = code_path},
	{"build_id", "Build Id", "The object's build id", CELL_TEXT, .of_code = code_build_id,
	 .frame = sampled_frame, .flags = FIELD_HEAD},
	{"symbol", "Symbol", "The function", SYMBOL_FIELD, .alias = "sym"},
	{"mangled", "Mangled Symbol", "The function as the linker spells it", CELL_TEXT,
	 .of_code = code_mangled},
	{"inline", "Inlined Function", "The innermost function, even if it was inlined", CELL_TEXT,
	 .of_code = code_symbol, .frame = sampled_frame, .detail = NAMING_INLINES,
	 .flags = FIELD_HEAD | FIELD_FUNCTION | FIELD_INNERMOST, .alias = "inlined",
	 .print = print_symbol_cell},
	{"symoff", "Symbol Offset", "The function and the offset in it", CELL_TEXT,
	 .of_code = code_symoff, .frame = sampled_frame, .detail = NAMING_ADDRESSES,
	 .flags = FIELD_HEAD},
	{"srcline", "Source:Line", "The source file and line", SRCLINE_FIELD},
	{"srcfile", "Source File", "The source file", CELL_TEXT, .of_code = code_srcfile,
	 .detail = NAMING_LINES, .flags = FIELD_PATH, .print = print_srcfile},
	{"code_kind", "Kind", "user, kernel, jit or bpf", CELL_TEXT, .of_code = code_kind},
	{0},
};
