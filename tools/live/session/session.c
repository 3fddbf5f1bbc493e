#include "tools/live/session/session.h"

#include <signal.h>
#include <sys/prctl.h>

#include "tools/live/bpf/watcher.h"
#include "tools/live/events/configure.h"
#include "tools/live/events/probe_definitions.h"
#include "tools/live/host/cgroups.h"
#include "tools/live/host/features.h"
#include "tools/live/host/kernel_maps.h"
#include "tools/live/host/processes.h"
#include "tools/live/session/description.h"
#include "tools/live/session/drain.h"
#include "tools/live/session/hotplug.h"
#include "tools/live/session/workload.h"
#include "tools/output/console.h"

// A reader takes no record to be older than the round before last. The kernel stamps a record
// before it publishes it, so rounds must be longer than any pause between the two.
#define SHORTEST_ROUND_NS (NSEC_PER_SEC / 50)

enum {
	COMM_LENGTH = 15,
};

struct session {
	const struct capture_settings *settings;
	struct workload workload;
	struct target target;
	struct event_list list;
	struct probe_definitions probes;
	struct channels channels;
	struct counters counters;
	struct buffers buffers;
	struct family family;
	struct recording recording;
	struct kernel_maps kernel_maps;
	struct bpf_watcher *watcher; // NULL unless the kernel is sampled.
	struct drain drain;
	struct hotplug hotplug;
	uint64_t round_start;
	uint64_t modules_time; // Of the newest record when the modules were last looked at.
	uint64_t lost_before;  // In earlier recordings of the session.
};

static const struct event *first_event(const struct session *session)
{
	return session->recording.events.items[0];
}

static struct pdata_error *open_events(struct session *session)
{
	struct event_list *list = &session->list;
	TRY(events_configure(list, session->settings, &session->target));
	TRY(probes_define(&session->probes, list));
	hotplug_init(&session->hotplug);
	TRY(counters_open(&session->counters, list, &session->target));
	TRY(buffers_map(&session->buffers, &session->counters,
			buffer_sizes_choose(session->settings, list, &session->target)));
	return channels_load(&session->channels, list);
}

static struct pdata_error *make_recording(struct session *session)
{
	struct recording *recording = &session->recording;
	recording->name = "the capture";
	recording->order = ORDER_HOST;
	TRY(host_describe(recording, &session->list.pmus));
	TRY(host_describe_topology(recording));
	if (session->settings->has_clock)
		TRY(host_describe_clock(recording, session->settings->clock));
	return describe_events(recording, &session->list, &session->counters, &session->channels);
}

static struct pdata_error *watch_kernel(struct session *session)
{
	kernel_maps_init(&session->kernel_maps, first_event(session));
	if (session->settings->no_bpf)
		return NULL;
	struct bpf_watcher_options options = {
		.code = !session->settings->no_kernel_code,
		.attr = &first_event(session)->attr,
	};
	return bpf_watcher_start(&options, &session->watcher);
}

static struct pdata_error *prepare_drain(struct session *session)
{
	const struct target *target = &session->target;
	session->family.is_closed = session->settings->no_inherit || target->per_thread;
	vector_for_each(thread, &target->threads)
		TRY(family_add(&session->family, thread->pid, thread->tid, target->starts_at_exec));
	struct drain *drain = &session->drain;
	drain->recording = &session->recording;
	drain->list = &session->list;
	drain->drops_bpf_records = session->watcher && bpf_watcher_follows(session->watcher);
	drain->family = target->cpu_wide ? NULL : &session->family;
	return NULL;
}

struct pdata_error *session_open(const struct capture_settings *settings, char **command,
				 struct session **ret)
{
	AUTO(session_guard) struct session *session = calloc(1, sizeof(*session));
	if (!session)
		return error_no_memory();
	session->settings = settings;
	session->target.cgroup_fd = -1;
	// If this is ignored, the kernel throws away the status of the command and of clang.
	signal(SIGCHLD, SIG_DFL);
	// First, so that the command inherits none of what follows.
	if (command && command[0])
		TRY(workload_fork(&session->workload, command, settings->keeps_stdout));
	TRY(target_init(&session->target, settings, session->workload.pid));
	TRY(open_events(session));
	TRY(make_recording(session));
	if (events_sample_kernel(&session->list))
		TRY(watch_kernel(session));
	TRY(prepare_drain(session));
	*ret = HAND_OVER(session);
	return NULL;
}

void session_close(struct session *session)
{
	workload_deinit(&session->workload);
	bpf_watcher_guard(&session->watcher);
	drain_deinit(&session->drain);
	kernel_maps_deinit(&session->kernel_maps);
	recording_deinit(&session->recording);
	family_deinit(&session->family);
	channels_deinit(&session->channels);
	buffers_deinit(&session->buffers);
	counters_deinit(&session->counters);
	probe_definitions_deinit(&session->probes);
	event_list_deinit(&session->list);
	target_deinit(&session->target);
	free(session);
}

const struct recording *session_recording(const struct session *session)
{
	return &session->recording;
}

