#include "tools/cli/name_lists.h"

#include "format/base/path.h"
#include "format/features/bpf.h"
#include "samples/replay/selection.h"

bool list_has_object(const char *list, const char *name)
{
	if (list_has_word(list, name))
		return true;
	for (size_t size; *list; list += size + !!list[size]) {
		size = strcspn(list, ",");
		if (span_is(path_base(span_of(list, size)), name))
			return true;
	}
	return false;
}

bool list_has_function(const char *list, const char *name)
{
	return list_has_word(list, name) || list_has_word(list, bpf_bare_name(name));
}
