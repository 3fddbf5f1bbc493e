// What a recording gives away to whoever gets it, by kind.
#pragma once

#include "readers/container/reader.h"

// F(name in JSON, in words, what is counted)
#define DISCLOSURE_KINDS(F) \
	F(host_name, "host name", NULL) \
	F(boot_id, "boot id", NULL) \
	F(command_line, "command line", NULL) \
	F(paths, "paths outside the system's folders", "paths") \
	F(address_layout, "real address layout", "maps") \
	F(registers, "registers", "samples") \
	F(stack_bytes, "stack contents", "bytes") \
	F(raw_payloads, "raw payloads", "bytes") \
	F(data_addresses, "addresses of data", "samples") \
	F(hardware_trace, "hardware trace", "bytes") \
	F(cgroups, "cgroup names", "records") \
	F(namespaces, "namespaces", "records") \
	F(probes, "probes and filters", "events") \
	F(tracing_tables, "kernel tables in the tracing data", "bytes") \
	F(btf, "BTF, with source text and paths", "bytes") \
	F(source_text, "source text", "lines") \
	F(unknown, "records and sections of unknown kinds", "bytes") \
	F(trace_fields, "ids, states and results in tracepoints", "samples") \
	F(process_names, "process names", "names") \
	F(symbol_names, "function names", "names") \
	F(code, "machine code", "bytes") \
	F(notes, "notes", "notes")

#define AS_DISCLOSURE_KIND(name, ...) DISCLOSES_##name,
enum disclosure_kind {
	DISCLOSURE_KINDS(AS_DISCLOSURE_KIND) DISCLOSURE_KIND_COUNT
};

// Zeroed, there is none.
struct disclosure {
	struct {
		uint64_t count;
		struct span example;
	} kinds[DISCLOSURE_KIND_COUNT];
	uint64_t removed; // The REDACTED_ bits.
	struct arena arena;
};

void disclosure_deinit(struct disclosure *disclosure);

// Rewinds the reader and reads it to its end.
MUST_USE struct pdata_error *disclosure_measure(struct disclosure *disclosure,
						struct reader *reader);
