// A listing's row is: shares by event, branch counts, offset, arrows, bytes, instruction, and
// bytecode. Source lines come between the rows.
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/annotate/hot_lines.h"
#include "tools/output/console.h"
#include "tools/output/listing/arrows.h"
#include "tools/output/listing/branches.h"
#include "tools/output/listing/listing.h"
#include "tools/output/listing/source.h"

enum {
	PERCENT_WIDTH = 8,
	SAMPLES_WIDTH = 9,
	EVENT_WIDTH = 20, // At most.
	MNEMONIC_WIDTH = 7,
	BYTES_WIDTH = 10, // In bytes. The rare longer instruction pushes its text to the right.
	CODE_WIDTH = 52,  // Where bytecode follows.
	FOLD_CONTEXT = 3,
	SHORTEST_FOLD = 4,
};

#define HOT_SHARE 0.05
#define WARM_SHARE 0.005

// An event that has samples in the function.
struct column {
	uint32_t event;
	const char *title;
	unsigned width;
};

struct code_listing {
	struct buffer *out;
	const struct annotation *annotation;
	const struct listing_options *options;
	VECTOR(struct column) columns;
	struct branch_columns branches;
	struct arrows arrows;
	unsigned shares_width, offset_width, bytes_width;
	const struct instruction *sourced; // The last one whose source line was shown.
	size_t next_bytecode;
};

static void listing_deinit(struct code_listing *listing)
{
	vector_deinit(&listing->columns);
	arrows_deinit(&listing->arrows);
}

static void pad(struct buffer *out, size_t used, size_t width)
{
	buffer_fill(out, ' ', width - MIN(used, width));
}

static size_t put_styled(struct buffer *out, enum style style, const char *text)
{
	console_style(out, style);
	size_t width = text_safe_string(out, text);
	console_style(out, STYLE_PLAIN);
	return width;
}

enum style share_style(double share)
{
	return share >= HOT_SHARE ? STYLE_RED : share >= WARM_SHARE ? STYLE_GREEN : STYLE_PLAIN;
}

static uint64_t shown_offset(const struct code_listing *listing, uint32_t offset)
{
	return offset + (listing->options->addresses ? listing->annotation->symbol->address : 0);
}

static struct pdata_error *measure(struct code_listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	for (size_t event = 0; event < annotation->event_count; event++)
		if (annotation->tallies[event].samples)
			TRY(vector_append(&listing->columns, (struct column){event}));
	vector_for_each(column, &listing->columns) {
		bool alone = listing->columns.count == 1;
		column->title = alone ? "Percent"
				      : annotation->recording->events.items[column->event]->name;
		column->width = MAX(PERCENT_WIDTH, MIN(strlen(column->title) + 1, EVENT_WIDTH));
		listing->shares_width += column->width + listing->options->samples * SAMPLES_WIDTH;
	}

	listing->branches = branch_columns_measure(annotation);
	listing->shares_width += branch_columns_width(&listing->branches);

	uint64_t last = shown_offset(listing, annotation->symbol->size);
	listing->offset_width =
		MAX(strlen("Offset"), (size_t)(67 - __builtin_clzll(last | 1)) / 4) + 2;
	vector_for_each(instruction, &annotation->instructions)
		listing->bytes_width = MAX(listing->bytes_width, instruction->bytes.size);
	listing->bytes_width =
		listing->options->bytes * (3 * MIN(listing->bytes_width, BYTES_WIDTH) + 1);

	listing->arrows.ascii = listing->options->ascii;
	return arrows_lay_out(&listing->arrows, annotation);
}

static void put_share_titles(struct code_listing *listing)
{
	buffer_put_byte(listing->out, '\n');
	console_style(listing->out, STYLE_DIM);
	vector_for_each(column, &listing->columns) {
		pad(listing->out, MIN(strlen(column->title), column->width - 1), column->width);
		text_fitted(listing->out, span_of_string(column->title), column->width - 1, false);
		if (listing->options->samples)
			buffer_printf(listing->out, "%*s", SAMPLES_WIDTH, "Samples");
	}
}

static void put_shares(struct code_listing *listing, const struct tally *tallies)
{
	struct buffer *out = listing->out;
	vector_for_each(column, &listing->columns) {
		struct tally tally = tallies[column->event];
		if (!tally.samples) {
			pad(out, 0, column->width + listing->options->samples * SAMPLES_WIDTH);
			continue;
		}
		double share = tally_share(tally, listing->annotation->tallies[column->event]);
		console_style(out, share_style(share));
		buffer_printf(out, "%*.2f", (int)column->width, 100 * share);
		if (listing->options->samples)
			text_unsigned_padded(out, tally.samples, SAMPLES_WIDTH, ' ');
		console_style(out, STYLE_PLAIN);
	}
}

