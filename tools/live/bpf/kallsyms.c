#include "tools/live/bpf/kallsyms.h"

#include <errno.h>

#include "tools/live/host/files.h"

// The kernel has one dispatcher, which it enters through this static call.
static const char dispatcher_name[] = "bpf_dispatcher_xdp";
static const char dispatcher_call_site[] = " __SCT__bpf_dispatcher_xdp_call\n";

void generated_symbols_deinit(struct generated_symbols *listing)
{
	vector_deinit(&listing->symbols);
	arena_deinit(&listing->arena);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct listed_symbol *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: strcmp(a->name, b->name);
}

// "ADDRESS TYPE NAME\t[MODULE]"
static struct pdata_error *take_line(struct generated_symbols *listing, const char *line)
{
	const char *module = strchr(line, '\t');
	bool is_bpf = module && !strcmp(module, "\t[bpf]\n");
	if (!is_bpf && !(module && !strncmp(module, "\t[__builtin__", strlen("\t[__builtin__"))))
		return NULL;
	char *type;
	uint64_t address = strtoull(line, &type, 16);
	const char *name = type + strlen(" t ");
	if (name >= module)
		return NULL;
	if (!(name = arena_copy(&listing->arena, span_of(name, module - name))))
		return error_no_memory();
	return vector_append(&listing->symbols,
			     (struct listed_symbol){address, host_page_size(), name, is_bpf});
}

struct pdata_error *generated_symbols_read(struct generated_symbols *listing)
{
	char block[KIB(16)];
	AUTO(stream_guard) FILE *stream = host_open_stream("/proc/kallsyms");
	if (!stream)
		return errno == ENOMEM ? error_no_memory() : NULL;

	// stdio would take a quarter of a page at a time from a file of /proc, and this has
	// megabytes.
	setvbuf(stream, block, _IOFBF, sizeof(block));
	char line[1024];
	uint64_t call_site = 0;
	while (fgets_unlocked(line, sizeof(line), stream)) {
		if (strstr(line, dispatcher_call_site))
			call_site = strtoull(line, NULL, 16);
		TRY(take_line(listing, line));
	}

	vector_sort(&listing->symbols, compare_addresses);
	vector_for_each(symbol, &listing->symbols) {
		if (symbol->address && symbol < vector_last(&listing->symbols))
			symbol->size = MIN(symbol->size, symbol[1].address - symbol->address);
		if (!strcmp(symbol->name, dispatcher_name))
			symbol->call_site = call_site;
	}
	return NULL;
}

const struct listed_symbol *generated_symbols_find(const struct generated_symbols *listing,
						   uint64_t address)
{
	size_t rank = vector_rank(&listing->symbols, address, address);
	return rank && listing->symbols.items[rank - 1].address == address
		       ? &listing->symbols.items[rank - 1]
		       : NULL;
}
