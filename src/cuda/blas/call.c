// From the program's arguments to work in a stream.
#include "cuda/blas/call.h"

#include <string.h>

#include "runtime/graph/capture.h"
#include "runtime/observer.h"

const blas_argument blas_arguments[] = {
    [BLAS_NO_ARGUMENT] = {"", 0, 0},
#define ARGUMENT(name, kind, target) {#name, BLAS_IS_##kind, BLAS_##target},
#include "cuda/blas/arguments.def"
#undef ARGUMENT
};

bool blas_takes(const blas_routine *routine, blas_argument_id id) {
  return memchr(routine->arguments, id, sizeof routine->arguments);
}

// A grouped routine has an array of each size and option, with an element for each group.
typedef struct group {
  int64_t index;        // negative in other routines
  int64_t first_member; // how many the earlier groups have
} group;

static bool is_integer(const blas_argument *argument) {
  blas_argument_kind kind = argument->kind;
  return kind == BLAS_IS_SIZE || kind == BLAS_IS_COUNT || kind == BLAS_IS_LEADING ||
         kind == BLAS_IS_INCREMENT;
}

static bool is_by_group(const blas_argument *argument) {
  return (is_integer(argument) || argument->kind == BLAS_IS_OPTION) &&
         argument != &blas_arguments[BLAS_ARGUMENT_groups];
}

// The upper half of the word of a narrow argument means nothing.
static int64_t value_of(const blas_routine *routine, const blas_argument *argument,
                        const uint64_t *word, group g) {
  bool is_wide = routine->is_wide && is_integer(argument);
  if (g.index >= 0 && is_by_group(argument))
    return is_wide ? ((const int64_t *)*word)[g.index] : ((const int32_t *)*word)[g.index];
  return is_wide ? (int64_t)*word : (int32_t)*word;
}

static void read_arguments(blas_call *call, const blas_handle *handle, const uint64_t *words,
                           group g) {
  const blas_routine *routine = call->routine;
  call->numbers[BLAS_BATCH] = 1;
  for (blas_slot slot = 0; slot < BLAS_SLOT_COUNT; slot++) {
    cudaDataType type = slot == BLAS_C || slot == BLAS_Y          ? routine->output_type
                        : slot == BLAS_ALPHA || slot == BLAS_BETA ? routine->scalar_type
                                                                  : routine->input_type;
    call->operands[slot] = (blas_operand){.type = type, .rows = 1, .columns = 1, .step = 1};
  }
  BLAS_EACH_ARGUMENT(argument, routine) {
    int64_t value = value_of(routine, argument, ++words, g);
    if (argument->kind <= BLAS_IS_SETTING) {
      call->numbers[argument->target] = value;
      continue;
    }
    blas_operand *operand = &call->operands[argument->target];
    switch (argument->kind) {
    case BLAS_IS_INFO: break;
    case BLAS_IS_INCREMENT: operand->is_vector = true; __attribute__((fallthrough));
    case BLAS_IS_LEADING: operand->step = value; break;
    case BLAS_IS_STRIDE: operand->stride = (int64_t)*words; break;
    case BLAS_IS_TYPE: operand->type = (cudaDataType)value; break;
    default:
      operand->argument = argument;
      operand->address = *words;
      operand->is_on_host = argument->kind >= BLAS_IS_SCALAR && !handle->scalars_on_device;
    }
  }
}

static void move_to_group(blas_call *call, group g) {
  for (blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++) {
    if (!o->argument || !o->address) continue;
    o->address += o->argument->kind == BLAS_IS_LIST ? g.first_member * sizeof(void *)
                                                    : g.index * blas_size_of(o->type);
  }
}

static void forgive_sizes(blas_call *call) {
  int64_t *numbers = call->numbers;
  if (call->family->flags & BLAS_FORWARDS && call->operands[BLAS_X].step <= 0) numbers[BLAS_N] = 0;
  if (!(call->family->flags & BLAS_ANY_SIZE)) return;
  numbers[BLAS_M] = MAX_OF(numbers[BLAS_M], 0);
  numbers[BLAS_N] = MAX_OF(numbers[BLAS_N], 0);
}

static bool has_effect(const blas_call *call) {
  for (const blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++)
    if (o->argument && o->is_written && o->rows && o->columns) return call->numbers[BLAS_BATCH];
  return false;
}

static blas_status describe(blas_call *call, const blas_handle *handle, const uint64_t *words,
                            group g) {
  read_arguments(call, handle, words, g);
  BLAS_TRY(blas_choose_types(call));
  if (g.index >= 0) move_to_group(call, g);
  forgive_sizes(call);
  BLAS_TRY(blas_check_numbers(call));
  call->family->shape(call);
  return blas_check_operands(call);
}

