// What the user sees of counting probes. These functions need no lock.
#pragma once

#include "ptx/counters/counters.h"
#include "runtime/results.h"

void rt_print_count_heading(FILE *table);
// Reports a line of totals for each function that counted anything. To `table`, unless it is NULL,
// go all of those functions' counters, with tabs between the columns.
void rt_report_counts(const ptx_counters *counters, const uint64_t *counts, FILE *table);
