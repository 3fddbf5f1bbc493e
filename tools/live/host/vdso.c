#include "tools/live/host/vdso.h"

#include <link.h>
#include <sys/auxv.h>

struct span vdso_image(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return span_of(NULL, 0);
	return span_of(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

bool vdso_identify(struct mmap2_record *map, struct build_id *id)
{
	// A 32-bit process on a 64-bit kernel has a vdso of another kind.
	struct span image = vdso_image();
	if (!span_is(map->filename, "[vdso]") || !image.size ||
	    (map->start > UINT32_MAX) != (sizeof(void *) > 4))
		return false;
	*id = build_id_of_image(image);
	map->build_id = span_of(id->bytes, BUILD_ID_RECORDED_SIZE);
	map->build_id_size = MIN(id->size, BUILD_ID_RECORDED_SIZE);
	return id->size;
}
