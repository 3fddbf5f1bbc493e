// Recognises the part of C that libtraceevent parses without crashing, leaking or looping.
#pragma once

#include "readers/tracing_data.h"

// Whether the print format and the declarations of the fields are all within it.
bool trace_syntax_is_safe(const struct trace_format *format);
