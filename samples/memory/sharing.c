// The engine counts accesses by place, code, thread, CPU and data source. Few lines are contended,
// so a first pass over its rows finds those, and only their rows are then told apart.
#include "samples/memory/sharing.h"

#include "samples/counters/topology.h"
#include "samples/memory/access.h"
#include "samples/memory/data_place.h"

// In the order of the query's keys that are read from each sample.
enum {
	KEY_OWNER,
	KEY_OFFSET,
	KEY_ADDRESS,
	KEY_VARIABLE,
	KEY_SOURCE,
	KEY_IP,
	KEY_CPU,
};

#define KEYS "data_owner,data_offset,addr,data_symoff,data_src,ip,cpu,tid"

struct finder {
	struct sharing *sharing;
	const struct sharing_options *options;
	struct topology topology;
	struct interner lines, users; // A line's id is its index.
	index_vector user_indexes;    // By a user's id: its index in its line.
};

static void finder_deinit(struct finder *finder)
{
	topology_deinit(&finder->topology);
	interner_deinit(&finder->lines);
	interner_deinit(&finder->users);
	vector_deinit(&finder->user_indexes);
}

void sharing_deinit(struct sharing *sharing)
{
	vector_for_each(line, &sharing->lines) {
		vector_for_each(user, &line->users) {
			vector_deinit(&user->threads);
			vector_deinit(&user->cpus);
			vector_deinit(&user->nodes);
		}
		vector_deinit(&line->users);
	}
	vector_deinit(&sharing->lines);
	result_deinit(&sharing->result);
}

struct access {
	const struct named_row *row;
	const struct cell *keys;
	struct access_counts counts; // Of one of the row's samples.
	uint64_t line_key[2];
};

static struct access read_row(const struct sharing *sharing, const struct named_row *row)
{
	const struct cell *keys = result_values(&sharing->result, row);
	struct data_source source = data_source_decode(keys[KEY_SOURCE].number);
	return (struct access){
		row,
		keys,
		access_classify(&source, keys[KEY_ADDRESS].number),
		{(uintptr_t)keys[KEY_OWNER].text, keys[KEY_OFFSET].number & -sharing->line_size},
	};
}

static struct pdata_error *note_line(struct finder *finder, const struct access *access)
{
	struct sharing *sharing = finder->sharing;
	access_counts_add(&sharing->all, &access->counts, access->row->samples);
	if (!access_counts_sum(&access->counts, ACCESS_HITM | ACCESS_PEER))
		return NULL;
	uint32_t id;
	TRY(interner_add(&finder->lines, span_of(access->line_key, sizeof(access->line_key)), &id));
	struct shared_line line = {access->keys[KEY_OWNER].text,
				   access->keys[KEY_ADDRESS].number & -sharing->line_size};
	return id < sharing->lines.count ? NULL : vector_append(&sharing->lines, line);
}

static struct pdata_error *find_user(struct finder *finder, uint32_t line_id,
				     const struct access *access, struct line_user **ret)
{
	const struct sharing_options *options = finder->options;
	const struct result *result = &finder->sharing->result;
	const struct named_row *row = access->row;
	const struct thread *thread = &result->threads.items[row->thread];
	uint32_t offset = access->keys[KEY_OFFSET].number & (finder->sharing->line_size - 1), id;
	uint32_t key[] = {
		line_id,
		offset,
		options->by_code ? row->leaf : 0,
		options->by_dso ? result->frames.items[row->leaf].mapping : 0,
		options->by_pid ? thread->pid : 0,
		options->by_tid ? thread->tid : 0,
	};
	TRY(interner_add(&finder->users, span_of(key, sizeof(key)), &id));
	struct shared_line *line = &finder->sharing->lines.items[line_id];
	if (id == finder->user_indexes.count) {
		const struct cell *variable = &access->keys[KEY_VARIABLE];
		TRY(vector_append(&finder->user_indexes, line->users.count));
		TRY(vector_append(
			&line->users,
			(struct line_user){offset, row, access->keys[KEY_IP].number,
					   variable->type == CELL_TEXT ? variable->text : NULL}));
	}
	*ret = &line->users.items[finder->user_indexes.items[id]];
	return NULL;
}

