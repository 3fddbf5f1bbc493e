/*
 * libpdata: read, replay, query and write Linux perf.data files.
 *
 * The library never prints, never exits and keeps no global state. One thread at a time may use a
 * handle; a replay and its reader count as one.
 *
 * A function that can fail returns an error, which the caller destroys, or NULL for success.
 * The structs defined here are only ever handed out by the library, so later versions can add
 * members at their ends: do not copy them by value into your own interface.
 */
#ifndef PDATA_PDATA_H
#define PDATA_PDATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PDATA_API __attribute__((visibility("default")))

/** The library's version, such as "1.0.0". */
PDATA_API const char *pdata_version(void);

/* Errors */

struct pdata_error;

enum pdata_error_code {
	PDATA_ERROR_NO_MEMORY = 1,
	PDATA_ERROR_SYSTEM,	 /**< A system call failed; see pdata_error_errno(). */
	PDATA_ERROR_USAGE,	 /**< The call makes no sense. */
	PDATA_ERROR_FORMAT,	 /**< The input is not what it should be. */
	PDATA_ERROR_LIMIT,	 /**< The input is past one of the documented limits. */
	PDATA_ERROR_UNSUPPORTED, /**< This build cannot do it. */
	PDATA_ERROR_NOT_FOUND
};

PDATA_API enum pdata_error_code pdata_error_kind(const struct pdata_error *error);
PDATA_API int pdata_error_errno(const struct pdata_error *error);
/** Names the file, the offset and the cause. May hold any bytes that the input did. */
PDATA_API const char *pdata_error_message(const struct pdata_error *error);
/** What the user can do about it, or NULL. */
PDATA_API const char *pdata_error_remedy(const struct pdata_error *error);
/** Like every function here that destroys or closes, accepts NULL. */
PDATA_API void pdata_error_destroy(struct pdata_error *error);

/* Reading */

struct pdata_reader;

enum pdata_reader_flag {
	/**
	 * Read records as they arrive, once. Without this, a pipe is first copied to a temporary
	 * file and described in full. A streaming reader cannot be rewound, replayed or copied.
	 */
	PDATA_READER_STREAM = 1 << 0
};

/** Open a file, a pipe or a directory, plain or wrapped in gzip, xz or zstd. "-" is stdin. */
PDATA_API struct pdata_error *pdata_reader_open(const char *path, unsigned flags,
						struct pdata_reader **ret);
/** The descriptor stays the caller's, and must outlast the reader. */
PDATA_API struct pdata_error *pdata_reader_open_fd(int fd, unsigned flags,
						   struct pdata_reader **ret);
/** The bytes stay the caller's, and must outlast the reader. */
PDATA_API struct pdata_error *pdata_reader_open_memory(const void *data, size_t size,
						       unsigned flags, struct pdata_reader **ret);
PDATA_API void pdata_reader_close(struct pdata_reader *reader);

/** The byte order of the attrs, features and records. */
PDATA_API bool pdata_reader_is_big_endian(const struct pdata_reader *reader);

PDATA_API size_t pdata_reader_event_count(const struct pdata_reader *reader);
/** Both give NULL past the last event. The attr is a struct perf_event_attr, as stored. */
PDATA_API const char *pdata_reader_event_name(const struct pdata_reader *reader, size_t event);
PDATA_API const void *pdata_reader_event_attr(const struct pdata_reader *reader, size_t event,
					      size_t *size);

/** The ids that the event's samples carry, one for each `index`; false past the last. */
PDATA_API bool pdata_reader_event_id(const struct pdata_reader *reader, size_t event, size_t index,
				     uint64_t *ret);

struct pdata_record {
	uint32_t type;
	uint16_t misc;
	const char *name; /**< Such as "MMAP2"; NULL for an unknown type. */
	const void *data; /**< The whole record, with its header; not aligned. */
	size_t size;
	/** The trace after AUXTRACE, or the data after HEADER_TRACING_DATA. */
	const void *payload;
	size_t payload_size;
	size_t event; /**< The index of the event that it came from, or SIZE_MAX. */
};

/**
 * Step to the next record in file order; *ret is NULL at the end. A compressed record is followed
 * by those inside it. The record is borrowed until the next call.
 */
PDATA_API struct pdata_error *pdata_reader_next(struct pdata_reader *reader,
						const struct pdata_record **ret);
PDATA_API struct pdata_error *pdata_reader_rewind(struct pdata_reader *reader);

/** A field's value. Borrowed until the next call that takes the reader. */
struct pdata_value {
	uint64_t integer; /**< A number, sign-extended; or how many items a list has. */
	const void *data; /**< Bytes, text without a NUL, or a list as stored; NULL for a number. */
	size_t size;
};

