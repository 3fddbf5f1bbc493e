#include "format/base/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "format/base/macros.h"

struct member {
	void (*work)(void *context, unsigned worker);
	void *context;
	unsigned worker;
	pthread_t thread;
};

unsigned team_size(unsigned wanted)
{
	if (wanted)
		return MIN(wanted, MOST_WORKERS);
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus)
								   : MOST_DEFAULT_WORKERS;
	return MIN(count, MOST_DEFAULT_WORKERS);
}

static void *run_member(void *argument)
{
	const struct member *member = argument;
	member->work(member->context, member->worker);
	return NULL;
}

void team_run(unsigned workers, void (*work)(void *context, unsigned worker), void *context)
{
	struct member members[MOST_WORKERS];
	unsigned started = 1;
	for (; started < MIN(workers, MOST_WORKERS); started++) {
		struct member *member = &members[started];
		*member = (struct member){work, context, started};
		if (pthread_create(&member->thread, NULL, run_member, member))
			break;
	}
	work(context, 0);
	for (unsigned i = 1; i < started; i++)
		pthread_join(members[i].thread, NULL);
}

struct pile {
	team_job_fn *job;
	void *context;
	size_t count;
	atomic_size_t claimed;
};

static void take_jobs(void *context, unsigned worker)
{
	struct pile *pile = context;
	for (size_t index; (index = pile->claimed++) < pile->count;)
		pile->job(pile->context, worker, index);
}

void team_run_jobs(unsigned workers, size_t count, team_job_fn *job, void *context)
{
	team_run(MIN(workers, count), take_jobs, &(struct pile){job, context, count});
}
