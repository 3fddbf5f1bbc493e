// An OBJECT section: whatever decodes must encode to a section that says the same, and its code
// must survive masking.
#include "samples/embed/excerpt.h"
#include "samples/redact/mask.h"
#include "tests/fuzz/fuzz.h"

static bool succeeds(struct pdata_error *error)
{
	error_guard(&error);
	return !error;
}

static void mask(const struct excerpt *excerpt, const struct place *place)
{
	AUTO(relocation_deinit) struct relocation space = {0};
	struct code code = {.arch = arch_from_elf(excerpt->heading.elf_machine),
			    .address = place->address,
			    .bytes = place->bytes};
	struct masker masker = {&space, kind_is_in_kernel(excerpt->heading.kind)};
	AUTO_FREE uint8_t *masked = malloc(place->size ?: 1);
	if (masked && mask_is_possible(code.arch) &&
	    succeeds(relocation_add(&space, place->address, place->size)))
		succeeds(mask_code(&masker, code, masked));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(excerpt_deinit) struct excerpt first = {0}, second = {0};
	AUTO(buffer_deinit) struct buffer once = {0};
	if (!succeeds(excerpt_decode(&first, span_of(data, size))))
		return 0;
	if (!succeeds(excerpt_encode(&first, &once)) ||
	    !succeeds(excerpt_decode(&second, buffer_span(&once))))
		abort();

	for (int list = 0; list < PLACE_LISTS; list++) {
		vector_for_each(place, &first.places[list]) {
			if (place->size && !excerpt_find(&second, list, place->address) &&
			    first.places[list].count < LIMIT_NESTED_PLACES)
				abort();
		}
	}
	vector_for_each(line, &first.source_lines) {
		if (!excerpt_source_text(&second, line->file, line->line))
			abort();
	}
	vector_for_each(place, &first.places[PLACES_CODE])
		mask(&first, place);
	return 0;
}
