// Arm CoreSight: the trace units that AUXTRACE_INFO describes, and OpenCSD's decoders for them.
//
// A unit starts afresh in each fragment, so fragments are decoded side by side. A long one is
// decoded a chunk at a time, by one tree.
#include "samples/traces/coresight.h"

#if HAVE_OPENCSD

#include <dlfcn.h>

#include "samples/replay/record_queue.h"

#define CHUNK_SIZE KIB(16)
#define MAGIC_ETM3 UINT64_C(0x3030303030303030)
#define MAGIC_ETM4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)

enum {
	INFO_VERSION,
	INFO_CPU_COUNT,
	INFO_FIRST_UNIT = 3,
};

// A unit's words, after its magic, its CPU and how many they are. ETMv3 has only four.
enum {
	WORD_CONFIG,
	WORD_TRACE_ID,
	WORD_IDR0,
	WORD_IDR1,
	WORD_IDR2,
	WORD_IDR8,
	WORD_AUTH_STATUS,
	WORD_DEVARCH,
	WORD_COUNT = 9,
	ETM3_WORD_CCER = 2,
	ETM3_WORD_IDR,
	ETM3_WORDS,
	ETM4_WORDS = 7,
	ETE_WORDS,
	CONFIG_VMID = 1 << 7,
	CLOCK_IS_VIRTUAL = 1, // In the word that follows: timestamps are the kernel's own counter.
};

struct unit {
	uint64_t magic;
	int32_t cpu;
	uint32_t sink; // Trace ids are unique only among the units that share one.
	uint64_t words[WORD_COUNT];
};

struct stream_trees {
	struct tree *idle;	 // A list.
	struct tree *unfinished; // In the middle of a fragment.
};

struct coresight {
	struct decoder decoder;
	struct opencsd library;
	VECTOR(struct unit) units;
	VECTOR(struct stream_trees) streams;
	VECTOR(struct tree *) trees;
};

// OpenCSD brings the C++ library along, which every start of pdata would otherwise wait for.
static struct pdata_error *load_library(struct opencsd *ret)
{
	void *library = dlopen("libopencsd_c_api.so.1", RTLD_NOW);
#define AS_LOOK_UP(name) library = library && (ret->name = dlsym(library, #name)) ? library : NULL;
	OPENCSD_FUNCTIONS(AS_LOOK_UP)
	if (!library)
		return error_remedy(
			error_new(ERROR_UNSUPPORTED,
				  "cannot load libopencsd_c_api.so.1, which CoreSight needs"),
			"Install libopencsd1.");
	// Its log of errors is global, and has no lock.
	ret->ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, false);
	return NULL;
}

static size_t register_count(uint64_t magic)
{
	return magic == MAGIC_ETM3 ? ETM3_WORDS : magic == MAGIC_ETM4 ? ETM4_WORDS : ETE_WORDS;
}

static struct pdata_error *read_units(struct coresight *self, const struct traces *traces)
{
	size_t at = INFO_FIRST_UNIT;
	self->decoder.has_clock = traces->clock.time_mult;
	for (uint32_t left = traces_info(traces, INFO_CPU_COUNT); left; left--) {
		struct unit unit = {traces_info(traces, at), (int32_t)traces_info(traces, at + 1)};
		at += 2;
		uint64_t count = traces_info(traces, INFO_VERSION) ? traces_info(traces, at++)
								   : register_count(unit.magic);
		if ((unit.magic != MAGIC_ETM3 && unit.magic != MAGIC_ETM4 &&
		     unit.magic != MAGIC_ETE) ||
		    !range_fits(at, count, traces->info.count))
			return error_new(
				ERROR_FORMAT,
				"AUXTRACE_INFO is damaged where it describes trace unit %zu",
				self->units.count);
		for (size_t i = 0; i < MIN(count, WORD_COUNT); i++)
			unit.words[i] = traces_info(traces, at + i);
		at += count;
		if ((size_t)unit.cpu < traces->cpus.count &&
		    traces->cpus.items[unit.cpu].has_hardware_id) {
			unit.words[WORD_TRACE_ID] = traces->cpus.items[unit.cpu].hardware_id;
			unit.sink = unit.words[WORD_TRACE_ID] >> 8;
		}
		unit.words[WORD_TRACE_ID] %= TRACE_IDS;
		self->decoder.has_clock &=
			unit.words[register_count(unit.magic)] == CLOCK_IS_VIRTUAL;
		TRY(vector_append(&self->units, unit));
	}
	return self->units.count ? NULL
				 : error_new(ERROR_FORMAT, "AUXTRACE_INFO has no trace unit");
}