/**
 * A field of the current record or of its sample_id, by its name in SPEC.md, such as "pid" or
 * "filename". *ret is NULL if the record has no such field.
 */
PDATA_API struct pdata_error *pdata_reader_field(struct pdata_reader *reader, const char *name,
						 const struct pdata_value **ret);

/**
 * A feature by its bit: with `field` NULL its stored bytes, and otherwise the field of that name.
 * A feature that is one string, such as HOSTNAME (3), has the field "value". NULL if absent.
 */
PDATA_API const struct pdata_value *pdata_reader_feature(struct pdata_reader *reader, unsigned bit,
							 const char *field);

/**
 * Damage is not an error: reading goes on with whatever is whole. This describes each fault found
 * so far, and gives NULL past the last.
 */
PDATA_API const char *pdata_reader_fault(const struct pdata_reader *reader, size_t index);

/* Replaying: samples with their names and stacks */

struct pdata_replay;

enum pdata_replay_flag {
	PDATA_REPLAY_FILE_ONLY = 1 << 0, /**< Use nothing but the recording. */
	PDATA_REPLAY_INLINES = 1 << 1,	 /**< Find source lines and inlined frames. */
	PDATA_REPLAY_NO_DEMANGLE = 1 << 2
};

/** Zero it, and set `size` to its sizeof. The strings must outlast the replay. */
struct pdata_replay_options {
	size_t size;
	unsigned flags;
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir; /**< As in the commands, or NULL. */
};

/** `options` may be NULL. The reader belongs to the replay until that is closed. */
PDATA_API struct pdata_error *pdata_replay_open(struct pdata_reader *reader,
						const struct pdata_replay_options *options,
						struct pdata_replay **ret);
PDATA_API void pdata_replay_close(struct pdata_replay *replay);

/** Its strings last as long as the replay. What cannot be proven is NULL, never a guess. */
struct pdata_frame {
	uint64_t ip;
	const char *object; /**< The mapped path, or the kernel's name for generated code. */
	const char *function;
	uint64_t offset; /**< Of the ip in the function that it was compiled into. */
	const char *file;
	uint32_t line;
	bool is_inlined; /**< Into the next frame. */
	bool is_kernel;
	uint64_t object_offset; /**< Of the ip in the mapped file; the ip itself for other code. */
	const void *build_id;	/**< The object's, as recorded; or NULL. */
	size_t build_id_size;
};

struct pdata_sample {
	size_t event;
	int32_t pid, tid;
	int32_t cpu; /**< -1 if it was not sampled. */
	const char *comm;
	uint64_t time; /**< In nanoseconds; 0 if it was not sampled. */
	uint64_t period;
	const void *raw; /**< A tracepoint's or bpf-output's payload, or NULL. */
	size_t raw_size;
	const struct pdata_frame *const *frames; /**< Innermost first. */
	size_t frame_count;			 /**< At least 1. */
};

/** Step to the next sample in time order; *ret is NULL at the end. Borrowed until the next call. */
PDATA_API struct pdata_error *pdata_replay_next(struct pdata_replay *replay,
						const struct pdata_sample **ret);

/** Like pdata_reader_field(), of the current sample: for "addr", "weight", "branches" and so on. */
PDATA_API struct pdata_error *pdata_replay_field(struct pdata_replay *replay, const char *name,
						 const struct pdata_value **ret);

/** One version of a BPF function, trampoline or dispatcher. */
struct pdata_image {
	const char *name;
	const char *target; /**< The function that it is attached to, or NULL. */
	uint64_t address, size;
	uint64_t from, until; /**< When it was live; 0 and UINT64_MAX where that has no bound. */
	const void *code;     /**< `size` bytes, or NULL if the recording lacks them. */
};

/** Step to the next image, sampled or not; *ret is NULL at the end. Borrowed likewise. */
PDATA_API struct pdata_error *pdata_replay_next_image(struct pdata_replay *replay,
						      const struct pdata_image **ret);

/* Tables: the query engine, with its answers as Arrow record batches */

/* Arrow's C data and stream interfaces, under the guards that its specification gives them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
	const char *format, *name, *metadata;
	int64_t flags, n_children;
	struct ArrowSchema **children, *dictionary;
	void (*release)(struct ArrowSchema *);
	void *private_data;
};

struct ArrowArray {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct ArrowArray **children, *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
	int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
	const char *(*get_last_error)(struct ArrowArrayStream *);
	void (*release)(struct ArrowArrayStream *);
	void *private_data;
};
#endif

struct pdata_table;

/** What a table has a row for. docs/python.md lists the columns of each. */
enum pdata_table_kind {
	PDATA_TABLE_SAMPLES,	  /**< Each sample, in time order. */
	PDATA_TABLE_GROUPS,	  /**< Each line of a report. */
	PDATA_TABLE_INSTRUCTIONS, /**< Each instruction of the functions named by `symbol`. */
	PDATA_TABLE_IMAGES,	  /**< Each version of a BPF function, trampoline or dispatcher. */
	PDATA_TABLE_FIELDS,	  /**< Each field that a query of this recording can name. */
	PDATA_TABLE_EVENTS,
	PDATA_TABLE_FEATURES
};