// The kernel samples a little of an exec before it reports the new name.
static struct pdata_error *describe_command(const struct session *session,
					    const struct capture_sink *sink)
{
	const struct workload *workload = &session->workload;
	struct comm_record comm = {
		.pid = workload->pid,
		.tid = workload->pid,
		.comm = span_slice(span_of_string(basename(workload->name)), 0, COMM_LENGTH),
	};
	AUTO(buffer_deinit) struct buffer record = {.order = ORDER_HOST};
	TRY(record_encode(&record, RECORD_COMM, 0, &comm, first_event(session), NULL));
	return sink->put(sink->context, buffer_span(&record));
}

static struct pdata_error *list_processes(const struct session *session, pid_vector *ret)
{
	AUTO(host_names_deinit) struct host_names entries = {0};
	if (session->target.cpu_wide)
		TRY(host_list(&entries, "/proc"));
	vector_for_each(entry, &entries.all)
		if (task_id_of_name(*entry))
			TRY(vector_append(ret, task_id_of_name(*entry)));

	AUTO(table_deinit) struct table seen = {0};
	vector_for_each(member, &session->family.members) {
		if (family_member_lives(member) && !table_find(&seen, member->pid)) {
			TRY(table_set(&seen, member->pid, true));
			TRY(vector_append(ret, member->pid));
		}
	}
	return NULL;
}

static struct pdata_error *describe_processes(struct session *session, uint64_t time,
					      const struct capture_sink *sink)
{
	AUTO(vector_deinit) pid_vector pids = {0};
	TRY(list_processes(session, &pids));
	AUTO(buffer_deinit) struct buffer records = {.order = ORDER_HOST};
	AUTO(process_describer_deinit)
	struct process_describer describer = {first_event(session), &records, time};
	vector_for_each(pid, &pids) {
		records.size = 0;
		TRY(process_describe(&describer, *pid));
		if (records.size)
			TRY(sink->put(sink->context, buffer_span(&records)));
	}
	return NULL;
}

static struct pdata_error *describe_cgroups(struct session *session,
					    const struct capture_sink *sink)
{
	AUTO(buffer_deinit) struct buffer records = {.order = ORDER_HOST};
	TRY(cgroups_describe(first_event(session), &records));
	return sink->put(sink->context, buffer_span(&records));
}

static struct pdata_error *drain_watcher(struct session *session, const struct capture_sink *sink)
{
	return session->watcher ? bpf_watcher_drain(session->watcher, sink, first_event(session))
				: NULL;
}

struct pdata_error *session_describe(struct session *session, const struct capture_sink *sink)
{
	session->lost_before += session->drain.totals.lost;
	session->drain.totals = (struct capture_totals){0};
	TRY(describe_buffers(sink, &session->counters, &session->buffers, &session->target));
	TRY(kernel_maps_describe(&session->kernel_maps, sink));
	if (session->watcher)
		bpf_watcher_rewind(session->watcher);
	TRY(drain_watcher(session, sink));

	// Tracking starts first, so that nothing falls between what /proc shows and what it
	// reports.
	TRY(counters_enable(&session->counters, true));
	if (session->settings->all_cgroups)
		TRY(describe_cgroups(session, sink));
	if (session->target.starts_at_exec && !session->workload.started)
		TRY(describe_command(session, sink));
	else
		TRY(describe_processes(session, 0, sink));
	return sink_encode(sink, RECORD_FINISHED_INIT, &(struct nothing){0}, span_of(NULL, 0));
}

// A leader's pause is its whole group's.
struct pdata_error *session_set_sampling(struct session *session, const char *name, bool on)
{
	bool found = false;
	vector_for_each(event, &session->list.events) {
		bool is_leader = event == &session->list.events.items[event->leader];
		if (event_is_dummy(event) ||
		    (name ? strcmp(event->name, name) != 0 : !on && !is_leader))
			continue;
		found = true;
		TRY(counters_set_sampling(&session->counters, event, on));
	}
	return found ? NULL : error_new(ERROR_NOT_FOUND, "no event is called '%s'", name);
}

struct pdata_error *session_start(struct session *session)
{
	if (!session->settings->starts_late)
		TRY(counters_enable(&session->counters, false));
	TRY(channels_start(&session->channels, &session->counters));
	return workload_start(&session->workload);
}

struct pdata_error *session_wait(struct session *session, int fd, int milliseconds)
{
	const struct workload *workload = &session->workload;
	const int others[] = {fd, workload->pid ? workload->exit_fd : -1};
	return buffers_wait(&session->buffers, others, milliseconds);
}

// No record tells when a module was loaded, only that it was since the last look.
static struct pdata_error *follow_modules(struct session *session, const struct capture_sink *sink)
{
	TRY(kernel_maps_follow(&session->kernel_maps, session->modules_time, sink));
	session->modules_time = session->drain.latest_time;
	return NULL;
}

static struct pdata_error *end_round(struct session *session, const struct capture_sink *sink)
{
	uint64_t now = host_time(CLOCK_MONOTONIC);
	bool is_due = now - session->round_start >= SHORTEST_ROUND_NS || session->drain.is_over;
	if (!session->drain.has_news || !is_due)
		return NULL;
	session->drain.has_news = false;
	session->round_start = now;
	TRY(follow_modules(session, sink));
	return sink_encode(sink, RECORD_FINISHED_ROUND, &(struct nothing){0}, span_of(NULL, 0));
}

