#include "tools/live/session/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "readers/file.h"
#include "tools/live/events/trial.h"
#include "tools/live/host/cgroups.h"
#include "tools/live/host/processes.h"
#include "tools/output/console.h"

static struct pdata_error *choose_cpus(struct target *target, const char *list)
{
	struct cpus online = cpus_online();
	memset(&target->cpus, 0xff, sizeof(target->cpus));
	if (!list)
		return NULL;
	if (!cpus_parse(list, &target->cpus))
		return error_new(ERROR_USAGE, "expected CPUs such as 0-3,8, not '%s'", list);
	cpus_for_each(cpu, &target->cpus)
		if (!cpus_has(&online, cpu))
			return error_remedy(error_new(ERROR_NOT_FOUND, "CPU %d is not online", cpu),
					    "/sys/devices/system/cpu/online lists those that are.");
	return NULL;
}

static struct pdata_error *open_cgroup(struct target *target, const char *name)
{
	struct host_text mount;
	TRY(cgroups_find(&mount));
	bool is_whole = span_starts_with(span_of_string(name), span_of_string(mount.text));
	char path[2 * PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", is_whole ? "" : mount.text, name + (*name == '/'));
	target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return target->cgroup_fd < 0 ? error_system(errno, "cannot open the cgroup %s", path)
				     : NULL;
}

static struct pdata_error *add_thread(struct target *target, int32_t pid, int32_t tid)
{
	return vector_append(&target->threads, (struct target_thread){pid, tid});
}

static struct pdata_error *add_process(struct target *target, int32_t pid)
{
	AUTO(host_names_deinit) struct host_names tasks = {0};
	TRY(host_list(&tasks, "/proc/%d/task", pid));
	vector_for_each(task, &tasks.all)
		TRY(add_thread(target, pid, task_id_of_name(*task)));
	return NULL;
}

static struct pdata_error *add_listed(struct target *target, const char *list, bool whole_processes)
{
	const char *kind = whole_processes ? "process" : "thread";
	do {
		struct span word = span_of(list, strcspn(list, ","));
		uint64_t id;
		struct task_status status;
		if (!number_from_text(word, &id) || !id || id > INT32_MAX)
			return error_new(ERROR_USAGE, "expected the id of a %s, not '%.*s'", kind,
					 SPAN_ARGS(word));
		if (!task_read_status((int32_t)id, &status))
			return error_new(ERROR_NOT_FOUND, "there is no %s %d", kind, (int)id);
		TRY(whole_processes ? add_process(target, status.pid)
				    : add_thread(target, status.pid, (int32_t)id));
		list += word.size;
	} while (*list++);
	return NULL;
}

static struct pdata_error *find_user(const char *name, uid_t *ret)
{
	uint64_t number;
	if (!number_from_text(span_of_string(name), &number) || number >= UINT32_MAX) {
		const struct passwd *entry = getpwnam(name);
		if (!entry)
			return error_new(ERROR_USAGE, "there is no user '%s'", name);
		number = entry->pw_uid;
	}
	*ret = (uid_t)number;
	return NULL;
}

static struct pdata_error *add_processes_of(struct target *target, const char *user,
					    int32_t command)
{
	uid_t uid = 0;
	TRY(find_user(user, &uid));
	AUTO(host_names_deinit) struct host_names entries = {0};
	TRY(host_list(&entries, "/proc"));
	// A process may forbid even its own user to look into it, as ssh-agent does.
	AUTO(vector_deinit) pid_vector forbidden = {0};
	vector_for_each(entry, &entries.all) {
		int32_t pid = task_id_of_name(*entry);
		char path[32];
		snprintf(path, sizeof(path), "/proc/%d", pid);
		struct stat status;
		if (pid != getpid() && pid != command && !stat(path, &status) &&
		    status.st_uid == uid)
			TRY(trial_of_place(pid, -1) == EACCES ? vector_append(&forbidden, pid)
							      : add_process(target, pid));
	}
	if (!forbidden.count)
		return target->threads.count
			       ? NULL
			       : error_new(ERROR_NOT_FOUND, "user %s has no processes", user);
	// Opening the events will then fail, and say why.
	if (!target->threads.count)
		return add_process(target, forbidden.items[0]);
	console_warn("only root may sample %zu of the processes of user %s, such as %d",
		     forbidden.count, user, forbidden.items[0]);
	return NULL;
}

static int compare_threads(const void *a, const void *b)
{
	const struct target_thread *first = a, *second = b;
	return COMPARE(first->tid, second->tid);
}

// A thread that was named twice would be sampled twice.
static void drop_repeats(struct target *target)
{
	vector_sort(&target->threads, compare_threads);
	size_t kept = 0;
	vector_for_each(thread, &target->threads)
		if (!kept || thread->tid != target->threads.items[kept - 1].tid)
			target->threads.items[kept++] = *thread;
	target->threads.count = kept;
}

struct pdata_error *target_init(struct target *target, const struct capture_settings *settings,
				int32_t command)
{
	*target = (struct target){.per_thread = settings->per_thread, .cgroup_fd = -1};
	bool names_tasks = settings->pids || settings->tids || settings->user;
	bool names_cpus = settings->all_cpus || settings->cpus || settings->cgroup;
	if (names_tasks && (settings->all_cpus || settings->cgroup))
		return error_new(ERROR_USAGE, "-p, -t and -u cannot be combined with -a or -G");
	if (settings->per_thread && (names_cpus || !(names_tasks || command)))
		return error_new(
			ERROR_USAGE,
			"--per-thread needs a command, -p, -t or -u, and none of -a, -C and -G");
	TRY(choose_cpus(target, settings->cpus));
	if (settings->cgroup)
		TRY(open_cgroup(target, settings->cgroup));
	if (settings->pids)
		TRY(add_listed(target, settings->pids, true));
	if (settings->tids)
		TRY(add_listed(target, settings->tids, false));
	if (settings->user)
		TRY(add_processes_of(target, settings->user, command));
	drop_repeats(target);
	if (names_tasks)
		return NULL;

	target->cpu_wide = names_cpus || !command;
	target->starts_at_exec = !target->cpu_wide;
	return target->cpu_wide ? NULL : add_thread(target, command, command);
}

void target_deinit(struct target *target)
{
	fd_guard(&target->cgroup_fd);
	vector_deinit(&target->threads);
}