enum pdata_warning {
	PDATA_WARNING_DAMAGE, /**< Part of the file could not be read. */
	PDATA_WARNING_CAVEAT  /**< Something was lost, truncated or left without a name. */
};

/**
 * Zero it, and set `size` to its sizeof. What it points to must outlast the table. Lists are
 * separated by commas, and any pointer may be NULL.
 */
struct pdata_query {
	size_t size;
	enum pdata_table_kind kind;
	unsigned threads; /**< 0 for one per CPU. No result depends on it. */

	/** The fields of samples, or the measures of groups as `pdata report -F` takes them. */
	const char *columns;
	const char *keys;      /**< Of groups, as `pdata report --sort` takes them. */
	uint64_t time_quantum; /**< The steps of the key "time", in nanoseconds; 0 for 100 ms. */
	const char *symbol;    /**< Of instructions, as `pdata annotate` takes it. */

	const char *where, *events, *time; /**< As --where, --event and --time. */
	/**
	 * Samples to make in place of the recorded ones: "off-cpu", "wall", "wakers", "turns",
	 * "syscalls", "locks" or "branches".
	 */
	const char *stage;
	const char *itrace;			   /**< As --itrace. */
	const struct pdata_replay_options *lookup; /**< Where to find names. */

	/**
	 * These two run only on a thread that is in pdata_table_open() or in a stream's get_next().
	 * `should_stop` is asked about 20 times a second; true ends that call with ECANCELED.
	 * `warn` is called once the recording has been read to its end.
	 */
	bool (*should_stop)(void *context);
	void (*warn)(void *context, enum pdata_warning kind, const char *message);
	void *context;
};

/**
 * Answer a query about the recording at `path`. Samples are not read until a stream asks for them,
 * and are then made a batch at a time. Every other table is complete when this returns.
 */
PDATA_API struct pdata_error *pdata_table_open(const char *path, const struct pdata_query *query,
					       struct pdata_table **ret);
/**
 * Start a stream of the whole table. Any number may be read at once, each by one thread at a time.
 * Release them before closing the table; their batches and schemas may be kept. A second stream of
 * samples opens the file again, and fails if that has changed.
 */
PDATA_API struct pdata_error *pdata_table_stream(struct pdata_table *table,
						 struct ArrowArrayStream *ret);
PDATA_API void pdata_table_close(struct pdata_table *table);

/* Writing */

struct pdata_writer;

enum pdata_writer_flag {
	PDATA_WRITER_PIPE = 1 << 0, /**< The form that needs no seeking. */
	PDATA_WRITER_COMPRESS = 1 << 1
};

/**
 * Start a recording with the byte order, events, features and embedded data of `like`; or, if that
 * is NULL, an empty one in the host's byte order. The file has mode 0600, and appears at `path`
 * only once it is finished. "-" is stdout, and takes the pipe form.
 */
PDATA_API struct pdata_error *pdata_writer_open(const char *path, const struct pdata_reader *like,
						unsigned flags, struct pdata_writer **ret);

/** Before the first record. `attr` is a struct perf_event_attr; `name` may be NULL. */
PDATA_API struct pdata_error *pdata_writer_add_event(struct pdata_writer *writer, const void *attr,
						     size_t attr_size, const uint64_t *ids,
						     size_t id_count, const char *name);

/** Set a feature to bytes laid out as SPEC.md says. */
PDATA_API struct pdata_error *pdata_writer_set_feature(struct pdata_writer *writer, unsigned bit,
						       const void *data, size_t size);

/**
 * Append one record, and the payload that follows it, if any. Records that a reader gives can all
 * be passed on: those that only wrap or describe others are left out, and made anew.
 */
PDATA_API struct pdata_error *pdata_writer_put(struct pdata_writer *writer, const void *record,
					       size_t size, const void *payload,
					       size_t payload_size);

/** Complete the file and put it in place. After this, or after any error, only close the writer. */
PDATA_API struct pdata_error *pdata_writer_finish(struct pdata_writer *writer);
/** Without a finish, leaves nothing behind. */
PDATA_API void pdata_writer_close(struct pdata_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
