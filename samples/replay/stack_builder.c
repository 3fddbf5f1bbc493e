#include "samples/replay/stack_builder.h"

enum {
	DEFAULT_MAX_STACK = 127, // The kernel's, for attrs that do not give one.
	LARGEST_STACK_COPY = 65528,
	LONGEST_KNOWN_CHAIN = 256,
	FIRST_CALLER = 2, // In a chain, after a marker and the sample's ip.
};

void stack_builder_deinit(struct stack_builder *builder)
{
	vector_deinit(&builder->frames);
	for (size_t i = 0; builder->known && i < KNOWN_STACKS; i++) {
		buffer_deinit(&builder->known[i].callers);
		vector_deinit(&builder->known[i].frames);
	}
	free(builder->known);
	unwinder_guard(&builder->unwinder);
}

void stack_builder_forget(struct stack_builder *builder)
{
	for (size_t i = 0; builder->known && i < KNOWN_STACKS; i++)
		builder->known[i].lasts.until = 0;
}

// The kernel announces an exec well before it leaves execve(), and until then the user registers
// are the old program's. That shows in their ip, which is otherwise always mapped.
static void locate_first_user_frame(struct stack_builder *builder, struct frame *frame)
{
	view_locate(builder->view, frame, builder->fields->time);
	builder->has_user_frames = true;
	if (!frame->object && builder->from_kernel)
		builder->in_exec =
			view_locate_before_exec(builder->view, frame, builder->fields->time);
}

static inline void locate(struct stack_builder *builder, struct frame *frame)
{
	if (frame->mode == MODE_USER && !builder->has_user_frames)
		locate_first_user_frame(builder, frame);
	else if (unlikely(builder->in_exec) && frame->mode == MODE_USER)
		view_locate_before_exec(builder->view, frame, builder->fields->time);
	else
		view_locate(builder->view, frame, builder->fields->time);
}

// There must be room.
static inline void push(struct stack_builder *builder, uint64_t ip, enum cpu_mode mode,
			bool is_return)
{
	struct frame *frame = &builder->frames.items[builder->frames.count++];
	*frame = (struct frame){.ip = ip, .mode = mode, .is_return = is_return};
	locate(builder, frame);
}

static enum cpu_mode context_mode(uint64_t marker)
{
	switch (marker) {
	case CONTEXT_KERNEL:
		return MODE_KERNEL;
	case CONTEXT_USER:
		return MODE_USER;
	case CONTEXT_HYPERVISOR:
		return MODE_HYPERVISOR;
	case CONTEXT_GUEST_KERNEL:
		return MODE_GUEST_KERNEL;
	case CONTEXT_GUEST_USER:
		return MODE_GUEST_USER;
	default:
		return MODE_UNKNOWN;
	}
}

// Most callers are in the same map as their callees. Gives how many it added, from `first` on.
static inline size_t push_neighbours(struct stack_builder *builder, const struct list *chain,
				     size_t first)
{
	const struct region region = builder->view->user.items[0];
	if (!region.object || region.object->has_versions)
		return 0;
	struct frame *frames = &builder->frames.items[builder->frames.count];
	const struct list words = *chain;
	size_t count = 0;
	for (; first + count < words.count; count++) {
		uint64_t ip = list_u64(&words, first + count);
		if (!region_holds(&region, ip) || ip >= CONTEXT_LOWEST)
			break;
		frames[count] = (struct frame){region.object, ip + region.bias, ip, MODE_USER,
					       .is_return = true};
	}
	builder->frames.count += count;
	return count;
}

// Add a chain's frames until the marker `stop` or that of a deferred chain; *end is its index.
static struct pdata_error *add_chain(struct stack_builder *builder, const struct list *chain,
				     enum cpu_mode mode, uint64_t stop, size_t *end)
{
	TRY(vector_reserve(&builder->frames, builder->frames.count + chain->count));
	bool is_return = false;
	size_t at = 0;
	for (; at < chain->count; at++) {
		uint64_t word = list_u64(chain, at);
		if (likely(word < CONTEXT_LOWEST)) {
			push(builder, word, mode, is_return);
			is_return = true;
			if (mode == MODE_USER && !builder->in_exec)
				at += push_neighbours(builder, chain, at + 1);
		} else if (word == stop || word == CONTEXT_USER_DEFERRED) {
			break;
		} else {
			mode = context_mode(word);
			is_return = false;
		}
	}
	*end = at;
	return NULL;
}

// Each entry is a call that has not returned. The newest one's target stands for the leaf.
static struct pdata_error *add_branches(struct stack_builder *builder, const struct list *branches)
{
	enum {
		WORDS = 3,
		FROM = 0,
		TO = 1
	};
	TRY(vector_reserve(&builder->frames, builder->frames.count + branches->count + 1));
	push(builder, list_u64(branches, TO), MODE_USER, false);
	for (size_t i = 0; i < branches->count; i++)
		push(builder, list_u64(branches, i * WORDS + FROM), MODE_USER, false);
	return NULL;
}

