// The input is an ELF file that is both a program with skeleton units and their package.
#include <stdio.h>

#include "readers/dwarf/lines.h"
#include "readers/file.h"
#include "tests/fuzz/fuzz.h"

static struct pdata_error *ask(struct span input, const char *program)
{
	AUTO(elf_guard) struct elf_file *file = NULL;
	struct dwarf_lines *lines;
	TRY(elf_open_image(input, program, &file));
	TRY(dwarf_lines_open(file, NULL, program, NULL, &lines));
	const struct source_frame *frames;
	size_t count;
	for (uint64_t address = 0; address < KIB(8); address += 16)
		error_destroy(dwarf_lines_find(lines, address, &frames, &count));
	dwarf_lines_close(lines);
	return NULL;
}

FUZZ(input)
{
	char package[] = "/tmp/pdata-fuzz-XXXXXX.dwp", program[sizeof(package)];
	AUTO_CLOSE int fd = mkstemps(package, strlen(".dwp"));
	if (write(fd, input.data, input.size) != (ssize_t)input.size)
		abort();
	snprintf(program, sizeof(program), "%.*s", (int)(strlen(package) - strlen(".dwp")),
		 package);
	error_destroy(ask(input, program));
	unlink(package);
	return NULL;
}
