#include "tools/live/bpf/images.h"

#include <errno.h>

#include "samples/bpf/image_length.h"
#include "tools/live/bpf/refusal.h"
#include "tools/live/host/files.h"

enum {
	// The pause between reads doubles each time, so the last comes after two seconds.
	FIRST_PAUSE = 125 * 1000,
	READS = 15,
	SMALLEST_PAGE = 4096,
	JUMP_SIZE = 5,
	NO_HALF = -1,
};

struct watched_image {
	uint64_t owner, address, size;
	enum image_kind kind;
	char *name, *target;

	// The version in hand. A dispatcher has one each time it moves to its other half.
	int64_t offset;
	uint64_t from;
	uint64_t switched_to; // Where the last poke sent a dispatcher's callers.
	bool whole;	      // The kernel is known to have finished writing it.
	bool reported;	      // The journal has a section for it, whose code is `known`.
	unsigned reads_left;
	uint64_t due;
	bool has_candidate;
	struct buffer candidate, previous, known;
};

static void watched_image_deinit(struct watched_image *image)
{
	free(image->name);
	free(image->target);
	buffer_deinit(&image->candidate);
	buffer_deinit(&image->previous);
	buffer_deinit(&image->known);
}

void images_deinit(struct images *images)
{
	vector_for_each(image, &images->all)
		watched_image_deinit(image);
	vector_deinit(&images->all);
}

static struct code host_code(uint64_t address, struct span bytes)
{
	return (struct code){host_arch(), ORDER_HOST, .address = address, .bytes = bytes};
}

// An image that ends early in its room may be followed by a page that is not mapped.
static struct pdata_error *read_room(struct kernel_memory *memory, uint64_t address, size_t room,
				     struct buffer *code)
{
	code->size = 0;
	while (code->size < room) {
		uint64_t next = address + code->size;
		size_t size = MIN(room - code->size, SMALLEST_PAGE - next % SMALLEST_PAGE);
		uint8_t *piece = buffer_reserve(code, size);
		if (!piece)
			return error_no_memory();
		struct pdata_error *error = kernel_memory_read(memory, next, piece, size);
		if (error)
			return error->code == ERROR_NOT_FOUND ? error_forgive(error) : error;
		code->size += size;
	}
	return NULL;
}

struct pdata_error *image_read_code(struct kernel_memory *memory, uint64_t address, size_t room,
				    struct buffer *code)
{
	TRY(read_room(memory, address, room, code));
	code->size = image_length(host_code(address, buffer_span(code)));
	return NULL;
}

static struct pdata_error *report(struct images *images, struct watched_image *image,
				  enum code_status status, const char *reason)
{
	struct image_section section = {
		.kind = image->kind,
		.status = status,
		.address = image->address,
		.from = image->from,
		.offset = image->offset,
		.name = span_of_string(image->name),
		.target = span_of_string(image->target),
		.reason = span_of_string(reason),
		.code = status == CODE_PRESENT ? buffer_span(&image->known) : span_of(NULL, 0),
	};
	AUTO(buffer_deinit) struct buffer bytes = {0};
	layout_encode(image_section_layout, NULL, &section, &bytes);
	image->reported = true;
	if (status != CODE_PRESENT)
		image->reads_left = 0;
	if (journal_is_full(images->journal))
		return NULL;
	return journal_add_section(images->journal, image->owner, SECTION_IMAGE, &bytes);
}

static struct pdata_error *end_version(struct images *images, struct watched_image *image)
{
	if (image->offset != NO_HALF && !image->reported)
		TRY(report(images, image, CODE_MISSED, NULL));
	image->offset = NO_HALF;
	image->reads_left = 0;
	image->has_candidate = false;
	return NULL;
}

static struct pdata_error *start_version(struct images *images, struct watched_image *image,
					 uint64_t offset, uint64_t from)
{
	image->offset = offset;
	image->from = from;
	image->reported = false;
	image->reads_left = READS;
	image->due = 0;
	image->previous.size = image->known.size = 0;
	if (!images->memory)
		return report(images, image, CODE_OMITTED, NULL);
	return image->address ? NULL : report(images, image, CODE_WITHHELD, refusal_of_addresses());
}

// The halves of a dispatcher that was there first hold one live body at most, and stale ones.
static struct pdata_error *add_live_half(struct images *images, struct watched_image *image,
					 uint64_t call_site, uint64_t time)
{
	uint8_t jump[JUMP_SIZE];
	AUTO(error_guard)
	struct pdata_error *error =
		kernel_memory_read(images->memory, call_site, jump, sizeof(jump));
	uint64_t target = error ? image->address
				: jump_target(host_code(call_site, span_of(jump, sizeof(jump))));
	if (!range_holds(image->address, image->size, target))
		return NULL;
	return start_version(images, image, target - image->address, time);
}

// Where nothing says which half is live, both are kept.
static struct pdata_error *add_second_half(struct images *images,
					   const struct listed_symbol *symbol, uint64_t owner,
					   uint64_t time)
{
	AUTO(watched_image_deinit)
	struct watched_image half = {owner,
				     symbol->address,
				     symbol->size,
				     IMAGE_DISPATCHER,
				     strdup(symbol->name),
				     .offset = symbol->size / 2,
				     .from = time};
	if (!half.name)
		return error_no_memory();
	TRY(error_forgive(image_read_code(images->memory, half.address + half.offset, half.offset,
					  &half.known)));
	return half.known.size ? report(images, &half, CODE_PRESENT, NULL) : NULL;
}

