// Who belongs to a target, when the news of threads comes out of order.
#include "tools/live/session/family.h"

#include "tests/unit/test.h"

struct fixture {
	struct recording recording;
	struct family family;
};

static void fixture_deinit(struct fixture *fixture)
{
	recording_deinit(&fixture->recording);
	family_deinit(&fixture->family);
}

static void tell(struct fixture *fixture, uint32_t type, int32_t tid, uint64_t time)
{
	struct recording *recording = &fixture->recording;
	struct attr attr = {.sample_type = SAMPLE_TID | SAMPLE_TIME, .flags = ATTR_SAMPLE_ID_ALL};
	if (!recording->events.count)
		CHECK_OK(recording_add_event(recording, &attr, list_of_words(NULL, 0), NULL));
	struct task_record task = {.pid = tid, .tid = tid, .time = time};
	struct comm_record comm = {.pid = tid, .tid = tid};
	AUTO(buffer_deinit) struct buffer bytes = {0};
	CHECK_OK(record_encode(&bytes, type, type == RECORD_COMM ? MISC_COMM_EXEC : 0,
			       type == RECORD_COMM ? (void *)&comm : &task,
			       recording->events.items[0], &(struct sample_id){.time = time}));
	struct record record = record_at(bytes.data, bytes.order);
	CHECK_OK(family_follow(&fixture->family, recording, &record));
}

TEST(a_command_belongs_from_its_exec)
{
	AUTO(fixture_deinit) struct fixture fixture = {0};
	CHECK_OK(family_add(&fixture.family, 7, 7, true));
	CHECK(!family_has(&fixture.family, 7, 50));
	tell(&fixture, RECORD_COMM, 7, 100);
	tell(&fixture, RECORD_COMM, 7, 200);
	CHECK(!family_has(&fixture.family, 7, 50));
	CHECK(family_has(&fixture.family, 7, 150));
	CHECK(!family_has(&fixture.family, 8, 150));
}

TEST(an_exit_may_be_heard_of_before_its_fork)
{
	AUTO(fixture_deinit) struct fixture fixture = {0};
	tell(&fixture, RECORD_EXIT, 8, 200);
	tell(&fixture, RECORD_FORK, 8, 100);
	CHECK(!family_has(&fixture.family, 8, 50));
	CHECK(family_has(&fixture.family, 8, 150));
	CHECK(!family_has(&fixture.family, 8, 250));
}

TEST(an_id_may_be_used_again)
{
	AUTO(fixture_deinit) struct fixture fixture = {0};
	tell(&fixture, RECORD_FORK, 8, 100);
	tell(&fixture, RECORD_FORK, 8, 300);
	tell(&fixture, RECORD_EXIT, 8, 200);
	CHECK(!family_has(&fixture.family, 8, 250));
	CHECK(family_has(&fixture.family, 8, 350));
}

TEST(a_thread_that_execs_revives_the_id_of_its_process)
{
	AUTO(fixture_deinit) struct fixture fixture = {0};
	CHECK_OK(family_add(&fixture.family, 7, 7, false));
	tell(&fixture, RECORD_EXIT, 7, 100);
	tell(&fixture, RECORD_COMM, 7, 110);
	CHECK(family_has(&fixture.family, 7, 150));
}

TEST(a_closed_family_takes_no_children)
{
	AUTO(fixture_deinit) struct fixture fixture = {.family.is_closed = true};
	tell(&fixture, RECORD_FORK, 8, 100);
	CHECK(!family_has(&fixture.family, 8, 150));
}
