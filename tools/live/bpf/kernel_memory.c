#include "tools/live/bpf/kernel_memory.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>

#include "format/base/vector.h"
#include "readers/file.h"
#include "tools/live/bpf/memory_probe.h"
#include "tools/live/bpf/refusal.h"
#include "tools/live/host/kernel.h"

enum means {
	MEANS_UNTRIED,
	MEANS_KCORE,
	MEANS_PROBE,
	MEANS_NONE,
};

struct kernel_memory {
	pthread_mutex_t lock;
	enum means means;
	int kcore;
	VECTOR(Elf64_Phdr) segments;
	struct memory_probe probe;
	int errnum; // Why there are no means.
};

struct pdata_error *kernel_memory_create(struct kernel_memory **ret)
{
	if (!(*ret = malloc(sizeof(**ret))))
		return error_no_memory();
	**ret = (struct kernel_memory){PTHREAD_MUTEX_INITIALIZER};
	return NULL;
}

void kernel_memory_destroy(struct kernel_memory *memory)
{
	if (!memory)
		return;
	if (memory->means == MEANS_KCORE)
		close(memory->kcore);
	if (memory->means == MEANS_PROBE)
		memory_probe_deinit(&memory->probe);
	vector_deinit(&memory->segments);
	free(memory);
}

// A container may have /dev/null in its place.
static struct pdata_error *open_kcore(struct kernel_memory *memory)
{
	AUTO_CLOSE int fd = kernel_open_path("/proc/kcore");
	if (fd < 0)
		return error_system(errno, "/proc/kcore");
	Elf64_Ehdr header;
	TRY(file_read_at(fd, "/proc/kcore", 0, &header, sizeof(header)));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return error_new(ERROR_UNSUPPORTED, "/proc/kcore is not a 64-bit ELF file");
	TRY(vector_resize(&memory->segments, header.e_phnum));
	TRY(file_read_at(fd, "/proc/kcore", header.e_phoff, memory->segments.items,
			 header.e_phnum * sizeof(Elf64_Phdr)));
	memory->kcore = fd_hand_over(&fd);
	return NULL;
}

static enum means find_means(struct kernel_memory *memory)
{
	AUTO(error_guard) struct pdata_error *no_kcore = open_kcore(memory);
	if (!no_kcore)
		return MEANS_KCORE;
	memory->errnum = EPERM;
	if (kernel_is_confidential())
		return MEANS_NONE;
	if (memory_probe_init(&memory->probe))
		return MEANS_PROBE;
	if (errno != EACCES && no_kcore->errnum != EPERM && no_kcore->errnum != EACCES)
		memory->errnum = errno;
	return MEANS_NONE;
}

static bool read_kcore(const struct kernel_memory *memory, uint64_t address, void *bytes,
		       size_t size)
{
	vector_for_each(segment, &memory->segments) {
		uint64_t offset = address - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && range_fits(offset, size, segment->p_memsz))
			return pread(memory->kcore, bytes, size, segment->p_offset + offset) ==
			       (ssize_t)size;
	}
	return false;
}

static struct pdata_error *no_means(int errnum)
{
	if (errnum != EPERM)
		return error_system(
			errnum, "there is no /proc/kcore, and no BPF program can stand in for it");
	struct pdata_error *error = error_new(ERROR_SYSTEM, "%s", refusal_of_memory());
	if (error->code == ERROR_SYSTEM)
		error->errnum = EPERM;
	return error;
}

struct pdata_error *kernel_memory_read(struct kernel_memory *memory, uint64_t address, void *bytes,
				       size_t size)
{
	pthread_mutex_lock(&memory->lock);
	if (memory->means == MEANS_UNTRIED)
		memory->means = find_means(memory);
	bool done = memory->means == MEANS_PROBE &&
		    memory_probe_read(&memory->probe, address, bytes, size);
	pthread_mutex_unlock(&memory->lock);

	if (memory->means == MEANS_NONE)
		return no_means(memory->errnum);
	if (done || (memory->means == MEANS_KCORE && read_kcore(memory, address, bytes, size)))
		return NULL;
	return error_new(ERROR_NOT_FOUND, "the kernel has no %zu bytes to read at %#llx", size,
			 (unsigned long long)address);
}
