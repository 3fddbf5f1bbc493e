// What the stages of this folder know of each sample that they make.
#pragma once

#include "samples/replay/replay.h"

enum {
	SYSCALL_ARGUMENTS = 6,
};

enum wait_kind {
	WAIT_OFF_CPU, // Of off-cpu and wall.
	WAIT_TURN,
	WAIT_WAKEUP,
	WAIT_SYSCALL,
	WAIT_LOCK,
};

enum phase_kind {
	PHASE_UNACCOUNTED,
	PHASE_BLOCKED,
	PHASE_RUNNABLE, // Waiting for a CPU.
	PHASE_RUNNING,
};

// Who ended a blocked thread's wait.
struct waker {
	const char *name; // NULL if that is not known.
	int32_t tid;	  // -1 for an interrupt.
};

// A thread's wait for its turn on a CPU, and that turn. Times are nanoseconds. A part is missing
// where the thread skipped it, or where it could not be timed.
struct turn {
	bool has_blocked, has_delay, has_runtime;
	uint64_t blocked, delay, runtime, unaccounted;
	bool is_ended;	 // By a switch, and not by the end of the recording.
	bool is_parting; // The thread's last, and the kernel had already taken its id away.
	bool migrated;	 // It ran on another CPU the turn before.
};

struct syscall_kind {
	const char *name;
	const char *argument_names; // See syscall_argument_names().
	int64_t number;
	enum arch arch; // Whose numbers the process uses.
};

struct syscall {
	const struct syscall_kind *kind;
	bool has_begin, has_end; // Both can be there, and the call still not be timed.
	uint64_t start;
	uint64_t arguments[SYSCALL_ARGUMENTS];
	unsigned argument_count;
	int64_t result;
	const char *error; // Such as "ENOENT"; NULL unless the call failed.
};

struct lock_wait {
	uint64_t address;
	const char *type; // As perf calls it, such as "rwsem:W".
	// Both are frames of the sample, or NULL. The first is that of the function that takes the
	// lock, and the second is the one that perf calls its caller.
	const struct frame *taker, *caller;
};

struct wait {
	enum wait_kind kind;
	bool is_timed; // The sample's `duration` holds, even if it is 0.
	// The kernel's letters for why the thread left the CPU, such as "S", "D" or "R+"; or NULL.
	const char *state;
	struct waker waker;
	union {
		enum phase_kind phase;
		struct turn turn;
		const struct thread *woken; // Of a wakeup; the sample's own thread is the waker.
		struct syscall syscall;
		struct lock_wait lock;
	};
};
