#include "samples/replay/moved_text.h"

#define HUGE_PAGE MIB(2) // The smallest, with pages of 4 KiB.

static bool is_huge_and_anonymous(const struct region *region)
{
	return region->object && (region->start | region->end) % HUGE_PAGE == 0 &&
	       (region->object->identity.kind == OBJECT_JIT ||
		region->object->identity.kind == OBJECT_ANONYMOUS);
}

static bool is_same_code(const struct region *a, const struct region *b)
{
	return a->object == b->object && a->bias == b->bias;
}

static struct region find_now(struct address_space *space, uint64_t address)
{
	return snapshot_find((struct snapshot){space, space->maps.count}, address);
}

static struct region kept_by(const struct region *file, const struct region *anonymous)
{
	bool may_run = anonymous->object->identity.kind == OBJECT_JIT;
	return (struct region){anonymous->start, anonymous->end, file->bias, file->object,
			       may_run ? anonymous->object : NULL};
}

static struct region keep_program(struct address_space *space, struct region anonymous)
{
	struct region first = find_now(space, anonymous.start), last = first;
	if (!first.object || first.object != space->program)
		return anonymous;
	while (last.end < anonymous.end && is_same_code(&first, &last))
		last = find_now(space, last.end);
	return is_same_code(&first, &last) ? kept_by(&first, &anonymous) : anonymous;
}

static struct pdata_error *fill_hole_before(struct address_space *space, const struct region *tail,
					    uint64_t moment)
{
	struct region hole = find_now(space, tail->start - 1);
	if (!is_huge_and_anonymous(&hole) || hole.end != tail->start)
		return NULL;
	struct region head = find_now(space, hole.start - 1);
	return is_same_code(&head, tail) ? address_space_add(space, kept_by(tail, &hole), moment)
					 : NULL;
}

struct pdata_error *moved_text_add_map(struct address_space *space, struct region region,
				       uint64_t moment)
{
	bool is_file = region.object->identity.kind == OBJECT_FILE;
	if (is_file && !space->program)
		space->program = region.object;
	if (is_file && region.start % HUGE_PAGE == 0)
		TRY(fill_hole_before(space, &region, moment));
	if (is_huge_and_anonymous(&region))
		region = keep_program(space, region);
	return address_space_add(space, region, moment);
}

struct region moved_text_settle(struct region region, uint64_t address)
{
	struct stretch around = {address, region.start, region.end - 1};
	if (object_symbol_around(region.rival, &around))
		return (struct region){around.first, around.last + 1, 0, region.rival};
	return (struct region){around.first, around.last + 1, region.bias, region.object};
}