// The start of a row that is not an instruction's, above that of `row`.
static void put_margin(struct code_listing *listing, size_t row)
{
	pad(listing->out, 0, listing->shares_width + listing->offset_width + 2);
	console_style(listing->out, STYLE_DIM);
	arrows_draw_above(listing->out, &listing->arrows, row);
	console_style(listing->out, STYLE_PLAIN);
}

static void put_source(struct code_listing *listing, size_t row)
{
	const struct instruction *instruction = &listing->annotation->instructions.items[row];
	if (!instruction_line(instruction) || same_source(listing->sourced, instruction, 0))
		return;
	put_margin(listing, row);
	source_put_line(listing->out, instruction);
	if (instruction->depth > 1 && !same_source(listing->sourced, instruction, 1))
		source_put_inlining(listing->out, listing->annotation->object, instruction);
	buffer_put_byte(listing->out, '\n');
	listing->sourced = instruction;
}

static size_t put_label(struct code_listing *listing, const struct instruction *instruction)
{
	struct buffer *out = listing->out;
	bool goes_back = instruction->jumps_to <= instruction;
	console_style(out, STYLE_YELLOW);
	size_t start = out->size;
	text_hex(out, shown_offset(listing, instruction->jumps_to->offset));
	size_t width = out->size - start + 2;
	if (listing->options->ascii)
		buffer_put_string(out, goes_back ? " ^" : " v");
	else
		buffer_put_string(out, goes_back ? " ↑" : " ↓");
	console_style(out, STYLE_PLAIN);
	return width;
}

// With its prefixes, which only x86 has.
static size_t mnemonic_size(const char *text)
{
	static const char *const prefixes[] = {"bnd ", "cs ",	"data16 ", "ds ",     "lock ",
					       "rep ", "repz ", "repnz ",  "notrack "};
	size_t size = strcspn(text, " ");
	for (size_t i = 0; text[size] && i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
			return size + 1 + mnemonic_size(text + size + 1);
	return size;
}

// Returns its width.
static size_t put_text(struct code_listing *listing, const struct instruction *instruction)
{
	struct buffer *out = listing->out;
	struct span text = span_of_string(instruction->text);
	bool replaces_address =
		instruction->is_direct && instruction->target && !instruction->undecoded;
	if (replaces_address)
		text.size = last_operand_offset(text);

	size_t width = MIN(mnemonic_size(instruction->text), text.size);
	struct span operands = span_slice(text, width + 1, UINT64_MAX);
	console_style(out,
		      share_style(annotation_share(listing->annotation, instruction->tallies)));
	buffer_put(out, text.data, width);
	if (width < text.size) {
		pad(out, width, MAX(width + 1, MNEMONIC_WIDTH));
		buffer_put_span(out, operands);
		width = MAX(width + 1, MNEMONIC_WIDTH) + operands.size;
	}
	console_style(out, STYLE_PLAIN);

	if (instruction->jumps_to && replaces_address)
		return width + put_label(listing, instruction);
	if (instruction->target && !replaces_address)
		width += put_styled(out, STYLE_DIM, "  # ");
	return width +
	       (instruction->target ? put_styled(out, STYLE_MAGENTA, instruction->target) : 0);
}

// The next line of bytecode, if its machine code starts at or before `offset`.
static const struct bytecode_line *take_bytecode(struct code_listing *listing, uint64_t offset)
{
	const struct annotation *annotation = listing->annotation;
	if (listing->next_bytecode == annotation->bytecode.count ||
	    annotation->bytecode.items[listing->next_bytecode].offset > offset)
		return NULL;
	return &annotation->bytecode.items[listing->next_bytecode++];
}

static void put_bytecode(struct buffer *out, const struct bytecode_line *line)
{
	console_style(out, STYLE_DIM);
	buffer_printf(out, " %4" PRIu32 ": ", line->index);
	console_style(out, STYLE_PLAIN);
	text_safe_string(out, line->text);
}

// The bytecode of a source line starts beside its first instruction, and may outlast the last.
static void put_leftover_bytecode(struct code_listing *listing, size_t row)
{
	const struct annotation *annotation = listing->annotation;
	const struct instruction *all = annotation->instructions.items;
	if (!annotation->bytecode.count)
		return;
	if (row < annotation->instructions.count) {
		size_t begun = vector_rank(&annotation->bytecode, offset, all[row].offset);
		if (!begun || annotation->bytecode.items[begun - 1].offset <= all[row - 1].offset)
			return;
	}
	uint64_t offset = row < annotation->instructions.count ? all[row - 1].offset : UINT64_MAX;
	for (const struct bytecode_line *line; (line = take_bytecode(listing, offset));) {
		put_margin(listing, row);
		pad(listing->out, 0, listing->bytes_width + CODE_WIDTH);
		put_bytecode(listing->out, line);
		buffer_put_byte(listing->out, '\n');
	}
}

static void put_bytes(struct code_listing *listing, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->bytes.size; i++)
		buffer_printf(listing->out, "%02x ", instruction->bytes.data[i]);
	pad(listing->out, 3 * instruction->bytes.size, listing->bytes_width);
}