// False if OpenCSD refuses it, as it does a second unit with the same id.
static bool add_decoder(struct tree *tree, const struct unit *unit)
{
	const uint64_t *words = unit->words;
	ocsd_etmv3_cfg etm3 = {words[ETM3_WORD_IDR],
			       words[WORD_CONFIG],
			       words[ETM3_WORD_CCER],
			       words[WORD_TRACE_ID],
			       ARCH_V7,
			       profile_CortexA};
	ocsd_etmv4_cfg etm4 = {
		words[WORD_IDR0],
		words[WORD_IDR1],
		words[WORD_IDR2],
		words[WORD_IDR8],
		.reg_configr = words[WORD_CONFIG],
		.reg_traceidr = words[WORD_TRACE_ID],
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	ocsd_ete_cfg ete = {words[WORD_IDR0],	  words[WORD_IDR1],    words[WORD_IDR2],
			    words[WORD_IDR8],	  words[WORD_DEVARCH], words[WORD_CONFIG],
			    words[WORD_TRACE_ID], ARCH_AA64,	       profile_CortexA};
	const char *name = unit->magic == MAGIC_ETM3   ? OCSD_BUILTIN_DCD_ETMV3
			   : unit->magic == MAGIC_ETM4 ? OCSD_BUILTIN_DCD_ETMV4I
						       : OCSD_BUILTIN_DCD_ETE;
	const void *config = unit->magic == MAGIC_ETM3	 ? (void *)&etm3
			     : unit->magic == MAGIC_ETM4 ? (void *)&etm4
							 : (void *)&ete;
	unsigned char id;
	return tree->library->ocsd_dt_create_decoder(
		       tree->handle, name, OCSD_CREATE_FLG_FULL_DECODER, config, &id) == OCSD_OK;
}

static struct pdata_error *add_channel(struct tree *tree, const struct unit *unit, bool is_alone)
{
	uint8_t id = unit->words[WORD_TRACE_ID];
	if ((!is_alone && tree->channel_numbers[id]) || !add_decoder(tree, unit))
		return NULL;
	bool tid_is_vmid = unit->magic != MAGIC_ETM3 && unit->words[WORD_CONFIG] & CONFIG_VMID;
	TRY(vector_append(&tree->channels, (struct channel){unit->cpu, tid_is_vmid}));
	if (is_alone)
		memset(tree->channel_numbers, 1, TRACE_IDS);
	tree->channel_numbers[id] = tree->channels.count;
	return NULL;
}

// These exist only under a sanitizer.
__attribute__((weak)) void overlook_leaks(void) __asm__("__lsan_disable");
__attribute__((weak)) void heed_leaks(void) __asm__("__lsan_enable");

// OpenCSD 1.3 never frees the 32 bytes that it wraps the callback in.
static bool set_callback(struct tree *tree)
{
	if (overlook_leaks)
		overlook_leaks();
	bool is_set = tree->library->ocsd_dt_set_gen_elem_outfn(tree->handle, coresight_on_element,
								tree) == OCSD_OK;
	if (heed_leaks)
		heed_leaks();
	return is_set;
}

// OpenCSD keeps a global list of trees, so they are made and destroyed by one thread.
static struct pdata_error *create_tree(struct coresight *self, const struct aux_stream *stream,
				       struct tree **ret)
{
	const struct opencsd *library = &self->library;
	TRY(vector_append(&self->trees, NULL));
	struct tree *tree = *ret = *vector_last(&self->trees) = calloc(1, sizeof(*tree));
	if (!tree)
		return error_no_memory();
	tree->library = library;
	tree->handle = library->ocsd_create_dcd_tree(
		stream->is_unformatted ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!tree->handle)
		return error_no_memory();

	const struct unit *own = self->units.items;
	vector_for_each(unit, &self->units)
		own = unit->cpu == stream->cpu ? unit : own;
	TRY(add_channel(tree, own, stream->is_unformatted));
	vector_for_each(unit, &self->units)
		if (!stream->is_unformatted && (unit->sink == own->sink || stream->cpu < 0))
			TRY(add_channel(tree, unit, false));
	if (!tree->channels.count)
		return error_new(ERROR_UNSUPPORTED, "%s: OpenCSD cannot decode CPU %d's trace unit",
				 replay_recording(self->decoder.traces->replay)->name, own->cpu);
	if (!set_callback(tree) ||
	    library->ocsd_dt_add_callback_trcid_mem_acc(
		    tree->handle, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, coresight_read_code, tree))
		return error_no_memory();
	return NULL;
}

static struct stream_trees *trees_of(const struct coresight *self, const struct chunk *chunk)
{
	return &self->streams.items[chunk->stream - self->decoder.traces->streams.items];
}

static void make_idle(struct stream_trees *trees, struct tree *tree)
{
	tree->next_idle = trees->idle;
	trees->idle = tree;
}

static struct pdata_error *cut(struct decoder *decoder, struct chunk *chunk)
{
	struct coresight *self = CONTAINER_OF(decoder, struct coresight, decoder);
	struct stream_trees *trees = trees_of(self, chunk);
	if (trees->unfinished && !chunk->position) // An earlier run ended early.
		make_idle(trees, HAND_OVER(trees->unfinished));
	struct tree *tree = trees->unfinished;
	if (tree && tree->is_busy)
		return NULL;
	if (!tree) {
		tree = trees->idle;
		if (tree)
			trees->idle = tree->next_idle;
		else
			TRY(create_tree(self, chunk->stream, &tree));
		tree->index = 0;
	}
	uint64_t fragment_end = aux_stream_piece(chunk->stream, chunk->position)->fragment_end;
	chunk->end = MIN(fragment_end, chunk->position + CHUNK_SIZE);
	chunk->state = tree;
	tree->is_busy = true;
	trees->unfinished = chunk->end < fragment_end ? tree : NULL;
	return aux_stream_read(chunk->stream, chunk->position, chunk->end, &chunk->bytes);
}

static void release(struct decoder *decoder, struct chunk *chunk)
{
	struct stream_trees *trees =
		trees_of(CONTAINER_OF(decoder, struct coresight, decoder), chunk);
	struct tree *tree = chunk->state;
	tree->is_busy = false;
	if (tree != trees->unfinished)
		make_idle(trees, tree);
}

static void destroy(struct decoder *decoder)
{
	struct coresight *self = CONTAINER_OF(decoder, struct coresight, decoder);
	vector_for_each(each, &self->trees) {
		struct tree *tree = *each;
		if (tree && tree->handle)
			self->library.ocsd_destroy_dcd_tree(tree->handle);
		if (tree)
			vector_deinit(&tree->channels);
		free(tree);
	}
	vector_deinit(&self->trees);
	vector_deinit(&self->streams);
	vector_deinit(&self->units);
	free(self);
}

struct pdata_error *coresight_create(struct traces *traces, struct decoder **ret)
{
	struct coresight *self = calloc(1, sizeof(*self));
	if (!self)
		return error_no_memory();
	self->decoder = (struct decoder){
		.traces = traces,
		.has_rough_clock = replay_is_timed(traces->replay),
		.cut = cut,
		.decode = coresight_decode,
		.release = release,
		.destroy = destroy,
	};
	*ret = &self->decoder;
	TRY(read_units(self, traces));
	TRY(load_library(&self->library));
	return vector_resize(&self->streams, traces->streams.count);
}

#else

struct pdata_error *coresight_create(struct traces *traces, struct decoder **ret)
{
	return error_remedy(
		error_new(ERROR_UNSUPPORTED,
			  "this pdata was built without OpenCSD, which CoreSight needs"),
		"Install libopencsd-dev and build it again.");
}

#endif
