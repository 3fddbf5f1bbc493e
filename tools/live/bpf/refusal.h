// Why the running kernel keeps something from a capture.
#pragma once

#include <stdbool.h>

// The setting that forbids reading the kernel's memory or seeing its addresses, such as
// "kernel.kptr_restrict is 2"; or else that privileges are lacking.
const char *refusal_of_memory(void);
const char *refusal_of_addresses(void);

// Whether lockdown forbids reading the kernel's memory by any means.
bool kernel_is_confidential(void);