// The program may change them as soon as the call returns.
static void copy_scalars(blas_call *call) {
  for (blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++)
    if (o->is_on_host && !o->is_written) memcpy(o->copy, cuda_pointer(o->address), blas_extent(o));
}

// Waking the thread that runs host calls would take longer than such a call does.
static bool is_small(const blas_call *call) {
  enum { MOST_BYTES = 256 << 10 };
  double bytes = 0;
  for (const blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++)
    if (o->argument) bytes += (double)blas_extent(o) * (double)call->numbers[BLAS_BATCH];
  return bytes <= MOST_BYTES;
}

static blas_status submit(blas_call *call, const blas_handle *handle) {
  const char *name = call->routine->name;
  bool uses_device = false, writes_host = false;
  for (const blas_operand *o = call->operands; o < call->operands + BLAS_SLOT_COUNT; o++) {
    uses_device |= o->argument && !o->is_on_host;
    writes_host |= o->is_on_host && o->is_written;
  }
  rt_stream *stream;
  if (cuda_stream(handle->stream, &stream) != CUDA_SUCCESS) return BLAS_EXECUTION_FAILED;
  call->context = stream->object.context;
  copy_scalars(call);
  if (uses_device && writes_host && stream->capture) {
    rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return BLAS_FAIL(BLAS_EXECUTION_FAILED,
                     "%s cannot give a result to the host in a capture; use device pointers", name);
  }
  // A graph's own allocations have no memory yet.
  if (!stream->capture) BLAS_TRY(blas_check_memory(call));
  // A checker must see what the call orders.
  bool may_skip_stream = !stream->capture && !rt_get_observer() && rt_stream_is_idle(stream);
  if (!uses_device || (may_skip_stream && is_small(call))) {
    rt_unlock();
    blas_execute(call);
    rt_lock();
    return BLAS_SUCCESS;
  }
  rt_operation operation = {.kind = RT_HOST_CALL,
                            .host_call.function = blas_execute,
                            .data = call,
                            .data_size = sizeof *call};
  bool waits = writes_host || rt_get_options()->blocking_launches;
  CUresult status = (waits ? rt_stream_run : rt_stream_submit)(stream, &operation);
  return status == CUDA_SUCCESS ? BLAS_SUCCESS : BLAS_EXECUTION_FAILED;
}

static blas_status call_groups(blas_call *call, const blas_handle *handle, const uint64_t *words) {
  const char *name = call->routine->name;
  read_arguments(call, handle, words, (group){-1, 0});
  int64_t count = call->numbers[BLAS_GROUPS];
  if (count < 0) return BLAS_FAIL(BLAS_INVALID_VALUE, "%s: the count of groups is negative", name);
  if (handle->scalars_on_device)
    return BLAS_FAIL(BLAS_NOT_SUPPORTED, "%s takes alpha and beta only from the host", name);
  const uint64_t *word = words;
  BLAS_EACH_ARGUMENT(argument, call->routine) {
    if (!*++word && count && is_by_group(argument))
      return BLAS_FAIL(BLAS_INVALID_VALUE, "%s: the array of %s is null", name, argument->name);
  }
  // Nothing is done unless every group is in order.
  for (int pass = 0; pass < 2; pass++) {
    for (group g = {0, 0}; g.index < count; g.index++) {
      BLAS_TRY(describe(call, handle, words, g));
      if (pass && has_effect(call)) BLAS_TRY(submit(call, handle));
      g.first_member += call->numbers[BLAS_BATCH];
    }
  }
  return BLAS_SUCCESS;
}

static void give_info(const blas_routine *routine, const uint64_t *words, blas_status status) {
  BLAS_EACH_ARGUMENT(argument, routine) {
    int *info = cuda_pointer(*++words);
    if (argument->kind == BLAS_IS_INFO && info) *info = status == BLAS_INVALID_VALUE ? -1 : 0;
  }
}

blas_status blas_call_routine(const blas_routine *routine, const uint64_t *words) {
  const blas_handle *handle = cuda_pointer(words[0]);
  if (!blas_is_handle(handle)) return BLAS_NOT_INITIALIZED;
  blas_call call = {.routine = routine, .family = blas_family_named(routine->family)};
  if (blas_takes(routine, BLAS_ARGUMENT_groups)) return call_groups(&call, handle, words);
  blas_status status = describe(&call, handle, words, (group){-1, 0});
  give_info(routine, words, status);
  return status == BLAS_SUCCESS && has_effect(&call) ? submit(&call, handle) : status;
}
