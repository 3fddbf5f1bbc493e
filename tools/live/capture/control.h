// --control: the descriptors over which another program steers a capture, in perf's protocol.
// A command is a line of text, and the answer to it is "ack".
#pragma once

#include "format/base/error.h"

enum control_verb {
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_SNAPSHOT,
	CONTROL_STOP,
	CONTROL_EVLIST,
	CONTROL_PING,
};

struct control_command {
	enum control_verb verb;
	const char *event; // The one to enable or disable, or NULL for all.
};

// Start with CONTROL_CLOSED.
struct control {
	int fd, ack_fd;
	size_t length; // Of the part of a line that has come so far.
	char line[1024];
};

#define CONTROL_CLOSED \
	{ \
		.fd = -1, .ack_fd = -1 \
	}

// `channels` is fifo:PATH[,ACK_PATH] or fd:NUMBER[,ACK_NUMBER].
MUST_USE struct pdata_error *control_open(struct control *control, const char *channels);
void control_deinit(struct control *control);

// Take the next command, if a whole one has come. It is valid until the next call. A line that is
// no command gets a warning and no answer.
bool control_take(struct control *control, struct control_command *ret);

// Tell the other program that its command has been carried out.
void control_acknowledge(const struct control *control);
