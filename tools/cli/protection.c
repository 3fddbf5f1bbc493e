#include "tools/cli/protection.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table inputs; // By identity_of().
static bool lost_track, will_replace;

static uint64_t identity_of(const struct stat *status)
{
	return hash_u64(hash_u64(status->st_dev)) ^ status->st_ino;
}

void file_note_input(const struct stat *status)
{
	pthread_mutex_lock(&lock);
	lost_track |= !table_insert(&inputs, identity_of(status));
	pthread_mutex_unlock(&lock);
}

struct pdata_error *output_file_may_replace(const char *name, const struct stat *status)
{
	pthread_mutex_lock(&lock);
	bool is_input = table_find(&inputs, identity_of(status)), is_unsure = lost_track;
	pthread_mutex_unlock(&lock);
	if (!is_input)
		return is_unsure ? error_no_memory() : NULL;
	return error_remedy(error_new(ERROR_USAGE, "%s is an input, which is never changed", name),
			    "Give the output another name with -o.");
}

void protect_path(const char *path)
{
	struct stat status;
	if (path && stat(path, &status) == 0)
		file_note_input(&status);
}

void protection_expect_replacement(void)
{
	will_replace = true;
}

void protect_mapped_files(const struct replay *replay)
{
	struct objects *objects = replay_objects(replay);
	for (size_t i = 0; will_replace && i < objects_count(objects); i++)
		if (objects_get(objects, i)->identity.kind == OBJECT_FILE)
			protect_path(objects_get(objects, i)->path);
}
