// Events that several processes record and wait for, through counters in memory that they share.
// The counters outlive the event, so no process can pull them from under another.
#pragma once

#include "runtime/memory/share.h"
#include "runtime/operation.h"

CUresult rt_shared_event_export(rt_event *event, rt_ticket *ticket);
CUresult rt_shared_event_open(const rt_ticket *ticket, rt_context *context, rt_event **made);

// Announces a record, and returns its number, which is never 0.
uint64_t rt_shared_event_expect(rt_shared_event *shared);
void rt_shared_event_reached(rt_shared_event *shared, uint64_t number);
// These are about the latest record by any process.
bool rt_shared_event_is_reached(const rt_shared_event *shared);
rt_operation rt_shared_event_wait(const rt_shared_event *shared);
