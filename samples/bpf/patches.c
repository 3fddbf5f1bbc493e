#include "samples/bpf/patches.h"

enum {
	LIMIT_PATCH_SITES = 4096, // In one function.
};

void patcher_deinit(struct patcher *patcher)
{
	buffer_deinit(&patcher->code);
	vector_deinit(&patcher->pokes);
}

static int compare_times(const void *left, const void *right)
{
	const struct place *a = &(*(struct poke *const *)left)->place;
	const struct place *b = &(*(struct poke *const *)right)->place;
	return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

static struct pdata_error *gather(struct patcher *patcher, const poke_list *pokes)
{
	size_t next = places_above(pokes, patcher->address - 1);
	for (size_t sites = 0; next < pokes->count && sites < LIMIT_PATCH_SITES; sites++) {
		uint64_t site = pokes->items[next].place.address;
		if (!range_holds(patcher->address, patcher->code.size, site))
			break;
		size_t end = places_up_to(pokes, site, patcher->end - 1);
		for (size_t i = places_up_to(pokes, site, patcher->from); i < end; i++) {
			pokes->items[i].spent = false;
			TRY(vector_append(&patcher->pokes, &pokes->items[i]));
		}
		next = places_above(pokes, site);
	}
	vector_sort(&patcher->pokes, compare_times);
	return NULL;
}

static void overwrite(struct patcher *patcher, const struct poke *poke, struct span bytes)
{
	size_t offset = poke->place.address - patcher->address;
	if (bytes.size)
		memcpy(patcher->code.data + offset, bytes.data,
		       MIN(bytes.size, patcher->code.size - offset));
}

static void set_until(struct patcher *patcher)
{
	bool more = patcher->applied < patcher->pokes.count;
	patcher->until = more ? patcher->pokes.items[patcher->applied]->place.time : patcher->end;
}

struct pdata_error *patcher_init(struct patcher *patcher, const struct life *life,
				 const poke_list *pokes)
{
	*patcher = (struct patcher){
		.address = life->place.address, .from = life->place.time, .end = life->until};
	buffer_put_span(&patcher->code, life_code(life));
	TRY(buffer_check(&patcher->code));
	if (life->placed)
		TRY(gather(patcher, pokes));

	// Nothing says between which pokes the bytes were read. Undoing them all, the last first,
	// gives the first body whenever that was.
	for (size_t i = patcher->pokes.count; i--;)
		overwrite(patcher, patcher->pokes.items[i], patcher->pokes.items[i]->old_bytes);
	set_until(patcher);
	return NULL;
}

bool patcher_next(struct patcher *patcher)
{
	if (patcher->applied == patcher->pokes.count)
		return false;
	patcher->from = patcher->until;
	while (patcher->applied < patcher->pokes.count && patcher->until == patcher->from) {
		const struct poke *poke = patcher->pokes.items[patcher->applied++];
		overwrite(patcher, poke, poke->new_bytes);
		set_until(patcher);
	}
	return true;
}
