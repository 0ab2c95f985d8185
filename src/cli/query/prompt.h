// Reads statements from a terminal and runs them, until the input ends.
#pragma once

#include "query/query.h"

void cli_prompt(query *q);
