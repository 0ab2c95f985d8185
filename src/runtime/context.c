#include "runtime/context.h"

#include <string.h>

#include "base/bits.h"
#include "runtime/attributes.h"
#include "runtime/counts.h"
#include "runtime/lock.h"
#include "runtime/stream.h"
#include "runtime/task.h"

enum { MOST_STACK_BYTES = 512 << 10, MOST_FETCH_BYTES = 128 };

// As a fresh context of an H100 reports them.
static const size_t default_limits[CU_LIMIT_MAX] = {

    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
    [CU_LIMIT_PERSISTING_L2_CACHE_SIZE] = 9830400,
    [CU_LIMIT_SHMEM_SIZE] = 232448,
};

const rt_class rt_context_class = {0};

rt_context *rt_context_new(rt_device *d) {
  static arena records;
  rt_context *context = ARENA_NEW(&records, rt_context);
  rt_object_add(&context->object, &rt_context_class, NULL);
  context->device = d;
  return context;
}

// Contexts share their backend's heap and limits, which start afresh after the last of them.
static LIST_HEAD(, CUctx_st) active;

void rt_context_activate(rt_context *context) {
  if (context->is_active) return;
  rt_forbid_children();
  context->is_active = true;
  LIST_INSERT_HEAD(&active, context, active_link);
  context->sticky = CUDA_SUCCESS;
  context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
  memcpy(context->limits, default_limits, sizeof default_limits);
  context->legacy_stream = rt_stream_create(context, CU_STREAM_DEFAULT, 0);
  context->barrier = rt_stream_create(context, CU_STREAM_NON_BLOCKING, 0);
}

static bool is_in_use(const device *backend) {
  const rt_context *context;
  LIST_FOREACH(context, &active, active_link) {
    if (rt_backend(context) == backend) return true;
  }
  return false;
}

void rt_context_reset(rt_context *context) {
  rt_counts_collect();
  while (!LIST_EMPTY(&context->busy_streams)) rt_context_synchronize(context);
  rt_output_flush();
  for (rt_object *object; (object = LIST_FIRST(&context->objects));) object->class->destroy(object);
  context->legacy_stream = context->barrier = NULL;
  device *backend = rt_backend(context);
  if (context->is_active) {
    LIST_REMOVE(context, active_link);
    if (!is_in_use(backend)) backend->ops->reset(backend);
  }
  context->is_active = false;
  context->sticky = CUDA_SUCCESS;
}

static void follow_all(rt_task *task, const rt_context *context) {
  clock_merge(&task->past, context->past);
  const rt_stream *stream;
  LIST_FOREACH(stream, &context->busy_streams, busy_link) rt_task_follow(task, stream->last);
}

void rt_context_record(rt_context *context, rt_event *event) {
  rt_span record = rt_task_plan(context, &(rt_operation){.kind = RT_RECORD, .event = event});
  follow_all(record.first, context);
  rt_task_release(record.first);
}

CUresult rt_context_synchronize(rt_context *context) {
  rt_task *join = rt_task_to_await(context);
  follow_all(join, context);
  rt_task_await(join);
  return context->sticky;
}

bool rt_contexts_synchronize(void) {
  rt_task *join = NULL;
  rt_context *context;
  LIST_FOREACH(context, &active, active_link) {
    if (LIST_EMPTY(&context->busy_streams)) continue;
    if (!join) join = rt_task_to_await(context);
    follow_all(join, context);
  }
  if (!join) return false;
  rt_task_await(join);
  return true;
}

static bool backend_limit(CUlimit limit, device_limit *found) {
  switch (limit) {
  case CU_LIMIT_STACK_SIZE: *found = DEVICE_LIMIT_STACK; return true;
  case CU_LIMIT_MALLOC_HEAP_SIZE: *found = DEVICE_LIMIT_HEAP; return true;
  case CU_LIMIT_PRINTF_FIFO_SIZE: *found = DEVICE_LIMIT_PRINTF; return true;
  case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: *found = DEVICE_LIMIT_CHILD_LAUNCHES; return true;
  default: return false;
  }
}

static CUresult check_limit(CUlimit limit) {
  if ((unsigned)limit >= CU_LIMIT_MAX) return CUDA_ERROR_INVALID_VALUE;
  if (limit == CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH || limit > CU_LIMIT_SHMEM_SIZE)
    return CUDA_ERROR_UNSUPPORTED_LIMIT;
  return CUDA_SUCCESS;
}

static size_t highest_value(CUlimit limit) {
  switch (limit) {
  case CU_LIMIT_STACK_SIZE: return MOST_STACK_BYTES;
  case CU_LIMIT_MAX_L2_FETCH_GRANULARITY: return MOST_FETCH_BYTES;
  case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: return RT_LIMIT(MAX_PERSISTING_L2_CACHE_SIZE);
  default: return SIZE_MAX;
  }
}

CUresult rt_context_set_limit(rt_context *context, CUlimit limit, size_t value) {
  RT_TRY(check_limit(limit));
  if (limit == CU_LIMIT_SHMEM_SIZE) return CUDA_ERROR_UNSUPPORTED_LIMIT;
  if (value > highest_value(limit)) return CUDA_ERROR_INVALID_VALUE;
  device_limit kept;
  if (!backend_limit(limit, &kept)) {
    context->limits[limit] = value;
    return CUDA_SUCCESS;
  }
  RT_TRY(rt_context_synchronize(context));
  device *backend = rt_backend(context);
  if (limit == CU_LIMIT_STACK_SIZE) value = align_up(value, 16);
  return backend->ops->set_limit(backend, kept, value) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult rt_context_get_limit(const rt_context *context, CUlimit limit, size_t *value) {
  RT_TRY(check_limit(limit));
  device *backend = rt_backend(context);
  device_limit kept;
  *value =
      backend_limit(limit, &kept) ? backend->ops->get_limit(backend, kept) : context->limits[limit];
  return CUDA_SUCCESS;
}
