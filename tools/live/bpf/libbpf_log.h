// Keeps libbpf from printing, and gives its warnings to whoever wants them for a message.
#pragma once

#include "format/base/buffer.h"

// From now on, append this thread's warnings to `log`, or with NULL drop them.
void libbpf_log_to(struct buffer *log);
