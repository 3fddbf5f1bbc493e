#include "tools/live/sources/boot.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "format/sections/origin.h"
#include "format/sections/redaction.h"
#include "tools/live/sources/processes.h"

enum {
	// The clock of the samples drifts against the others.
	DRIFT_SECONDS = 10,
	DRIFT_PART = 100,
};

void boot_id_read(struct buffer *out)
{
	bool known = host_read_text(out, "/proc/sys/kernel/random/boot_id");
	out->size = known ? strcspn(buffer_string(out), "\n") : 0;
}

int64_t recording_end_time(const struct recording *recording, const char *path)
{
	struct clock_data_feature clock;
	struct sample_time_feature times;
	if (feature_decode(recording, FEATURE_CLOCK_DATA, &clock) &&
	    feature_decode(recording, FEATURE_SAMPLE_TIME, &times) && times.last)
		return (clock.wall_ns - clock.clock_ns + times.last) / NSEC_PER_SEC + 1;
	struct stat status;
	return strcmp(path, "-") != 0 && !stat(path, &status) ? status.st_mtime : 0;
}

// How long the recorded boot had lasted by the last sample, at the least.
static int64_t recorded_uptime(const struct recording *recording)
{
	struct sample_time_feature times;
	if (!recording->events.count || !feature_decode(recording, FEATURE_SAMPLE_TIME, &times))
		return 0;
	const struct attr *attr = &recording->events.items[0]->attr;
	if ((attr->flags & ATTR_USE_CLOCKID) && attr->clockid != CLOCK_MONOTONIC &&
	    attr->clockid != CLOCK_MONOTONIC_RAW && attr->clockid != CLOCK_BOOTTIME)
		return 0;
	int64_t seconds = times.last / NSEC_PER_SEC;
	return MAX(seconds - seconds / DRIFT_PART - DRIFT_SECONDS, 0);
}

const char *boot_doubt(const struct recording *recording, int64_t end_time)
{
	if (redaction_removed(recording))
		return "it is redacted";
	struct span recorded = origin_boot_id(recording);
	if (recorded.size) {
		AUTO(buffer_deinit) struct buffer running = {0};
		boot_id_read(&running);
		return span_equal(recorded, buffer_span(&running)) ? NULL : "it is of another boot";
	}

	struct utsname host;
	if (uname(&host) || !span_is(feature_text(recording, FEATURE_HOSTNAME), host.nodename))
		return "it is of another host";
	if (!span_is(feature_text(recording, FEATURE_OSRELEASE), host.release))
		return "it is of another kernel";
	if (!end_time)
		return "it does not say when it was made";
	if (end_time < boot_time() + recorded_uptime(recording))
		return "it is of an earlier boot";
	return NULL;
}
