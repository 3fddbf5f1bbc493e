#include "samples/replay/state.h"
#include "tests/unit/test.h"

struct session {
	struct recording recording;
	struct replay *replay;
	struct buffer seen; // "COMM:PATH " for each sample.
};

static void session_deinit(struct session *session)
{
	replay_guard(&session->replay);
	recording_deinit(&session->recording);
	buffer_deinit(&session->seen);
}

static void session_start(struct session *session)
{
	struct attr attr = {.sample_type = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME,
			    .flags = ATTR_SAMPLE_ID_ALL};
	session->recording.name = "live";
	CHECK_OK(recording_add_event(&session->recording, &attr, (struct list){0}, "event"));
	CHECK_OK(replay_open_live(&session->recording,
				  &(struct replay_options){.objects.file_only = true},
				  &session->replay));
}

static void push(struct session *session, uint32_t type, const void *value, uint64_t time)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	CHECK_OK(record_encode(&bytes, type, MODE_USER, value, session->recording.events.items[0],
			       &(struct sample_id){.time = time}));
	struct record record = record_at(bytes.data, ORDER_LITTLE);
	CHECK_OK(replay_push(session->replay, &record));
}

static void push_sample(struct session *session, int32_t pid, uint64_t time)
{
	push(session, RECORD_SAMPLE,
	     &(struct sample){.ip = 0x1000, .pid = pid, .tid = pid, .time = time}, time);
}

static void push_map(struct session *session, int32_t pid, const char *path, uint64_t time)
{
	push(session, RECORD_MMAP,
	     &(struct mmap_record){0, pid, pid, 0x1000, 0x1000, 0, span_of_string(path)}, time);
}

static struct pdata_error *note(void *context, unsigned worker,
				const struct replayed_sample *sample, struct buffer *out)
{
	buffer_printf(context, "%s:%s ", sample->thread->comm,
		      sample->leaf.object ? sample->leaf.object->path : "");
	return NULL;
}

static const char *advance(struct session *session)
{
	session->seen.size = 0;
	CHECK_OK(replay_advance(session->replay,
				&(struct visitor){.context = &session->seen, .sample = note}));
	return buffer_string(&session->seen);
}

TEST(a_record_may_come_a_round_after_the_sample_that_needs_it)
{
	AUTO(session_deinit) struct session session = {0};
	session_start(&session);
	push_sample(&session, 1, 30);
	push_sample(&session, 1, 10);
	CHECK_STRING(advance(&session), "");
	push_map(&session, 1, "/tool", 20);
	push(&session, RECORD_COMM, &(struct comm_record){0, 1, 1, span_of_string("tool")}, 20);
	CHECK_STRING(advance(&session), ":1: tool:/tool ");
	CHECK_STRING(advance(&session), "");
}

TEST(dead_processes_and_hidden_maps_are_forgotten)
{
	AUTO(session_deinit) struct session session = {0};
	session_start(&session);
	push(&session, RECORD_COMM, &(struct comm_record){0, 1, 1, span_of_string("shell")}, 0);
	for (int32_t pid = 2; pid < 5000; pid++) {
		uint64_t time = pid * NSEC_PER_SEC;
		struct task_record task = {0, pid, 1, pid, 1};
		push_map(&session, 1, pid % 2 ? "/odd" : "/even", time);
		push(&session, RECORD_FORK, &task, time + 1);
		push(&session, RECORD_EXIT, &task, time + 2);
		push_sample(&session, pid, time + 3);
		advance(&session);
		CHECK_STRING(advance(&session), pid % 2 ? "shell:/odd " : "shell:/even ");
	}
	const struct tasks *tasks = &session.replay->shared.machine.tasks;
	CHECK(tasks->threads.count < 10 && tasks->processes.count < 10);
	CHECK(tasks_maps(tasks, 1, UINT64_MAX, &(struct interval){0}).current.count < 2000);
}
