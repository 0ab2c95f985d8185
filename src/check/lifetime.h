// Allocations from beginning to end: bad frees and leaks.
#pragma once

#include "check/block.h"

// As in rt_observer.
void *check_add_allocation(const rt_allocation *allocation);
void check_expose_allocation(void *record);
void check_remove_allocation(void *record, const void *caller);
void check_refuse_free(uint64_t address);

// As in device_monitor.
void check_lend(ir_cta *cta, uint32_t thread, device_loan loan, uint64_t address, uint64_t bytes);
void check_take_back(ir_cta *cta, uint32_t thread, uint64_t address);

void check_report_leaks(void);
