#include "tools/capture/host/vdso.h"

#include <link.h>
#include <sys/auxv.h>

bool vdso_identify(struct mmap2_record *map, struct build_id *id)
{
	// A 32-bit process on a 64-bit kernel has a vdso of another kind.
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!span_is(map->filename, "[vdso]") || !header ||
	    (map->start > UINT32_MAX) != (sizeof(void *) > 4))
		return false;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	*id = build_id_of_image(span_of(header, size));
	map->build_id = span_of(id->bytes, BUILD_ID_RECORDED_SIZE);
	map->build_id_size = MIN(id->size, BUILD_ID_RECORDED_SIZE);
	return id->size;
}
