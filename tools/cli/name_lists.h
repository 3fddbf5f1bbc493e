// What the lists of --dsos and --symbols match. Their items are separated by commas, and a NULL
// list has everything.
#pragma once

#include <stdbool.h>

// `name` is an object's short name. The list may give it with its folder.
bool list_has_object(const char *list, const char *name);

// The list may give a BPF function by its bare name.
bool list_has_function(const char *list, const char *name);
