// Waits for kernel locks, from lock:contention_begin and lock:contention_end.
#include <fnmatch.h>

#include "samples/query/naming.h"
#include "samples/waits/pairing.h"
#include "samples/waits/stages.h"

enum {
	// A wait for a mutex takes a spinlock, and an interrupt may come on top of that.
	MOST_NESTED = 6,
	// perf looks for the caller from this frame on.
	PERF_SKIPPED_FRAMES = 3,
};

// The values of the marks.
enum {
	LOCK_ADDRESS,
	LOCK_FLAGS,
};

enum {
	LOCK_SPIN = 1 << 0,
	LOCK_READ = 1 << 1,
	LOCK_WRITE = 1 << 2,
	LOCK_REAL_TIME = 1 << 3,
	LOCK_PER_CPU = 1 << 4,
	LOCK_MUTEX = 1 << 5,
};

static const char *const lock_types[] = {
	[0] = "semaphore",
	[LOCK_SPIN] = "spinlock",
	[LOCK_SPIN | LOCK_READ] = "rwlock:R",
	[LOCK_SPIN | LOCK_WRITE] = "rwlock:W",
	[LOCK_READ] = "rwsem:R",
	[LOCK_WRITE] = "rwsem:W",
	[LOCK_REAL_TIME] = "rt-mutex",
	[LOCK_REAL_TIME | LOCK_READ] = "rwlock-rt:R",
	[LOCK_REAL_TIME | LOCK_WRITE] = "rwlock-rt:W",
	[LOCK_PER_CPU | LOCK_READ] = "pcpu-sem:R",
	[LOCK_PER_CPU | LOCK_WRITE] = "pcpu-sem:W",
	[LOCK_MUTEX] = "mutex",
	[LOCK_MUTEX | LOCK_SPIN] = "mutex",
};

// The kernel's own locking functions, less any leading underscores.
static const char *const lock_functions[] = {
	"*queued_*_lock_slowpath*",
	"raw_spin_*lock*",
	"raw_read_lock*",
	"raw_write_lock*",
	"do_raw_*_lock*",
	"rwsem_*",
	"down",
	"down_*",
	"mutex_lock*",
	"ww_mutex_lock*",
	"rt_mutex_*",
	"rt_spin_lock*",
	"rt_read_lock*",
	"rt_write_lock*",
	"rtlock_*",
	"rwbase_*",
	"percpu_down_*",
	"percpu_rwsem_*",
	"*trace*_contention_begin*",
};

struct locks {
	struct pairing pairing;
	struct table lock_code; // Whether an ip is in a locking function.
};

struct waiter {
	struct track track;
	struct pending {
		uint64_t start, address, flags;
		struct kept_stack stack;
	} pending[MOST_NESTED]; // The innermost is last.
	unsigned count;
};

static bool is_lock_function(const struct frame *frame)
{
	struct location location = frame_location(frame);
	const struct symbol *symbol = location_symbol(&location);
	const char *name = symbol ? symbol->name + strspn(symbol->name, "_") : "";
	for (size_t i = 0; i < ARRAY_SIZE(lock_functions); i++)
		if (fnmatch(lock_functions[i], name, 0) == 0)
			return true;
	return false;
}

// The first frame of the call chain from `skipped` on that is not of a locking function, or NULL.
static struct pdata_error *find_caller(struct locks *self, const struct kept_stack *stack,
				       size_t skipped, const struct frame **ret)
{
	for (size_t i = 1 + skipped; i < stack->frames.count; i++) {
		*ret = &stack->frames.items[i];
		if ((*ret)->mode != MODE_KERNEL)
			break;
		const struct table_slot *known = table_find(&self->lock_code, (*ret)->ip);
		bool is_lock = known ? known->value : is_lock_function(*ret);
		if (!known)
			TRY(table_set(&self->lock_code, (*ret)->ip, is_lock));
		if (!is_lock)
			return NULL;
	}
	*ret = NULL;
	return NULL;
}

// Give up on all but the outermost `kept` waits.
static void abandon(struct pairing *pairing, struct waiter *waiter, unsigned kept, enum doubt doubt)
{
	if (waiter->count <= kept)
		return;
	uint64_t start = waiter->pending[kept].start;
	pairing_doubt(pairing, &waiter->track,
		      pairing_is_sure_since(pairing, start) ? doubt : DOUBT_LOST, start,
		      pairing->now);
	waiter->count = kept;
}

static struct pending *find_pending(struct waiter *waiter, const struct mark *mark)
{
	for (unsigned i = waiter->count; i--;)
		if (waiter->pending[i].address == mark->values[LOCK_ADDRESS])
			return &waiter->pending[i];
	return NULL;
}

