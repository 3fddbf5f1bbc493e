#include "samples/memory/variables.h"

#include "format/base/team.h"
#include "samples/memory/data_place.h"

struct searcher {
	struct data_finder finder;
	variable_vector found;
	uint8_t apart[CACHE_LINES];
};

typedef VECTOR(struct searcher) searcher_vector;

static void searchers_deinit(searcher_vector *searchers)
{
	vector_for_each(searcher, searchers) {
		data_finder_deinit(&searcher->finder);
		vector_deinit(&searcher->found);
	}
	vector_deinit(searchers);
}

static struct pdata_error *search_sample(void *context, unsigned worker,
					 const struct replayed_sample *sample, struct buffer *out)
{
	struct searcher *searcher = &((searcher_vector *)context)->items[worker];
	struct data_finder *finder = &searcher->finder;
	if (!sample->fields->addr)
		return NULL;
	size_t known = finder->names.count;
	struct data_place place = data_finder_place(finder, sample);
	const char *name = data_finder_name(finder, &place);
	if (!name || finder->names.count == known)
		return finder->failed ? error_no_memory() : NULL;
	return vector_append(&searcher->found,
			     (struct touched_variable){place.holder, place.address, name});
}

struct pdata_error *variables_find(struct replay *replay, variable_vector *ret)
{
	if (!recording_samples(replay_recording(replay), SAMPLE_ADDR))
		return NULL;
	AUTO(searchers_deinit) searcher_vector searchers = {0};
	TRY(vector_resize(&searchers, replay_workers(replay)));
	vector_for_each(searcher, &searchers)
		data_finder_init(&searcher->finder, replay);
	TRY(replay_run(replay, &(struct visitor){.context = &searchers, .sample = search_sample}));
	vector_for_each(searcher, &searchers)
		vector_for_each(variable, &searcher->found)
			TRY(vector_append(ret, *variable));
	return NULL;
}
