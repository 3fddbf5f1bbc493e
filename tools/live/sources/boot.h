// Whether the system that is running is the one that a recording was made on.
#pragma once

#include "format/recording.h"

// The text that names this boot; empty if the kernel will not say.
void boot_id_read(struct buffer *out);

// Seconds since 1970 by which the recording at `path` had ended, or 0 if that is unknown.
int64_t recording_end_time(const struct recording *recording, const char *path);

// Why this is not the recorded boot, or NULL if all that can be checked agrees. Without a boot id
// that is not yet enough to read the kernel, whose build and place must agree too.
const char *boot_doubt(const struct recording *recording, int64_t end_time);
