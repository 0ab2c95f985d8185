#include "runtime/memory/shared_event.h"

#include <string.h>
#include <unistd.h>

#include "runtime/event.h"
#include "runtime/task.h"

enum { RING_SIZE = 31, EVENTS_IN_SLAB = 256 };

// Records in different streams finish in any order, so each recent one has a word of its own.
struct rt_shared_event {
  _Atomic uint64_t latest;
  _Atomic uint64_t reached[RING_SIZE]; // the highest number reached, by its remainder
};

// Counters made by this process, or attached from another.
typedef struct slab {
  struct slab *next;
  device_export name;
  rt_shared_event *events;
  unsigned used;
} slab;

static slab *own_slabs, *attached_slabs; // newest first

static slab *add_slab(slab **list, device_export name, uint64_t address) {
  slab first = {.next = *list, .name = name, .events = (rt_shared_event *)(uintptr_t)address};
  return *list = rt_duplicate(&first, sizeof first);
}

static CUresult give_counters(rt_event *event) {
  if (!own_slabs || own_slabs->used == EVENTS_IN_SLAB) {
    rt_shared_pages pages;
    RT_TRY(rt_share_new(rt_backend(event->object.context), EVENTS_IN_SLAB * sizeof(rt_shared_event),
                        DEVICE_MEMORY_PINNED, &pages));
    add_slab(&own_slabs, pages.name, pages.address);
  }
  event->shared = &own_slabs->events[own_slabs->used++];
  if (event->pending) event->pending->word = rt_shared_event_expect(event->shared);
  return CUDA_SUCCESS;
}

CUresult rt_shared_event_export(rt_event *event, rt_ticket *ticket) {
  if (!(event->flags & CU_EVENT_INTERPROCESS)) return CUDA_ERROR_INVALID_HANDLE;
  if (!event->shared) RT_TRY(give_counters(event));
  for (const slab *s = own_slabs; s; s = s->next) {
    uint64_t index = ((uintptr_t)event->shared - (uintptr_t)s->events) / sizeof *s->events;
    if (index >= s->used) continue;
    *ticket = (rt_ticket){.kind = RT_TICKET_EVENT, .memory = s->name, .detail = index};
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_HANDLE; // it is another process's
}

CUresult rt_shared_event_open(const rt_ticket *ticket, rt_context *context, rt_event **made) {
  if (ticket->kind != RT_TICKET_EVENT ||
      ticket->detail >= ticket->memory.bytes / sizeof(rt_shared_event))
    return CUDA_ERROR_MAP_FAILED;
  if (ticket->memory.process == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
  const slab *s = attached_slabs;
  while (s && memcmp(&s->name, &ticket->memory, sizeof s->name) != 0) s = s->next;
  if (!s) {
    device *backend = rt_backend(context);
    RT_TRY(rt_share_check(backend));
    uint64_t address = backend->ops->mapping->attach(backend, &ticket->memory);
    if (!address) return rt_share_fail_to_attach(ticket);
    s = add_slab(&attached_slabs, ticket->memory, address);
  }
  *made = rt_event_create(context, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
  (*made)->shared = &s->events[ticket->detail];
  return CUDA_SUCCESS;
}

uint64_t rt_shared_event_expect(rt_shared_event *shared) {
  return ++shared->latest;
}

void rt_shared_event_reached(rt_shared_event *shared, uint64_t number) {
  _Atomic uint64_t *word = &shared->reached[number % RING_SIZE];
  uint64_t known = *word;
  while (known < number && !atomic_compare_exchange_weak(word, &known, number)) continue;
}

bool rt_shared_event_is_reached(const rt_shared_event *shared) {
  uint64_t number = shared->latest;
  return shared->reached[number % RING_SIZE] >= number;
}

rt_operation rt_shared_event_wait(const rt_shared_event *shared) {
  uint64_t number = shared->latest;
  return (rt_operation){.kind = RT_WAIT_VALUE,
                        .wait_value = {.address = (uintptr_t)&shared->reached[number % RING_SIZE],
                                       .value = number,
                                       .size = sizeof number,
                                       .test = CU_STREAM_WAIT_VALUE_GEQ}};
}
