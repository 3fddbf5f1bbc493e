// The limit on open files, which a descriptor for each binary or each counter soon passes.
#pragma once

// As far as it goes. A program that is started afterwards inherits the new limit.
void descriptor_limit_raise(void);
