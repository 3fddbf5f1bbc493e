// System calls, from raw_syscalls:sys_enter and sys_exit, or from the tracepoints of single calls.
#include <stdio.h>

#include "format/base/interner.h"
#include "samples/waits/pairing.h"
#include "samples/waits/stages.h"
#include "samples/waits/syscall_names.h"

enum {
	HIGHEST_ERRNO = 4095,
};

// The values of the marks. A begin has the arguments in place of the result.
enum {
	CALL_NUMBER,
	CALL_RESULT,
};

struct syscalls {
	struct pairing pairing;
	enum arch arch;
	struct table narrow_processes; // Those of 32 bits on a kernel of 64.
	struct table kinds;	       // By architecture and number.
	struct interner names;	       // Its arena also holds the kinds.
};

struct caller {
	struct track track;
	struct wait wait; // The call that it is in, if that has a begin.
	struct kept_stack stack;
	bool has_called;
};

static enum arch arch_of(const struct syscalls *self, const struct track *track)
{
	if (likely(!table_find(&self->narrow_processes, (uint32_t)track->thread->pid)))
		return self->arch;
	if (self->arch == ARCH_X86_64)
		return ARCH_I386;
	return self->arch == ARCH_ARM64 ? ARCH_ARM : ARCH_UNKNOWN;
}

static struct pdata_error *add_kind(struct syscalls *self, enum arch arch, int32_t number,
				    struct table_slot *slot)
{
	struct arena *arena = &self->names.arena;
	struct syscall_kind *kind = arena_new(arena, struct syscall_kind);
	const char *name = syscall_name(arch, number) ?: arena_printf(arena, "syscall_%d", number);
	if (!kind || !name)
		return error_no_memory();
	// This one takes its arguments from memory.
	bool is_old_mmap = strcmp(name, "mmap") == 0 && (arch == ARCH_S390X || arch == ARCH_I386);
	*kind = (struct syscall_kind){name, is_old_mmap ? "*args" : syscall_argument_names(name),
				      number, arch};
	slot->pointer = kind;
	return NULL;
}

static struct pdata_error *find_kind(struct syscalls *self, struct caller *caller, int32_t number)
{
	enum arch arch = arch_of(self, &caller->track);
	uint64_t key = (uint64_t)arch << 32 | (uint32_t)number;
	struct table_slot *slot = table_find(&self->kinds, key) ?: table_insert(&self->kinds, key);
	if (!slot)
		return error_no_memory();
	if (unlikely(!slot->pointer))
		TRY(add_kind(self, arch, number, slot));
	caller->wait.syscall.kind = slot->pointer;
	return NULL;
}

static struct pdata_error *name_error(struct syscalls *self, struct syscall *call)
{
	call->error = errno_name(call->kind->arch, -call->result);
	if (call->error)
		return NULL;
	char text[16];
	snprintf(text, sizeof(text), "E%d", (int)-call->result);
	call->error = interner_string(&self->names, span_of_string(text));
	return call->error ? NULL : error_no_memory();
}

static struct pdata_error *give(struct pairing *pairing, struct caller *caller, bool is_timed)
{
	struct syscall *call = &caller->wait.syscall;
	uint64_t time = is_timed ? pairing->now - call->start : 0;
	caller->wait.kind = WAIT_SYSCALL;
	caller->wait.is_timed = is_timed;
	const struct kept_stack *stack = &caller->stack;
	if (call->has_end || !pairing->is_for_summary)
		TRY(pairing_give(pairing, &caller->track, &caller->wait,
				 &(struct outcome){pairing->now, time, time, stack->frames.items,
						   call->has_begin ? stack->frames.count : 0,
						   stack->truncated}));
	call->has_begin = call->has_end = false;
	call->error = NULL;
	return NULL;
}

// Give the call that the thread is in, whose end will not come.
static struct pdata_error *abandon(struct pairing *pairing, struct caller *caller, enum doubt doubt)
{
	const struct syscall *call = &caller->wait.syscall;
	if (!call->has_begin)
		return NULL;
	if (strcmp(call->kind->name, "exit") != 0 && strcmp(call->kind->name, "exit_group") != 0)
		pairing_doubt(pairing, &caller->track,
			      pairing_is_sure_since(pairing, call->start) ? doubt : DOUBT_LOST,
			      call->start, pairing->now);
	return give(pairing, caller, false);
}

static struct pdata_error *begin(struct syscalls *self, struct caller *caller,
				 const struct mark *mark)
{
	TRY(abandon(&self->pairing, caller, DOUBT_UNPAIRED));
	struct syscall *call = &caller->wait.syscall;
	call->has_begin = true;
	call->start = self->pairing.now;
	call->argument_count = MIN(mark->value_count - 1, SYSCALL_ARGUMENTS);
	for (unsigned i = 0; i < call->argument_count; i++)
		call->arguments[i] = mark->values[1 + i];
	TRY(find_kind(self, caller, (int32_t)mark->values[CALL_NUMBER]));
	return stack_keep(&caller->stack, mark);
}

