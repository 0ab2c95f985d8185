// A call's turn in the stream: each member of the batch is converted, computed and converted back.
#include <stdlib.h>

#include "cuda/blas/call.h"

typedef struct member {
  void *stored[BLAS_SLOT_COUNT];
  blas_view views[BLAS_SLOT_COUNT];
  void *converted[BLAS_SLOT_COUNT]; // reused by the next member
} member;

static bool fail(const blas_call *call, CUresult status, const blas_operand *o, const char *what) {
  rt_lock();
  if (call->context->sticky == CUDA_SUCCESS) call->context->sticky = status;
  rt_fail(status, "%s: %s %s", call->routine->name, o->argument->name, what);
  rt_unlock();
  return false;
}

static void *locate(const blas_operand *o, int64_t index) {
  if (o->is_on_host) return o->is_written ? cuda_pointer(o->address) : (void *)o->copy;
  uint64_t address = o->address;
  if (address && o->argument->kind == BLAS_IS_LIST)
    address = *(uint64_t *)blas_reach(address + index * sizeof address);
  else if (address)
    address += (uint64_t)index * o->stride * blas_size_of(o->type);
  return address ? blas_reach(address) : NULL;
}

// BLAS does not take an increment of 0 beyond level 1.
static bool needs_conversion(const blas_operand *o) {
  return o->type != o->work_type || (o->is_vector && !o->step && !o->is_written);
}

// The converted operand has no gaps, and the same order.
static void convert(const blas_operand *o, void *stored, void *converted, bool is_inwards) {
  for (int64_t column = 0; column < o->columns; column++) {
    for (int64_t row = 0; row < o->rows; row++) {
      int64_t there = column * llabs(o->step) + row, here = column * o->rows + row;
      if (is_inwards)
        blas_store(o->work_type, converted, here, blas_load(o->type, stored, there));
      else
        blas_store(o->type, stored, there, blas_load(o->work_type, converted, here));
    }
  }
}

static bool is_multiplied_by_zero(const blas_call *call, const member *m, blas_slot slot) {
  blas_slot factor = blas_factor_of(call, slot);
  return factor != BLAS_SLOT_COUNT &&
         blas_load(call->operands[factor].work_type, m->views[factor].data, 0) == 0;
}

static bool prepare(const blas_call *call, member *m, blas_slot slot, int64_t index) {
  const blas_operand *o = &call->operands[slot];
  m->stored[slot] = NULL;
  m->views[slot] = (blas_view){NULL, (int)o->step};
  if (!o->argument || !blas_extent(o) || is_multiplied_by_zero(call, m, slot)) return true;
  m->views[slot].data = m->stored[slot] = locate(o, index);
  if (!m->stored[slot])
    return o->is_optional || fail(call, CUDA_ERROR_ILLEGAL_ADDRESS, o, "has a null pointer");
  if (!needs_conversion(o)) return true;
  if (!m->converted[slot])
    m->converted[slot] = calloc(o->rows * o->columns, blas_size_of(o->work_type));
  if (!m->converted[slot])
    return fail(call, CUDA_ERROR_LAUNCH_FAILED, o, "cannot be converted for lack of memory");
  convert(o, m->stored[slot], m->converted[slot], true);
  m->views[slot] = (blas_view){m->converted[slot], o->step < 0 ? -1 : (int)o->rows};
  return true;
}

static bool run_member(const blas_call *call, member *m, int64_t index) {
  // The factors come after what they multiply.
  for (blas_slot slot = BLAS_SLOT_COUNT; slot-- > 0;)
    if (!prepare(call, m, slot, index)) return false;
  call->family->run(call, m->views);
  for (blas_slot slot = 0; slot < BLAS_SLOT_COUNT; slot++) {
    const blas_operand *o = &call->operands[slot];
    if (m->stored[slot] && o->is_written && needs_conversion(o))
      convert(o, m->stored[slot], m->converted[slot], false);
  }
  return true;
}

void blas_execute(void *argument) {
  const blas_call *call = argument;
  member m = {0};
  for (int64_t i = 0; i < call->numbers[BLAS_BATCH] && run_member(call, &m, i); i++) continue;
  for (blas_slot slot = 0; slot < BLAS_SLOT_COUNT; slot++) free(m.converted[slot]);
}
