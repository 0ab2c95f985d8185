// The executor's memory.
#include <inttypes.h>

#include "base/bits.h"
#include "plan/run/executor.h"

enum { LEAST_BYTES = 512 };

void *plan_pin(const plan_executor *x, size_t bytes) {
  void *memory = NULL;
  CUresult status = x->device.cuMemHostAlloc(&memory, MAX_OF(bytes, 1), CU_MEMHOSTALLOC_DEVICEMAP);
  return status == CUDA_SUCCESS ? memory : NULL;
}

void plan_unpin(const plan_executor *x, void *memory) {
  if (memory) x->device.cuMemFreeHost(memory);
}

void plan_discard(plan_area *area) {
  if (!area) return;
  if (area->holder) *area->holder = NULL;
  area->life = PLAN_SPARE, area->holder = NULL;
}

// Discards the resident area that has been unused longest, if the job has no use for it.
static bool evict(plan_executor *x) {
  plan_area *oldest = NULL;
  VEC_EACH (area, &x->areas)
    if ((*area)->life == PLAN_RESIDENT && (*area)->birth < (oldest ? oldest->birth : x->job))
      oldest = *area;
  plan_discard(oldest);
  return oldest;
}

static plan_area *spare_with_memory(const plan_executor *x) {
  VEC_EACH (area, &x->areas)
    if ((*area)->life == PLAN_SPARE && (*area)->at) return *area;
  return NULL;
}

static bool make_room(plan_executor *x, uint64_t bytes, diag *error) {
  plan_area *area = spare_with_memory(x);
  if (!area)
    return evict(x) || diag_fail(error,
                                 "out of memory on the %s device: %" PRIu64 " bytes of %" PRIu64
                                 " are in use, and %" PRIu64 " more are needed",
                                 x->device.site->device, x->held, x->limit, bytes);
  if (!plan_finish(&x->work, error) || !PLAN_CALL_DRIVER(&x->device, error, cuMemFree, area->at))
    return false;
  x->held -= area->bytes;
  *area = (plan_area){0};
  return true;
}

static plan_area *spare_area(plan_executor *x, uint64_t bytes) {
  plan_area *best = NULL, *vacant = NULL;
  VEC_EACH (each, &x->areas) {
    plan_area *area = *each;
    if (area->life != PLAN_SPARE) continue;
    if (!area->at) vacant = area;
    if (area->at && area->bytes >= bytes && area->bytes <= (best ? best->bytes : 2 * bytes))
      best = area;
  }
  if (best || vacant) return best ? best : vacant;
  VEC_PUSH(&x->arena, &x->areas, ARENA_NEW(&x->arena, plan_area));
  return x->areas.items[x->areas.count - 1];
}

plan_area *plan_allocate(plan_executor *x, uint64_t bytes, diag *error) {
  bytes = x->is_dry ? LEAST_BYTES : MAX_OF(bytes, LEAST_BYTES);
  bytes = align_up(bytes, 1ULL << (60 - __builtin_clzll(bytes)));
  plan_area *area = spare_area(x, bytes);
  area->life = PLAN_TEMPORARY, area->birth = x->births++;
  while (!area->at) {
    CUdeviceptr at = 0;
    if (x->held + bytes <= x->limit && x->device.cuMemAlloc(&at, bytes) == CUDA_SUCCESS)
      area->at = at, area->bytes = bytes, x->held += bytes;
    else if (!make_room(x, bytes, error))
      return plan_discard(area), NULL;
  }
  return area;
}

void plan_settle(plan_executor *x, uint64_t from, uint64_t to, plan_life life) {
  VEC_EACH (area, &x->areas)
    if ((*area)->life == PLAN_TEMPORARY && (*area)->birth >= from && (*area)->birth < to)
      (*area)->life = life;
}

// Half of the memory is left for what jobs make.
bool plan_has_room(const plan_executor *x, uint64_t bytes) {
  VEC_EACH (area, &x->areas)
    if ((*area)->life == PLAN_RESIDENT && (*area)->birth == x->job) bytes += (*area)->bytes;
  return bytes <= x->limit / 2;
}

void plan_make_resident(plan_executor *x, plan_area *area, plan_area **holder) {
  *holder = area;
  area->life = PLAN_RESIDENT, area->birth = x->job, area->holder = holder;
}

plan_address plan_touch(const plan_executor *x, plan_area *area) {
  if (area->life == PLAN_RESIDENT) area->birth = x->job;
  return area->at;
}