static struct pdata_error *end(struct syscalls *self, struct caller *caller,
			       const struct mark *mark)
{
	struct pairing *pairing = &self->pairing;
	struct syscall *call = &caller->wait.syscall;
	int32_t number = (int32_t)mark->values[CALL_NUMBER];
	// A sigreturn ends as call -1, and an exec of another kind of program in that one's
	// numbers.
	if (call->has_begin && !((number == call->kind->number || number < 0 ||
				  call->kind->arch != arch_of(self, &caller->track)) &&
				 pairing_is_sure_since(pairing, call->start)))
		TRY(abandon(pairing, caller, DOUBT_UNPAIRED));
	if (!call->has_begin) {
		TRY(find_kind(self, caller, number));
		if (!caller->has_called)
			pairing_doubt(pairing, &caller->track, DOUBT_EDGE, pairing->first_time,
				      pairing->now);
	}
	call->has_end = true;
	call->result = (int64_t)mark->values[CALL_RESULT];
	if (call->result < 0 && call->result >= -HIGHEST_ERRNO)
		TRY(name_error(self, call));
	return give(pairing, caller, call->has_begin);
}

static struct pdata_error *finish(struct pairing *pairing, struct track *track)
{
	return abandon(pairing, (struct caller *)track,
		       pairing->is_over ? DOUBT_EDGE : DOUBT_UNPAIRED);
}

// A new process is of its parent's kind, and a new thread begins at the end of its parent's call.
static struct pdata_error *take_fork(struct syscalls *self, const struct mark *mark)
{
	table_remove(&self->narrow_processes, (uint32_t)mark->tid);
	if (table_find(&self->narrow_processes, mark->values[0]))
		TRY(table_set(&self->narrow_processes, (uint32_t)mark->tid, true));
	struct track *track;
	TRY(pairing_add_track(&self->pairing, mark->tid, mark->cpu, &track));
	if (track)
		((struct caller *)track)->has_called = true;
	return NULL;
}

static struct pdata_error *take(struct pairing *pairing, const struct mark *mark)
{
	struct syscalls *self = (struct syscalls *)pairing;
	if (unlikely(mark->role == MARK_FORK))
		return take_fork(self, mark);
	if (unlikely(mark->role == MARK_32_BIT))
		return arch_word_size(self->arch) == 8
			       ? table_set(&self->narrow_processes, (uint32_t)mark->tid, true)
			       : NULL;
	struct track *track;
	TRY(pairing_track_of(pairing, mark, &track));
	if (!track)
		return NULL;
	struct caller *caller = (struct caller *)track;
	track->cpu = mark->cpu;
	if (mark->role == MARK_BEGIN)
		TRY(begin(self, caller, mark));
	else if (mark->role == MARK_END)
		TRY(end(self, caller, mark));
	else if (mark->role == MARK_EXIT)
		TRY(abandon(pairing, caller, DOUBT_UNPAIRED));
	else if (mark->role == MARK_EXEC)
		table_remove(&self->narrow_processes, (uint32_t)mark->tid);
	caller->has_called = true;
	return NULL;
}

static void release(struct track *track)
{
	vector_deinit(&((struct caller *)track)->stack.frames);
}

// After the common fields, each of these tracepoints has the number, and then the arguments or the
// result.
static bool choose_events(struct pairing *pairing, const char *system)
{
	bool has_begin = false, has_end = false;
	for_each_recorded_event(event, pairing) {
		const struct trace_format *format = pairing_format(pairing, event);
		if (!format || !span_is(format->system, system))
			continue;
		bool is_begin = span_starts_with(format->name, span_of_string("sys_enter"));
		struct mark_recipe recipe = {is_begin ? MARK_BEGIN : MARK_END,
					     is_begin && event_has_stacks(event)};
		vector_for_each(field, &format->fields)
			if (!field->is_common && !recipe_add(&recipe, format, field))
				break;
		if (recipe.value_count < (is_begin ? 1 : 2))
			continue;
		pairing->recipes.items[event->index] = recipe;
		has_begin |= is_begin;
		has_end |= !is_begin;
	}
	if (!has_begin || !has_end)
		memset(pairing->recipes.items, 0,
		       pairing->recipes.count * sizeof(struct mark_recipe));
	return has_begin && has_end;
}

static struct pdata_error *run_stage(struct stage *stage, const struct visitor *visitor)
{
	table_deinit(&((struct syscalls *)stage)->narrow_processes);
	return pairing_run(stage, visitor);
}

static void destroy_stage(struct stage *stage)
{
	struct syscalls *self = (struct syscalls *)stage;
	table_deinit(&self->narrow_processes);
	table_deinit(&self->kinds);
	interner_deinit(&self->names);
	pairing_destroy(stage);
}

struct pdata_error *syscall_stage_add(struct replay *replay, const struct stage_options *options)
{
	static const struct pairing_rules rules = {sizeof(struct caller), BIT(RECORD_MMAP2), take,
						   finish, release};
	struct pairing *pairing;
	TRY(pairing_add(replay, &rules, (struct stage){run_stage, destroy_stage},
			sizeof(struct syscalls), "syscall", &pairing));
	pairing->is_for_summary = options->summary;
	((struct syscalls *)pairing)->arch = recording_arch(replay_recording(replay));
	if (choose_events(pairing, "raw_syscalls") || choose_events(pairing, "syscalls"))
		return NULL;
	return pairing_lacks(pairing, "raw_syscalls:sys_enter and raw_syscalls:sys_exit",
			     "trace record");
}
