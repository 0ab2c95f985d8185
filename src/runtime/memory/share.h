// Allocations that several processes use. A ticket is plain data that names one; the program takes
// it to another process by any means.
#pragma once

#include "runtime/memory.h"

typedef enum rt_ticket_kind {
  RT_TICKET_MEMORY = 0x4d41524d,
  RT_TICKET_EVENT = 0x4d415245,
  RT_TICKET_POOL = 0x4d415250,
} rt_ticket_kind;

// It fills CUDA's handles, and has no padding because programs compare those.
typedef struct rt_ticket {
  rt_ticket_kind kind;
  int32_t device; // its identity
  device_export memory;
  uint64_t detail; // an event's place in the memory, or the id of the pool
  uint64_t unused[2];
} rt_ticket;

// Memory that is shared from the start. Its pages hold nothing else, so making it waits for nobody.
typedef struct rt_shared_pages {
  uint64_t start, bytes; // the backend's allocation
  uint64_t address;
  device_export name;
} rt_shared_pages;

CUresult rt_share_new(device *backend, uint64_t size, device_memory_kind kind,
                      rt_shared_pages *made);

// Shares the plain device allocation that holds an address. The first time, waits until no work is
// in flight.
CUresult rt_share_export(uint64_t address, rt_ticket *ticket);
// Attaches the ticket's memory and lists it like `description`, or counts one more use of it. A
// pool's memory is given up by freeing it, and any other by rt_share_close.
CUresult rt_share_open(const rt_ticket *ticket, rt_context *owner, rt_allocation description,
                       uint64_t *address);
// Waits for the owner's work.
CUresult rt_share_close(uint64_t address);
// Says why a ticket's memory may be out of reach, and returns the status for that.
// Fails for a device that shares nothing.
CUresult rt_share_check(const device *backend);
CUresult rt_share_fail_to_attach(const rt_ticket *ticket);
