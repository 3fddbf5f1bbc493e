#include "samples/stages/stages.h"

struct pdata_error *stages_add(struct replay *replay, const struct stage_options *options)
{
	return NULL;
}
