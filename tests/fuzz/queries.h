// What the targets for margay query share. Queries are planned and their kernels are made, but
// nothing is compiled, and the device is only memory.
#pragma once

#include "query/query.h"

// Without a folder, the tables are those of examples/query. The caller closes the query.
void fuzz_open_query(query *q, const char *folder);
