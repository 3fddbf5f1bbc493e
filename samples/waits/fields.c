#include "samples/waits/fields.h"

#include "format/text/text.h"
#include "samples/waits/wait.h"

// A field that a sample has on a condition. Both that and the value may speak of its `wait`.
#define GETTER(name, condition, value) \
	static struct cell name(struct field_reader *reader, const struct replayed_sample *sample) \
	{ \
		const struct wait *wait = sample->wait; \
		return (condition) ? (value) : (struct cell){CELL_ABSENT}; \
	}

#define DURATION(nanoseconds) cell_number(CELL_DURATION, nanoseconds)
#define INTEGER(number) cell_number(CELL_SIGNED, number)

static bool is_derived(const struct replay *replay, const struct event *event)
{
	return event->is_derived;
}

// The events of saved counters are derived too, but have whatever names the recording gave them.
#define EVENT_TEST(test, one, other) \
	static bool test(const struct replay *replay, const struct event *event) \
	{ \
		return event->is_derived && !replay_stages(replay)->counters && \
		       (strcmp(event->name, one) == 0 || strcmp(event->name, other) == 0); \
	}

EVENT_TEST(is_off_cpu, "off-cpu", "wall")
EVENT_TEST(is_turn, "turn", "")
EVENT_TEST(is_syscall, "syscall", "")
EVENT_TEST(is_lock, "lock", "")

static bool is_of_schedule(const struct replay *replay, const struct event *event)
{
	return is_off_cpu(replay, event) || is_turn(replay, event);
}

static const char *const phase_names[] = {
	[PHASE_UNACCOUNTED] = "unaccounted",
	[PHASE_BLOCKED] = "blocked",
	[PHASE_RUNNABLE] = "runnable",
	[PHASE_RUNNING] = "running",
};

#define IS_TIMED (wait ? wait->is_timed : sample->duration > 0)
GETTER(get_duration, IS_TIMED, DURATION(sample->duration))
GETTER(get_start, IS_TIMED || sample->fields->time,
       cell_number(CELL_TIME, sample->fields->time - sample->duration))
GETTER(get_phase, wait, cell_string(phase_names[wait->phase]))
GETTER(get_state, wait->state, cell_string(wait->state))
GETTER(get_waker, wait->waker.name, cell_string(wait->waker.name))
GETTER(get_waker_tid, wait->waker.name && wait->waker.tid >= 0, INTEGER(wait->waker.tid))

#define ADD_OFF_CPU .remedy = "Add --off-cpu or --wall."

const struct query_field wait_fields[] = {
	{"duration", "Duration", "How long the wait or the call took", CELL_DURATION, get_duration,
	 .exists = is_derived},
	{"start", "Start", "When it began", CELL_TIME, get_start, .exists = is_derived},
	{"phase", "Phase", "blocked, runnable, running or unaccounted", CELL_TEXT, get_phase,
	 .exists = is_off_cpu, ADD_OFF_CPU},
	{"state", "State", "The kernel's letter for why the thread left the CPU: S, D, R and so on",
	 CELL_TEXT, get_state, .exists = is_of_schedule, ADD_OFF_CPU},
	{"waker", "Waker", "The name of the thread that woke it, or [interrupt]", CELL_TEXT,
	 get_waker, .exists = is_of_schedule, ADD_OFF_CPU},
	{"waker_tid", "Waker's tid", "The id of that thread", CELL_SIGNED, get_waker_tid,
	 .exists = is_of_schedule, ADD_OFF_CPU},
	{0},
};

#define TURN_HAS(condition) (wait->kind == WAIT_TURN && wait->turn.condition)
GETTER(get_on_cpu, TURN_HAS(has_runtime), DURATION(wait->turn.runtime))
GETTER(get_runtime, TURN_HAS(has_runtime) && !wait->turn.is_parting, DURATION(wait->turn.runtime))
GETTER(get_exit_runtime, TURN_HAS(has_runtime) && wait->turn.is_parting,
       DURATION(wait->turn.runtime))
GETTER(get_blocked, TURN_HAS(has_blocked), DURATION(wait->turn.blocked))
GETTER(get_delay, TURN_HAS(has_delay), DURATION(wait->turn.delay))
GETTER(get_unaccounted, TURN_HAS(unaccounted), DURATION(wait->turn.unaccounted))
GETTER(get_migrated, TURN_HAS(is_ended) && !wait->turn.is_parting,
       cell_number(CELL_BOOL, wait->turn.migrated))
GETTER(get_idle_cpu, wait && !sample->fields->tid, INTEGER(sample->fields->cpu))
GETTER(get_woken, wait->kind == WAIT_WAKEUP, cell_string(wait->woken->comm))
GETTER(get_woken_tid, wait->kind == WAIT_WAKEUP, INTEGER(wait->woken->tid))