struct pdata_error *images_add(struct images *images, uint64_t owner,
			       const struct listed_symbol *symbol, uint64_t time, bool whole)
{
	enum image_kind kind;
	if (!image_kind_of(span_of_string(symbol->name), &kind))
		return NULL;
	TRY(vector_append(&images->all,
			  (struct watched_image){owner, symbol->address, symbol->size, kind,
						 .offset = NO_HALF, .whole = whole}));
	struct watched_image *image = vector_last(&images->all);
	bool has_target = kind == IMAGE_TRAMPOLINE && images->memory;
	image->name = strdup(symbol->name);
	image->target = strdup(
		has_target ? attach_target_of_trampoline(images->targets, symbol->name) : "");
	if (!image->name || !image->target)
		return error_no_memory();

	if (kind != IMAGE_DISPATCHER || !images->memory || !symbol->address)
		return start_version(images, image, 0, time);
	if (!whole)
		return NULL; // A poke will say when it has code.
	if (symbol->call_site)
		return add_live_half(images, image, symbol->call_site, time);
	TRY(add_second_half(images, symbol, owner, time));
	return start_version(images, image, 0, time);
}

struct pdata_error *images_remove(struct images *images, uint64_t owner)
{
	vector_for_each(image, &images->all) {
		if (image->owner != owner)
			continue;
		TRY(end_version(images, image));
		watched_image_deinit(image);
		*image = images->all.items[--images->all.count];
		break;
	}
	return NULL;
}

// The kernel points its callers at an image once that is whole. That is also the only sign that it
// has rewritten a dispatcher, each caller of which gets a poke of its own.
struct pdata_error *images_note_poke(struct images *images, const struct text_poke_record *poke,
				     uint64_t time)
{
	uint64_t old_target = jump_target(host_code(poke->addr, poke->old_bytes));
	uint64_t new_target = jump_target(host_code(poke->addr, poke->new_bytes));
	vector_for_each(image, &images->all) {
		if (!image->address)
			continue;
		if (image->kind != IMAGE_DISPATCHER) {
			if (new_target == image->address && !image->whole) {
				image->whole = true;
				image->has_candidate = false;
				image->due = 0;
			}
			continue;
		}
		bool enters = range_holds(image->address, image->size, new_target);
		bool leaves = range_holds(image->address, image->size, old_target);
		bool is_known = image->offset != NO_HALF && image->switched_to == new_target;
		if (is_known || !(enters || leaves))
			continue;
		TRY(end_version(images, image));
		image->whole = true;
		image->switched_to = new_target;
		if (enters)
			TRY(start_version(images, image, new_target - image->address, time));
	}
	return NULL;
}

static struct pdata_error *read_candidate(struct images *images, struct watched_image *image)
{
	uint64_t address = image->address + image->offset;
	size_t room = image->kind == IMAGE_DISPATCHER ? image->size / 2 : image->size;
	// A page of kprobe slots has no single flow of control.
	struct pdata_error *error =
		strstr(image->name, "_page")
			? read_room(images->memory, address, room, &image->candidate)
			: image_read_code(images->memory, address, room, &image->candidate);
	if (!error || error->code == ERROR_NO_MEMORY) {
		image->has_candidate = true;
		return error;
	}
	AUTO(error_guard) struct pdata_error *refusal = error;
	return report(images, image, refusal->errnum == EPERM ? CODE_WITHHELD : CODE_UNREADABLE,
		      refusal->message);
}

struct pdata_error *images_read(struct images *images, bool last, uint64_t *wait)
{
	uint64_t now = host_time(CLOCK_MONOTONIC);
	*wait = UINT64_MAX;
	vector_for_each(image, &images->all) {
		if (!image->reads_left)
			continue;
		if (last && !image->reported) {
			image->whole = true;
			image->reads_left = 1;
		} else if (image->due > now) {
			*wait = MIN(*wait, image->due - now);
			continue;
		}
		image->due = now + ((uint64_t)FIRST_PAUSE << (READS - image->reads_left--));
		*wait = 0;
		TRY(read_candidate(images, image));
	}
	return NULL;
}

// arm64 sends no TEXT_POKE when it patches a dying trampoline to skip its fexit programs. That
// late state must not replace the one that ran.
static bool is_silent_patch(struct span known, struct span read)
{
	size_t changed = 0;
	for (size_t at = 0; known.size == read.size && at + 4 <= known.size; at += 4)
		changed += memcmp(known.data + at, read.data + at, 4) != 0;
	return host_arch() == ARCH_ARM64 && changed == 1;
}

// Until an image is known to be whole, its memory may still hold an earlier one. So two reads
// must agree, and a later one that differs gives a section that replaces the first.
static struct pdata_error *commit(struct images *images, struct watched_image *image)
{
	struct span read = buffer_span(&image->candidate), known = buffer_span(&image->known);
	bool stable =
		read.size && (image->whole || span_equal(read, buffer_span(&image->previous)));
	image->previous.size = 0;
	buffer_put_span(&image->previous, read);
	if (!stable)
		return image->reads_left || image->reported
			       ? NULL
			       : report(images, image, CODE_UNREADABLE, "it never held whole code");

	if (image->whole)
		image->reads_left = 0;
	if (span_equal(read, known) || is_silent_patch(known, read))
		return NULL;
	image->known.size = 0;
	buffer_put_span(&image->known, read);
	TRY(buffer_check(&image->known));
	return report(images, image, CODE_PRESENT, NULL);
}

struct pdata_error *images_commit(struct images *images)
{
	vector_for_each(image, &images->all) {
		if (image->has_candidate)
			TRY(commit(images, image));
		image->has_candidate = false;
	}
	return NULL;
}
