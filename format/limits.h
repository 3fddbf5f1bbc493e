// What pdata refuses to go past, however the input asks. Each is far above any real recording.
// docs/limits.md lists them for users.
#pragma once

#include "format/base/macros.h"

enum {
	LIMIT_EVENTS = 65536,
	LIMIT_ATTR_SIZE = 4096,
	LIMIT_OLD_EVENT_TYPES = 4096,
	LIMIT_SECTIONS = 1 << 20,
	LIMIT_DIRECTORY_FILES = 4096,
	LIMIT_FAULTS_KEPT = 1000,
	LIMIT_ZSTD_WINDOW_LOG = 27,
};

#define LIMIT_EVENT_IDS (UINT64_C(1) << 24)
#define LIMIT_METADATA_SIZE MIB(512) // All features and sections, decompressed.
#define LIMIT_PAYLOAD_SIZE MIB(1024) // The AUX data or tracing data after one record.

// Decompressed bytes may reach the allowance plus this many times the compressed ones.
#define LIMIT_EXPANSION 4096
#define LIMIT_EXPANSION_ALLOWANCE MIB(64)