const struct query_field turn_fields[] = {
	{"blocked", "Blocked", "How long the thread was blocked before its turn", CELL_DURATION,
	 get_blocked, .exists = is_turn},
	{"delay", "Delay", "How long it then waited for a CPU", CELL_DURATION, get_delay,
	 .exists = is_turn},
	{"on_cpu", "On CPU", "How long it then ran", CELL_DURATION, get_on_cpu, .exists = is_turn},
	{"runtime", "Run time", "The same, unless it is exit_runtime", CELL_DURATION, get_runtime,
	 .exists = is_turn},
	{"exit_runtime", "Exit",
	 "The same for the last turn of a thread that has lost its id by then", CELL_DURATION,
	 get_exit_runtime, .exists = is_turn},
	{"unaccounted", "Unaccounted", "How much time since its last turn is none of those",
	 CELL_DURATION, get_unaccounted, .exists = is_turn},
	{"migrated", "Migrated",
	 "Of a turn that ends in a switch: whether the last was on another CPU", CELL_BOOL,
	 get_migrated, .exists = is_turn},
	{"idle_cpu", "CPU", "The CPU, if the turn is its idle thread's", CELL_SIGNED, get_idle_cpu,
	 .exists = is_turn},
	{"woken", "Woken", "Of a wakeup: the name of the thread that it wakes", CELL_TEXT,
	 get_woken, .exists = is_turn},
	{"woken_tid", "Woken tid", "The id of that thread", CELL_SIGNED, get_woken_tid,
	 .exists = is_turn},
	{0},
};

GETTER(get_syscall, wait, cell_string(wait->syscall.kind->name))
GETTER(get_result, wait->syscall.has_end, cell_number(CELL_WIDE_SIGNED, wait->syscall.result))
GETTER(get_errno, wait->syscall.error, cell_string(wait->syscall.error))
GETTER(get_failed, wait->syscall.has_end, cell_number(CELL_BOOL, wait->syscall.error != NULL))

#define ARGUMENT_GETTER(index) \
	GETTER(get_arg##index, wait->syscall.has_begin && wait->syscall.argument_count > (index), \
	       cell_number(CELL_ADDRESS, wait->syscall.arguments[index]))
#define ARGUMENT_FIELD(index) \
	{ \
		"arg" #index, "Arg " #index, "An argument's register", CELL_ADDRESS, \
			get_arg##index, .exists = is_syscall \
	}

ARGUMENT_GETTER(0)
ARGUMENT_GETTER(1)
ARGUMENT_GETTER(2)
ARGUMENT_GETTER(3)
ARGUMENT_GETTER(4)
ARGUMENT_GETTER(5)

const struct query_field syscall_fields[] = {
	{"syscall", "Syscall", "Its name on the recording's architecture", CELL_TEXT, get_syscall,
	 .exists = is_syscall},
	{"result", "Result", "What it returned", CELL_WIDE_SIGNED, get_result,
	 .exists = is_syscall},
	{"failed", "Failed", "Whether that is an error", CELL_BOOL, get_failed,
	 .exists = is_syscall},
	{"errno", "Error", "The error's name, such as ENOENT", CELL_TEXT, get_errno,
	 .exists = is_syscall},
	ARGUMENT_FIELD(0),
	ARGUMENT_FIELD(1),
	ARGUMENT_FIELD(2),
	ARGUMENT_FIELD(3),
	ARGUMENT_FIELD(4),
	ARGUMENT_FIELD(5),
	{0},
};

GETTER(get_lock, wait, cell_number(CELL_ADDRESS, wait->lock.address))
GETTER(get_lock_type, wait, cell_string(wait->lock.type))

static const struct frame *lock_taker(struct field_reader *reader,
				      const struct replayed_sample *sample)
{
	return sample->wait->lock.taker;
}

static const struct frame *lock_caller(struct field_reader *reader,
				       const struct replayed_sample *sample)
{
	return sample->wait->lock.caller;
}

static struct cell code_place(const struct frame_name *name, struct buffer *scratch)
{
	if (!name->function || !name->symbol)
		return (struct cell){CELL_UNKNOWN};
	buffer_put_string(scratch, name->function);
	buffer_put_byte(scratch, '+');
	text_address(scratch, name->address - name->symbol->address);
	return cell_fleeting(buffer_span(scratch));
}

#define PLACE_FIELD CELL_TEXT, .of_code = code_place, .detail = NAMING_ADDRESSES, .exists = is_lock

const struct query_field lock_fields[] = {
	{"lock", "Lock", "The lock's address", CELL_ADDRESS, get_lock, .exists = is_lock},
	{"type", "Type", "Its kind, such as spinlock, mutex or rwsem:W", CELL_TEXT, get_lock_type,
	 .exists = is_lock},
	{"taker", "Taken in", "Where it is taken: the first frame outside the locking functions",
	 PLACE_FIELD, .frame = lock_taker},
	{"caller", "Caller", "As in perf, the first such frame past the innermost three",
	 PLACE_FIELD, .frame = lock_caller},
	{0},
};
