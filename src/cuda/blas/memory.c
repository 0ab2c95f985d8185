// The operands' memory. OpenBLAS would end the process where a kernel only faults, so addresses are
// looked up first.
#include <inttypes.h>
#include <stdlib.h>

#include "cuda/blas/call.h"
#include "runtime/observer.h"

// An overrun this short is harmless after any allocation of the device's, as it is on a GPU.
enum { FORGIVEN_BYTES = 256 };

uint64_t blas_extent(const blas_operand *o) {
  if (!o->rows || !o->columns) return 0;
  uint64_t elements = (uint64_t)(o->columns - 1) * llabs(o->step) + o->rows;
  return MIN_OF(elements, UINT64_MAX >> 8) * blas_size_of(o->type);
}

void *blas_reach(uint64_t address) {
  if (!rt_get_observer()) return cuda_pointer(address);
  rt_lock();
  const rt_allocation *allocation = rt_memory_find(address);
  if (allocation) rt_memory_expose(allocation);
  rt_unlock();
  return cuda_pointer(address);
}

static bool is_device_memory(uint64_t address, uint64_t bytes) {
  for (const rt_allocation *a; (a = rt_memory_find(address)) && a->protection != RT_CLOSED;) {
    rt_memory_expose(a); // it may be freed, in stream order, before the call has its turn
    uint64_t held = a->address + a->size - address;
    if (bytes <= held + (rt_memory_is_plain(a) ? FORGIVEN_BYTES : 0)) return true;
    if (!a->source->joins_neighbours) break;
    address += held;
    bytes -= held;
  }
  return false;
}

// What is multiplied by zero need not exist, and a factor on the device may turn out to be zero.
static bool may_be_absent(const blas_call *call, const blas_operand *o) {
  blas_slot slot = blas_factor_of(call, o - call->operands);
  if (slot == BLAS_SLOT_COUNT) return o->is_optional && !o->address;
  const blas_operand *factor = &call->operands[slot];
  return factor->is_on_host ? blas_load(factor->type, factor->copy, 0) == 0 : !o->address;
}

blas_status blas_check_memory(const blas_call *call) {
  int64_t count = call->numbers[BLAS_BATCH];
  for (const blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++) {
    if (!o->argument || o->is_on_host || !blas_extent(o) || may_be_absent(call, o)) continue;
    uint64_t bytes = o->argument->kind == BLAS_IS_LIST ? count * sizeof(void *) : blas_extent(o);
    uint64_t last = o->address + (uint64_t)(count - 1) * o->stride * blas_size_of(o->type);
    if (is_device_memory(o->address, bytes) && is_device_memory(last, bytes)) continue;
    call->context->sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    return BLAS_FAIL(BLAS_EXECUTION_FAILED,
                     "%s: %s needs %" PRIu64 " bytes of device memory at %#" PRIx64
                     ", and no allocation holds them",
                     call->routine->name, o->argument->name, bytes,
                     is_device_memory(o->address, bytes) ? last : o->address);
  }
  return BLAS_SUCCESS;
}