static struct pdata_error *begin(struct pairing *pairing, struct waiter *waiter,
				 const struct mark *mark)
{
	// A mutex tells of one wait anew whenever it goes from spinning to sleeping, or back.
	const struct pending *same = find_pending(waiter, mark);
	if (same && same->flags & LOCK_MUTEX && pairing_is_sure_since(pairing, same->start))
		return NULL;
	if (same || waiter->count == MOST_NESTED)
		abandon(pairing, waiter, same ? same - waiter->pending : 0, DOUBT_UNPAIRED);
	struct pending *pending = &waiter->pending[waiter->count++];
	pending->start = pairing->now;
	pending->address = mark->values[LOCK_ADDRESS];
	pending->flags = mark->values[LOCK_FLAGS];
	return stack_keep(&pending->stack, mark);
}

static struct pdata_error *end(struct pairing *pairing, struct waiter *waiter,
			       const struct mark *mark)
{
	const struct pending *pending = find_pending(waiter, mark);
	if (!pending)
		return NULL;
	unsigned level = pending - waiter->pending;
	bool is_sure = pairing_is_sure_since(pairing, pending->start);
	abandon(pairing, waiter, level + is_sure, DOUBT_UNPAIRED);
	if (!is_sure)
		return NULL;
	waiter->count = level;

	const char *type =
		pending->flags < ARRAY_SIZE(lock_types) ? lock_types[pending->flags] : NULL;
	struct wait wait = {WAIT_LOCK, true, .lock = {pending->address, type ?: "unknown"}};
	struct locks *self = (struct locks *)pairing;
	TRY(find_caller(self, &pending->stack, 0, &wait.lock.taker));
	TRY(find_caller(self, &pending->stack, PERF_SKIPPED_FRAMES, &wait.lock.caller));
	uint64_t time = pairing->now - pending->start;
	const struct kept_stack *stack = &pending->stack;
	return pairing_give(pairing, &waiter->track, &wait,
			    &(struct outcome){pairing->now, time, time, stack->frames.items,
					      stack->frames.count, stack->truncated});
}

static struct pdata_error *finish(struct pairing *pairing, struct track *track)
{
	abandon(pairing, (struct waiter *)track, 0, pairing->is_over ? DOUBT_EDGE : DOUBT_UNPAIRED);
	return NULL;
}

static struct pdata_error *take(struct pairing *pairing, const struct mark *mark)
{
	struct track *track = pairing_find_track(pairing, mark->tid, mark->cpu);
	if (mark->role == MARK_EXIT && track)
		return finish(pairing, track);
	if (mark->role != MARK_BEGIN && mark->role != MARK_END)
		return NULL;
	TRY(pairing_track_of(pairing, mark, &track));
	if (!track)
		return NULL;
	track->cpu = mark->cpu;
	return (mark->role == MARK_BEGIN ? begin : end)(pairing, (struct waiter *)track, mark);
}

static void release(struct track *track)
{
	for (size_t i = 0; i < MOST_NESTED; i++)
		vector_deinit(&((struct waiter *)track)->pending[i].stack.frames);
}

static bool choose_event(struct pairing *pairing, const char *name, enum mark_role role)
{
	const struct event *event = pairing_find_event(pairing, "lock", name);
	if (!event)
		return false;
	const struct trace_format *format = pairing_format(pairing, event);
	struct mark_recipe *recipe = &pairing->recipes.items[event->index];
	*recipe = (struct mark_recipe){role, role == MARK_BEGIN};
	return recipe_add_field(recipe, format, "lock_addr") &&
	       (role == MARK_END || recipe_add_field(recipe, format, "flags"));
}

static void destroy_stage(struct stage *stage)
{
	table_deinit(&((struct locks *)stage)->lock_code);
	pairing_destroy(stage);
}

struct pdata_error *lock_stage_add(struct replay *replay, const struct stage_options *options)
{
	static const struct pairing_rules rules = {sizeof(struct waiter), 0, take, finish, release};
	struct pairing *pairing;
	TRY(pairing_add(replay, &rules, (struct stage){.destroy = destroy_stage},
			sizeof(struct locks), "lock", &pairing));
	pairing->is_for_summary = options->summary;
	pairing->needs_stacks = true;
	if (choose_event(pairing, "contention_begin", MARK_BEGIN) &&
	    choose_event(pairing, "contention_end", MARK_END))
		return NULL;
	return pairing_lacks(pairing, "lock:contention_begin and lock:contention_end",
			     "lock record");
}