static struct object *locate_for_unwinder(void *context, uint64_t ip, uint64_t *offset)
{
	struct frame frame = {.ip = ip, .mode = MODE_USER};
	locate(context, &frame);
	*offset = frame.offset;
	return frame.object;
}

static struct frame frame_of(const struct unwound_frame *found)
{
	return (struct frame){.object = found->object,
			      .offset = found->offset,
			      .ip = found->ip,
			      .mode = MODE_USER,
			      .is_return = found->is_return};
}

static enum truncation truncation_of(const struct unwound_stack *stack,
				     const struct unwind_request *request)
{
	const struct sample *fields = request->sample;
	switch (stack->end) {
	case UNWIND_COMPLETE:
		return TRUNCATED_NOT;
	case UNWIND_UNSUPPORTED:
		return TRUNCATED_BY_ARCH;
	case UNWIND_NO_ROW:
		return TRUNCATED_BY_TABLES;
	case UNWIND_OUT_OF_STACK:
		// A copy that ends early has reached the stack's end, or a page that was not there.
		if (fields->stack_user_used < fields->stack_user.size)
			return TRUNCATED_ASTRAY;
		return request->attr->sample_stack_user < LARGEST_STACK_COPY
			       ? TRUNCATED_BY_COPY
			       : TRUNCATED_BY_LARGEST_COPY;
	default:
		return TRUNCATED_ASTRAY;
	}
}

static struct pdata_error *add_unwound(struct stack_builder *builder,
				       const struct unwind_request *request,
				       enum truncation *truncated)
{
	struct unwound_stack stack;
	TRY(unwinder_run(builder->unwinder, request, &stack));
	*truncated = truncation_of(&stack, request) ?: *truncated;
	for (const struct unwound_frame *each = stack.frames; stack.depth--; each++) {
		TRY(vector_append(&builder->frames, frame_of(each)));
		vector_last(&builder->frames)->is_unwound = true;
	}
	return NULL;
}

static struct pdata_error *add_linked_caller(struct stack_builder *builder,
					     const struct unwind_request *request)
{
	size_t at = 0;
	while (builder->frames.items[at].mode != MODE_USER)
		at++;
	const struct frame *first = &builder->frames.items[at++];
	struct unwound_frame leaf = {first->object, first->offset, first->ip}, caller;
	TRY(unwinder_find_linked_caller(builder->unwinder, request, &leaf, &caller));
	if (!caller.object)
		return NULL;
	TRY(vector_resize(&builder->frames, builder->frames.count + 1));
	struct frame *frames = builder->frames.items;
	memmove(frames + at + 1, frames + at, (builder->frames.count - at - 1) * sizeof(*frames));
	frames[at] = frame_of(&caller);
	return NULL;
}

// Add what the sample's user registers tell.
static struct pdata_error *add_from_registers(struct stack_builder *builder,
					      const struct attr *attr, unsigned max_depth,
					      enum truncation *truncated)
{
	if (!builder->unwinder) {
		builder->arch = recording_arch(builder->view->machine->recording);
		TRY(unwinder_create(builder->arch, &builder->unwinder));
	}
	struct unwind_request request = {attr, builder->fields, max_depth, locate_for_unwinder,
					 builder};
	if (builder->has_user_frames)
		return attr_saves_link_register(attr, builder->arch)
			       ? add_linked_caller(builder, &request)
			       : NULL;
	return attr->sample_type & SAMPLE_STACK_USER ? add_unwound(builder, &request, truncated)
						     : NULL;
}

static struct pdata_error *add_recorded(struct stack_builder *builder, const struct attr *attr,
					enum cpu_mode mode, enum truncation *truncated)
{
	const struct sample *fields = builder->fields;
	const struct list *chain = &fields->callchain;
	bool has_branches = attr->sample_type & SAMPLE_BRANCH_STACK &&
			    attr->branch_sample_type & BRANCH_CALL_STACK && fields->branches.count;
	size_t end;
	TRY(add_chain(builder, chain, mode, has_branches ? CONTEXT_USER : 0, &end));
	if (end < chain->count && list_u64(chain, end) == CONTEXT_USER)
		return add_branches(builder, &fields->branches);

	size_t counted_from = 0;
	builder->has_deferred_chain = end + 1 < chain->count;
	if (builder->has_deferred_chain) {
		struct list deferred = machine_deferred_chain(builder->view->machine, fields->tid,
							      list_u64(chain, end + 1));
		*truncated = deferred.count ? TRUNCATED_NOT : TRUNCATED_BY_DEFERRAL;
		counted_from = builder->frames.count;
		TRY(add_chain(builder, &deferred, MODE_USER, 0, &end));
	}
	size_t limit = attr->sample_max_stack ?: DEFAULT_MAX_STACK;
	if (builder->frames.count - counted_from == limit)
		*truncated = TRUNCATED_BY_DEPTH;
	return NULL;
}

