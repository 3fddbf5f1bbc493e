// Samples of memory accesses: their latencies, and the stage that weighs them by those.
#pragma once

#include "samples/replay/replay.h"

#define MEMORY_REMEDY "Record with `pdata mem record -- COMMAND`."

enum access_type {
	TYPE_BOTH,
	TYPE_LOAD,
	TYPE_STORE,
};

#define ACCESS_TYPE_WORDS "load,store|load|store"

// As a rule, the cycles that the access took.
static inline uint64_t sample_weight(const struct sample *fields)
{
	return fields->weight ?: (uint32_t)fields->weight_struct;
}

// The cycles that its whole instruction took.
static inline uint16_t sample_instruction_latency(const struct sample *fields)
{
	return fields->weight_struct >> 32;
}

// Unless some event samples addresses and data sources, an error that says how to record them.
MUST_USE struct pdata_error *recording_check_accesses(const struct recording *recording);

// Give each sample that has a data source its weight as its period, or 1 if it has no weight, and
// drop the rest, and those that are not of the stage options' type.
MUST_USE struct pdata_error *access_stage_add(struct replay *replay);