static struct statistic *latencies_of(struct line_user *user, const struct access_counts *counts)
{
	if (counts->of[ACCESS_REMOTE_HITM] || counts->of[ACCESS_REMOTE_PEER])
		return &user->remote;
	if (counts->of[ACCESS_LOCAL_HITM] || counts->of[ACCESS_LOCAL_PEER])
		return &user->local;
	return &user->other;
}

static struct pdata_error *count_access(struct finder *finder, const struct access *access)
{
	struct sharing *sharing = finder->sharing;
	const struct named_row *row = access->row;
	uint32_t id;
	if (!interner_find(&finder->lines, span_of(access->line_key, sizeof(access->line_key)),
			   &id))
		return NULL;
	struct line_user *user;
	TRY(find_user(finder, id, access, &user));
	access_counts_add(&sharing->on_lines, &access->counts, row->samples);
	access_counts_add(&sharing->lines.items[id].counts, &access->counts, row->samples);
	access_counts_add(&user->counts, &access->counts, row->samples);
	if (access->counts.of[ACCESS_LOADS] && sharing->result.measured.count)
		statistic_add(latencies_of(user, &access->counts),
			      &sharing->result.statistics.items[row - sharing->result.rows.items]);
	struct cell cpu = access->keys[KEY_CPU];
	int32_t node = topology_find(&finder->topology, cpu.number).node;
	if (cpu.type != CELL_ABSENT)
		TRY(vector_append(&user->cpus, cpu.number));
	if (cpu.type != CELL_ABSENT && node >= 0)
		TRY(vector_append(&user->nodes, node));
	return vector_append(&user->threads, row->thread);
}

static int compare_indexes(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void make_set(index_vector *indexes)
{
	vector_sort(indexes, compare_indexes);
	size_t kept = 0;
	vector_for_each(index, indexes)
		if (!kept || indexes->items[kept - 1] != *index)
			indexes->items[kept++] = *index;
	indexes->count = kept;
}

static int compare_users(const void *left, const void *right)
{
	const struct line_user *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(b->rank, a->rank) ?: COMPARE(a->first, b->first);
}

static int compare_lines(const void *left, const void *right)
{
	const struct shared_line *a = left, *b = right;
	return COMPARE(b->rank, a->rank) ?: COMPARE(a->address, b->address) ?: strcmp(a->owner, b->owner);
}

static void rank_lines(struct sharing *sharing, uint64_t classes)
{
	vector_for_each(line, &sharing->lines) {
		line->rank = access_counts_sum(&line->counts, classes);
		vector_for_each(user, &line->users) {
			user->rank = access_counts_sum(&user->counts, classes);
			make_set(&user->threads);
			make_set(&user->cpus);
			make_set(&user->nodes);
		}
		vector_sort(&line->users, compare_users);
	}
	vector_sort(&sharing->lines, compare_lines);
}

struct pdata_error *sharing_find(struct sharing *sharing, struct replay *replay,
				 const struct sharing_options *options, struct caveats *caveats)
{
	const struct recording *recording = replay_recording(replay);
	TRY(recording_check_accesses(recording));
	sharing->line_size = recording_line_size(recording) << options->double_lines;
	bool has_weights = recording_samples(recording, SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT);
	sharing->result.query =
		(struct query){KEYS, has_weights ? "sum(weight)" : NULL, .addresses = true};
	TRY(result_add(&sharing->result, replay, caveats));

	AUTO(finder_deinit) struct finder finder = {sharing, options};
	TRY(topology_load(&finder.topology, recording));
	for (int pass = 0; pass < 2; pass++) {
		vector_for_each(row, &sharing->result.rows) {
			struct access access = read_row(sharing, row);
			if (access.keys[KEY_SOURCE].type != CELL_ABSENT &&
			    access.keys[KEY_OWNER].type != CELL_ABSENT)
				TRY(pass ? count_access(&finder, &access)
					 : note_line(&finder, &access));
		}
	}
	rank_lines(sharing, options->classes);
	return NULL;
}