// The capture goes on without a CPU that it cannot have.
static struct pdata_error *add_cpu(struct session *session, int cpu)
{
	struct counters *counters = &session->counters;
	size_t first = counters->all.count;
	AUTO(error_guard)
	struct pdata_error *error = counters_add_cpu(counters, &session->list, &session->target, cpu) ?: buffers_update(&session->buffers, counters, first) ?: channels_connect(&session->channels, counters, first);
	if (error && error->code == ERROR_NO_MEMORY)
		return HAND_OVER(error);
	if (error) {
		console_warn("CPU %d has come online, but is not sampled: %s", cpu, error->message);
		counters_close_from(counters, first);
		return buffers_update(&session->buffers, counters, first);
	}
	for (size_t i = first; i < counters->all.count; i++) {
		const struct counter *added = &counters->all.items[i];
		if (added->event->attr.sample_type & SAMPLE_IDENTIFIER)
			TRY(table_set(&session->drain.recorded_ids, added->id, added->recorded_id));
	}
	if (session->watcher)
		TRY(bpf_watcher_add_cpu(session->watcher, cpu));
	return counters_enable_from(counters, first);
}

// Programs may have started on a CPU before it had its events. Only a record can tell the time on
// the kernel's clock, so this thread causes one, by taking the name that it has.
static struct pdata_error *describe_what_was_missed(struct session *session,
						    const struct capture_sink *sink)
{
	char name[COMM_LENGTH + 1] = "";
	if (prctl(PR_GET_NAME, name) == 0)
		prctl(PR_SET_NAME, name);
	TRY(drain_buffers(&session->drain, &session->buffers, sink));
	return describe_processes(session, session->drain.latest_time, sink);
}

static struct pdata_error *follow_cpus(struct session *session, const struct capture_sink *sink)
{
	struct cpus arrivals = hotplug_look(&session->hotplug, &session->counters);
	if (!cpus_count(&arrivals))
		return NULL;
	cpus_for_each(cpu, &arrivals)
		TRY(add_cpu(session, cpu));
	return session->target.cpu_wide ? describe_what_was_missed(session, sink) : NULL;
}

struct pdata_error *session_drain(struct session *session, const struct capture_sink *sink)
{
	if (!session->drain.is_over)
		TRY(follow_cpus(session, sink));
	TRY(drain_buffers(&session->drain, &session->buffers, sink));
	TRY(drain_watcher(session, sink));
	// Samples that wait for a snapshot are older than all of this, so no round can end.
	return session->settings->overwrite ? follow_modules(session, sink)
					    : end_round(session, sink);
}

struct pdata_error *session_snapshot(struct session *session, const struct capture_sink *sink)
{
	TRY(drain_snapshot(&session->drain, &session->buffers, sink));
	TRY(drain_watcher(session, sink));
	return end_round(session, sink);
}

struct pdata_error *session_snapshot_traces(struct session *session,
					    const struct capture_sink *sink)
{
	if (!session->settings->snapshots.enabled)
		return NULL;
	return drain_trace_snapshots(&session->drain, &session->buffers,
				     session->settings->snapshots.size ?: SIZE_MAX, sink);
}

bool session_ended(struct session *session)
{
	if (workload_ended(&session->workload))
		return true;
	// A command's events hang up a moment before its status is there to be had.
	return !session->target.starts_at_exec && buffers_hung_up(&session->buffers);
}

void session_stop(struct session *session)
{
	counters_disable(&session->counters);
	session->drain.is_over = true;
	workload_stop(&session->workload);
	if (session->watcher)
		bpf_watcher_stop(session->watcher);
}

const struct capture_totals *session_totals(const struct session *session)
{
	return &session->drain.totals;
}

struct pdata_error *session_report_losses(struct session *session, const struct capture_sink *sink)
{
	AUTO(buffer_deinit) struct buffer records = {.order = ORDER_HOST};
	uint64_t total = 0;
	vector_for_each(counter, &session->counters.all) {
		if (event_is_dummy(counter->event))
			continue;
		struct lost_samples_record losses = {.lost = counter_lost(counter)};
		const struct event *event =
			recording_event_by_id(&session->recording, counter->recorded_id);
		struct sample_id id = {.cpu = counter->cpu, .identifier = counter->recorded_id};
		total += losses.lost;
		if (losses.lost)
			TRY(record_encode(&records, RECORD_LOST_SAMPLES, 0, &losses, event, &id));
	}
	// LOST records have told of these too, but only of those that some later record followed.
	struct capture_totals *totals = &session->drain.totals;
	if (total > session->lost_before + totals->lost)
		totals->lost = total - session->lost_before;
	// The counts are for the whole session, and would overstate the losses of its last part.
	if (!records.size || session->lost_before)
		return NULL;
	return sink->put(sink->context, buffer_span(&records));
}

int session_command_status(struct session *session)
{
	return workload_finish(&session->workload);
}
