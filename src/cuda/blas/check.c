// The arguments that cuBLAS refuses. It prints a parameter's number; this names the parameter.
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/blas/call.h"

#define REFUSE(status, format, ...)                                                                \
  BLAS_FAIL(status, "%s: " format, call->routine->name, ##__VA_ARGS__)

static bool is_option(blas_number which, int64_t value) {
  return value >= 0 && value <= (which == BLAS_TRANS || which == BLAS_TRANSB ? BLAS_CONJUGATED : 1);
}

// The default, a numbered one, the same for tensor cores, or one chosen by trial.
static bool is_algorithm(int64_t value) {
  return (value >= -1 && value <= 23) || (value >= 99 && value <= 115) || value == 999;
}

static bool is_in_range(const blas_argument *argument, int64_t value) {
  if (argument->kind == BLAS_IS_OPTION) return is_option(argument->target, value);
  if (argument->kind != BLAS_IS_SETTING) return value >= 0;
  return argument->target != BLAS_ALGO || is_algorithm(value);
}

blas_status blas_check_numbers(const blas_call *call) {
  BLAS_EACH_ARGUMENT(argument, call->routine) {
    bool is_step = argument->kind == BLAS_IS_LEADING || argument->kind == BLAS_IS_INCREMENT;
    if (!is_step && argument->kind > BLAS_IS_SETTING) continue;
    int64_t value =
        is_step ? call->operands[argument->target].step : call->numbers[argument->target];
    if (!is_step && !is_in_range(argument, value))
      return REFUSE(BLAS_INVALID_VALUE, "%s cannot be %" PRId64, argument->name, value);
    if (value > INT_MAX || value < -INT_MAX)
      return REFUSE(BLAS_NOT_SUPPORTED, "%s is %" PRId64 ", and OpenBLAS counts only up to %d",
                    argument->name, value, INT_MAX);
  }
  return BLAS_SUCCESS;
}

static bool is_empty(const blas_call *call) {
  return !call->numbers[BLAS_N] || !call->numbers[BLAS_BATCH] ||
         (blas_takes(call->routine, BLAS_ARGUMENT_m) && !call->numbers[BLAS_M]);
}

static blas_status check_layout(const blas_call *call, const blas_argument *argument) {
  const blas_operand *o = &call->operands[argument->target];
  unsigned flags = call->family->flags;
  if (argument->kind == BLAS_IS_INCREMENT && !o->step && !(flags & BLAS_ANY_INCY) &&
      !(flags & BLAS_ANY_INCX && argument->target == BLAS_X))
    return REFUSE(BLAS_INVALID_VALUE, "%s cannot be 0", argument->name);
  if (argument->kind != BLAS_IS_LEADING || (flags & BLAS_FORGIVING && is_empty(call)))
    return BLAS_SUCCESS;
  if (o->step < MAX_OF(o->rows, 1))
    return REFUSE(BLAS_INVALID_VALUE, "%s is %" PRId64 ", and must be at least %" PRId64,
                  argument->name, o->step, MAX_OF(o->rows, 1));
  bool is_aligned = o->step % 4 == 0 && (o->argument->kind == BLAS_IS_LIST || o->address % 4 == 0);
  if (o->type == CUDA_R_8I && call->operands[BLAS_C].type == CUDA_R_32I && !is_aligned)
    return REFUSE(BLAS_NOT_SUPPORTED, "%s and the address of its matrix must be multiples of 4",
                  argument->name);
  return BLAS_SUCCESS;
}

// geam may write over an input only if each element stays in its place.
static bool moves_in_place(const blas_call *call, blas_slot input, blas_number trans) {
  const blas_operand *from = &call->operands[input], *to = &call->operands[BLAS_C];
  return from->address == to->address && (call->numbers[trans] || from->step != to->step);
}

blas_status blas_check_operands(const blas_call *call) {
  BLAS_EACH_ARGUMENT(argument, call->routine) {
    if (argument->kind > BLAS_IS_SETTING) BLAS_TRY(check_layout(call, argument));
  }
  for (const blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++) {
    bool is_needed = o->is_written ? blas_extent(o) && call->numbers[BLAS_BATCH] : !is_empty(call);
    if (o->argument && !o->address && (o->is_on_host || o->is_written) && !o->is_optional &&
        (is_needed || !blas_takes(call->routine, BLAS_ARGUMENT_n)))
      return REFUSE(BLAS_INVALID_VALUE, "%s is a null pointer", o->argument->name);
  }
  if (strcmp(call->family->name, "geam") == 0 && !is_empty(call) &&
      (moves_in_place(call, BLAS_A, BLAS_TRANS) || moves_in_place(call, BLAS_B, BLAS_TRANSB)))
    return REFUSE(BLAS_INVALID_VALUE, "C is also an input, with another layout");
  return BLAS_SUCCESS;
}
