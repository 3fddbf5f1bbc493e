#include "tools/live/session/family.h"

#define NOT_YET UINT64_MAX

void family_deinit(struct family *family)
{
	vector_deinit(&family->members);
	table_deinit(&family->numbers);
}

static struct family_member *find(const struct family *family, int32_t tid)
{
	const struct table_slot *number = table_find(&family->numbers, (uint32_t)tid);
	return number && family->members.items ? &family->members.items[number->value - 1] : NULL;
}

static struct pdata_error *find_or_add(struct family *family, int32_t pid, int32_t tid,
				       struct family_member **ret)
{
	*ret = find(family, tid);
	if (!*ret) {
		TRY(vector_append(&family->members, (struct family_member){.tid = tid}));
		TRY(table_set(&family->numbers, (uint32_t)tid, family->members.count));
		*ret = vector_last(&family->members);
	}
	(*ret)->pid = pid;
	return NULL;
}

struct pdata_error *family_add(struct family *family, int32_t pid, int32_t tid, bool waits_for_exec)
{
	struct family_member *member;
	TRY(find_or_add(family, pid, tid, &member));
	member->start = waits_for_exec ? NOT_YET : 0;
	return NULL;
}

static struct pdata_error *follow_task(struct family *family, const struct recording *recording,
				       const struct record *record)
{
	struct task_record task;
	struct family_member *member;
	TRY(record_decode(recording, record, &task, NULL));
	if (family->is_closed && (record->type == RECORD_FORK || !find(family, task.tid)))
		return NULL;
	TRY(find_or_add(family, task.pid, task.tid, &member));
	uint64_t *time = record->type == RECORD_FORK ? &member->start : &member->exit;
	*time = MAX(*time, task.time);
	return NULL;
}

// A thread that execs takes over the id of its process's first thread, which has exited by then.
static struct pdata_error *follow_exec(struct family *family, const struct recording *recording,
				       const struct record *record)
{
	struct comm_record comm;
	struct sample_id id;
	TRY(record_decode(recording, record, &comm, &id));
	struct family_member *member = find(family, comm.tid);
	if (member && member->start == NOT_YET)
		member->start = id.time;
	else if (member && member->exit < id.time)
		member->exit = 0;
	return NULL;
}

struct pdata_error *family_follow(struct family *family, const struct recording *recording,
				  const struct record *record)
{
	if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
		return follow_task(family, recording, record);
	if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC)
		return follow_exec(family, recording, record);
	return NULL;
}

bool family_has(const struct family *family, int32_t tid, uint64_t time)
{
	const struct family_member *member = find(family, tid);
	return member && time >= member->start &&
	       (family_member_lives(member) || time <= member->exit);
}