static void put_instruction(struct code_listing *listing, size_t row)
{
	struct buffer *out = listing->out;
	const struct instruction *instruction = &listing->annotation->instructions.items[row];
	put_shares(listing, instruction->tallies);
	branch_columns_put(out, &listing->branches, instruction->runs);
	console_style(out, instruction->is_label ? STYLE_YELLOW : STYLE_DIM);
	text_hex_padded(out, shown_offset(listing, instruction->offset), listing->offset_width,
			' ');
	buffer_put_string(out, instruction->is_label ? ": " : "  ");
	console_style(out, STYLE_PLAIN);

	console_style(out, STYLE_DIM);
	arrows_draw(out, &listing->arrows, row);
	if (listing->options->bytes)
		put_bytes(listing, instruction);
	console_style(out, STYLE_PLAIN);

	buffer_put_string(out, "  ");
	size_t width = 2 + put_text(listing, instruction);
	const struct bytecode_line *line = take_bytecode(listing, instruction->offset);
	if (line) {
		pad(out, width, CODE_WIDTH);
		put_bytecode(out, line);
	}
	buffer_put_byte(out, '\n');
}

static bool is_cold(const struct annotation *annotation, const struct instruction *instruction)
{
	const struct instruction_runs *runs = instruction->runs;
	return !annotation_sum(annotation, instruction->tallies).samples &&
	       !(runs && (runs->runs || runs->branches.taken));
}

// How many instructions from `row` on are far enough from every sample to be left out.
static size_t cold_stretch(const struct annotation *annotation, size_t row)
{
	size_t count = annotation->instructions.count, hot = row - MIN(row, FOLD_CONTEXT);
	while (hot < count && is_cold(annotation, &annotation->instructions.items[hot]))
		hot++;
	size_t end = hot == count ? count : hot - MIN(hot, FOLD_CONTEXT);
	return end >= row + SHORTEST_FOLD ? end - row : 0;
}

static void put_fold(struct code_listing *listing, size_t row, size_t count)
{
	put_margin(listing, row);
	console_style(listing->out, STYLE_DIM);
	buffer_printf(listing->out, "  ... %zu instructions without samples", count);
	console_style(listing->out, STYLE_PLAIN);
	buffer_put_byte(listing->out, '\n');

	listing->sourced = NULL;
	uint32_t last = listing->annotation->instructions.items[row + count - 1].offset;
	while (take_bytecode(listing, last))
		continue;
}

static void put_code(struct code_listing *listing, struct text_place *starts)
{
	const struct annotation *annotation = listing->annotation;
	put_share_titles(listing);
	branch_columns_put_titles(listing->out, &listing->branches);
	buffer_printf(listing->out, "%*s", (int)listing->offset_width,
		      listing->options->addresses ? "Address" : "Offset");
	console_style(listing->out, STYLE_PLAIN);
	buffer_put_byte(listing->out, '\n');

	for (size_t row = 0; row < annotation->instructions.count;) {
		size_t cold = listing->options->fold ? cold_stretch(annotation, row) : 0;
		for (size_t i = 0; starts && i < cold; i++)
			starts[row + i].at = listing->out->size;
		if (cold) {
			put_fold(listing, row, cold);
			row += cold;
			continue;
		}
		put_source(listing, row);
		if (starts)
			starts[row].at = listing->out->size;
		put_instruction(listing, row++);
		put_leftover_bytecode(listing, row);
	}
}

static struct pdata_error *put_hot_lines(struct code_listing *listing)
{
	struct buffer *out = listing->out;
	AUTO(hot_lines_deinit) struct hot_lines lines = {0};
	TRY(hot_lines_gather(&lines, listing->annotation));
	if (!lines.all.count)
		return NULL;
	put_share_titles(listing);
	buffer_put_string(out, "  Source line");
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
	vector_for_each(line, &lines.all) {
		put_shares(listing, line->tallies);
		buffer_put_string(out, "  ");
		if (instruction_line(line->first))
			source_put_line(out, line->first);
		else
			buffer_put_string(out, "(unknown)");
		buffer_put_byte(out, '\n');
	}
	return NULL;
}

struct pdata_error *annotation_listing(struct buffer *out, const struct annotation *annotation,
				       const struct listing_options *options,
				       struct text_place *starts)
{
	AUTO(listing_deinit) struct code_listing listing = {out, annotation, options};
	TRY(measure(&listing));
	annotation_heading(out, annotation);
	if (options->lines)
		TRY(put_hot_lines(&listing));
	if (annotation->instructions.count)
		put_code(&listing, starts);
	for (const struct bytecode_line *line; (line = take_bytecode(&listing, UINT64_MAX));) {
		put_bytecode(out, line);
		buffer_put_byte(out, '\n');
	}
	return buffer_check(out);
}
