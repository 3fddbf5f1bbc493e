// The threads and maps that exist already, as the records that the kernel would have sent.
#pragma once

#include "format/base/interner.h"
#include "format/recording.h"
#include "format/records/record.h"
#include "readers/elf/build_id.h"

struct task_status {
	int32_t pid, parent;
	char name[64];
};

// False if the thread has gone.
bool task_read_status(int32_t tid, struct task_status *ret);

// The last number on the line of /proc/PID/status that has a label such as "\nUid:"; or 0.
int32_t task_status_number(const char *status, const char *label);

// A line of /proc/PID/maps, from which the filename is borrowed. Sets no process or thread.
bool process_parse_map(char *line, struct mmap2_record *map);

// The id that an entry of /proc stands for, or 0.
int32_t task_id_of_name(const char *name);

typedef VECTOR(int32_t) pid_vector;

// Append a process's children, their children, and so on.
MUST_USE struct pdata_error *process_descendants(int32_t pid, pid_vector *ret);

// Set the first three members, and zero the rest.
struct process_describer {
	const struct event *event; // Gives the records their trailer, and says which maps count.
	struct buffer *out;
	// 0 for how things were at the start. Later on, threads get their names but no second
	// birth.
	uint64_t time;
	struct interner files;	     // Each is read for its build id only once.
	VECTOR(struct build_id) ids; // By file.
};

void process_describer_deinit(struct process_describer *describer);

// Append the records for a process. One that has gone, or is not ours to see, gives fewer or none.
MUST_USE struct pdata_error *process_describe(struct process_describer *describer, int32_t pid);