static struct pdata_error *build(struct stack_builder *builder, struct view *view,
				 const struct attr *attr, unsigned max_depth,
				 struct replayed_sample *sample)
{
	builder->frames.count = 0;
	builder->view = view;
	builder->fields = sample->fields;
	builder->from_kernel = sample->leaf.mode == MODE_KERNEL;
	builder->has_user_frames = builder->in_exec = false;

	TRY(add_recorded(builder, attr, sample->leaf.mode, &sample->truncated));
	if (attr->sample_type & SAMPLE_REGS_USER)
		TRY(add_from_registers(builder, attr, max_depth, &sample->truncated));
	sample->frames = builder->frames.items;
	sample->depth = builder->frames.count;
	return NULL;
}

// Whether the stack is all in a chain that starts at the leaf.
static bool has_plain_chain(const struct attr *attr, const struct replayed_sample *sample)
{
	const struct list *chain = &sample->fields->callchain;
	return !(attr->sample_type & SAMPLE_REGS_USER) &&
	       !(attr->branch_sample_type & BRANCH_CALL_STACK) && chain->count >= FIRST_CALLER &&
	       chain->count <= LONGEST_KNOWN_CHAIN && sample->leaf.ip < CONTEXT_LOWEST &&
	       list_u64(chain, 0) ==
		       (sample->leaf.mode == MODE_USER ? CONTEXT_USER : CONTEXT_KERNEL) &&
	       (sample->leaf.mode == MODE_USER || sample->leaf.mode == MODE_KERNEL) &&
	       list_u64(chain, 1) == sample->leaf.ip;
}

// A collision only costs the time to build the stack.
static size_t slot_of(struct span callers, int32_t pid)
{
	uint64_t hash = (uint32_t)pid;
	for (size_t at = 0; at < callers.size; at += sizeof(hash))
		hash = 9 * hash + load_u64(callers.data + at, ORDER_HOST);
	return hash_u64(hash) % KNOWN_STACKS;
}

static struct pdata_error *remember(struct stack_builder *builder, struct known_stack *known,
				    struct span callers, const struct attr *attr,
				    const struct replayed_sample *sample)
{
	known->lasts.until = known->callers.size = 0;
	buffer_put_span(&known->callers, callers);
	TRY(buffer_check(&known->callers));
	TRY(vector_reserve(&known->frames, sample->depth));
	memcpy(known->frames.items, sample->frames, sample->depth * sizeof(*sample->frames));
	known->frames.count = sample->depth;
	known->id = (known->id ?: (uint64_t)(known - builder->known)) + KNOWN_STACKS;
	known->attr = attr;
	known->pid = builder->view->pid;
	known->mode = sample->leaf.mode;
	known->truncated = sample->truncated;
	known->lasts = builder->view->lasts;
	return NULL;
}

static struct pdata_error *recall_or_build(struct stack_builder *builder, struct view *view,
					   const struct attr *attr, struct replayed_sample *sample)
{
	if (unlikely(!builder->known))
		builder->known = calloc(KNOWN_STACKS, sizeof(*builder->known));
	if (!builder->known)
		return error_no_memory();
	struct span callers = span_slice(sample->fields->callchain.bytes,
					 FIRST_CALLER * sizeof(uint64_t), SIZE_MAX);
	struct known_stack *known = &builder->known[slot_of(callers, view->pid)];
	if (known->pid == view->pid && known->attr == attr && known->mode == sample->leaf.mode &&
	    sample->moment >= known->lasts.from && sample->moment < known->lasts.until &&
	    span_equal(buffer_span(&known->callers), callers)) {
		struct frame *first = known->frames.items;
		first->object = sample->leaf.object;
		first->offset = sample->leaf.offset;
		first->ip = sample->leaf.ip;
		sample->frames = first;
		sample->depth = known->frames.count;
		sample->truncated = known->truncated;
	} else {
		view->has_asked_time = false;
		TRY(build(builder, view, attr, 0, sample));
		if (view->has_asked_time || builder->has_deferred_chain)
			return NULL;
		TRY(remember(builder, known, callers, attr, sample));
	}
	sample->callers_id = known->id;
	return NULL;
}

struct pdata_error *stack_builder_run(struct stack_builder *builder, struct view *view,
				      const struct attr *attr, unsigned max_depth,
				      struct replayed_sample *sample)
{
	TRY(has_plain_chain(attr, sample) ? recall_or_build(builder, view, attr, sample)
					  : build(builder, view, attr, max_depth, sample));
	sample->depth = max_depth ? MIN(sample->depth, max_depth) : sample->depth;
	return NULL;
}
