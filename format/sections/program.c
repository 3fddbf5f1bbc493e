#include "format/sections/program.h"

DEFINE_LAYOUT(program_map, PROGRAM_MAP_FIELDS)
DEFINE_LAYOUT(program_section, PROGRAM_FIELDS)
