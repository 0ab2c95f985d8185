// Results are stored through the kernel's pointers only while no lock is held, as that may fault.
#include "device/host/nested/calls.h"

#include <string.h>

#include "base/bits.h"
#include "device/host/builtin.h"
#include "device/host/dispatch.h"
#include "device/host/nested/family.h"
#include "device/host/thread.h"
#include "ptx/fatbin.h"

// The values of cudaError_t.
typedef enum status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_CONFIGURATION = 9,
  INVALID_PITCH = 12,
  TOO_MANY_PENDING = 69,
  INVALID_FUNCTION = 98,
  INVALID_DEVICE = 101,
  UNSUPPORTED_LIMIT = 215,
  INVALID_HANDLE = 400,
} status;

enum {
  MAX_PARAM_BYTES = 32764,
  DEFAULT_SHARED_BYTES = 48 * 1024,
  ASSUMED_REGISTERS = 32, // the most that does not lower occupancy
};

// What a kernel is given to write a child's parameters to.
typedef struct parameter_buffer {
  host_child_work work;
  struct parameter_buffer *self; // until it has been launched
  size_t size;
  _Alignas(16) uint8_t bytes[];
} parameter_buffer;

static host_caller caller_of(const host_call *call) {
  const uint32_t *id = call->step->cta->id;
  return (host_caller){call->launch, {id[0], id[1], id[2]}, host_call_thread(call)};
}

static status fail(const host_call *call, status error) {
  host_caller caller = caller_of(call);
  host_family_set_error(&caller, error);
  return error;
}

#define GIVE(call, type, address, value)                                                           \
  ((address) ? (*(type *)(address) = (type)(value), SUCCESS) : fail(call, INVALID_VALUE))

static bool is_stream(const host_call *call, uint64_t stream) {
  return stream <= HOST_STREAM_DETACHED || host_family_is_handle(call->launch, stream);
}

static status add_work(const host_call *call, uint64_t stream, const host_child_work *work) {
  host_caller caller = caller_of(call);
  if (!is_stream(call, stream)) return fail(call, INVALID_HANDLE);
  return host_family_add(&caller, stream, work) ? SUCCESS : fail(call, TOO_MANY_PENDING);
}

// Launches.

static device_kernel *take_kernel(host_call *call) {
  device_kernel *kernel = (device_kernel *)host_take_u64(call);
  return kernel && kernel->module == call->launch->kernel->module ? kernel : NULL;
}

static void take_shape(host_call *call, device_launch *launch) {
  for (unsigned i = 0; i < 3; i++) launch->grid[i] = host_take_u32(call);
  for (unsigned i = 0; i < 3; i++) launch->block[i] = host_take_u32(call);
  launch->dynamic_shared = host_take_u32(call);
}

static bool is_valid_shape(const device_launch *launch, const ir_kernel *declared) {
  static const uint32_t max_grid[3] = {INT32_MAX, 65535, 65535}, max_block[3] = {1024, 1024, 64};
  for (unsigned i = 0; i < 3; i++) {
    if (launch->grid[i] - 1 >= max_grid[i] || launch->block[i] - 1 >= max_block[i]) return false;
    if (declared->required_block[0] && launch->block[i] != declared->required_block[i])
      return false;
    if (launch->cluster[0] && launch->grid[i] % launch->cluster[i]) return false;
  }
  uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
  return threads <= (declared->max_threads ? declared->max_threads : IR_MAX_BLOCK_THREADS) &&
         launch->dynamic_shared <= HOST_MAX_SHARED_END - IR_SHARED_START &&
         launch->cluster[0] * launch->cluster[1] * launch->cluster[2] <= HOST_MAX_CLUSTER;
}

static parameter_buffer *new_buffer(const host_call *call, size_t size) {
  parameter_buffer *buffer = host_family_allocate(call->launch, sizeof *buffer + size);
  buffer->self = buffer;
  buffer->size = size;
  const device_monitor *monitor = call->launch->host->options.monitor;
  if (monitor && size)
    monitor->lend(call->step->cta, host_call_thread(call), DEVICE_LOAN_PARAMETERS,
                  (uintptr_t)buffer->bytes, size);
  return buffer;
}

static parameter_buffer *buffer_at(uint64_t address) {
  parameter_buffer *buffer = (parameter_buffer *)(address - offsetof(parameter_buffer, bytes));
  return address && buffer->self == buffer ? buffer : NULL;
}

static status launch_buffer(const host_call *call, parameter_buffer *buffer, uint64_t stream) {
  device_launch *launch = &buffer->work.launch;
  if (!launch->kernel) return fail(call, INVALID_FUNCTION);
  const ir_kernel *declared = &host_kernel_symbol(launch->kernel)->kernel;
  memcpy(launch->cluster, declared->required_cluster, sizeof launch->cluster);
  if (!is_valid_shape(launch, declared)) return fail(call, INVALID_CONFIGURATION);
  if (buffer->size < declared->param_bytes) return fail(call, INVALID_VALUE);
  buffer->self = NULL;
  launch->params = buffer->bytes;
  launch->priority = (int)call->launch->job.level - HOST_LEVEL_NORMAL;
  return add_work(call, stream, &buffer->work);
}

// (void *kernel, dim3 grid, dim3 block, unsigned shared)
HOST_BUILTIN(get_parameter_buffer_v2, 2) {
  device_kernel *kernel = take_kernel(call);
  parameter_buffer *buffer =
      new_buffer(call, kernel ? host_kernel_symbol(kernel)->kernel.param_bytes : MAX_PARAM_BYTES);
  buffer->work.launch.kernel = kernel;
  take_shape(call, &buffer->work.launch);
  return (uint64_t)buffer->bytes;
}

// (void *buffer, cudaStream_t)
HOST_BUILTIN(launch_device_v2, 1) {
  parameter_buffer *buffer = buffer_at(host_take_u64(call));
  return buffer ? launch_buffer(call, buffer, host_take_u64(call)) : fail(call, INVALID_VALUE);
}

// (size_t alignment, size_t size)
HOST_BUILTIN(get_parameter_buffer, 2) {
  host_take_u64(call);
  uint64_t size = host_take_u64(call);
  return size <= MAX_PARAM_BYTES ? (uint64_t)new_buffer(call, size)->bytes : 0;
}

// (void *kernel, void *buffer, dim3 grid, dim3 block, unsigned shared, cudaStream_t)
HOST_BUILTIN(launch_device, 1) {
  device_kernel *kernel = take_kernel(call);
  uint64_t address = host_take_u64(call);
  parameter_buffer *buffer = address ? buffer_at(address) : new_buffer(call, 0);
  if (!buffer) return fail(call, INVALID_VALUE);
  buffer->work.launch.kernel = kernel;
  take_shape(call, &buffer->work.launch);
  return launch_buffer(call, buffer, host_take_u64(call));
}

// Streams and events.

// (handle *made, unsigned flags)
HOST_BUILTIN(create_handle, 1) {
  uint64_t made = host_take_u64(call);
  return GIVE(call, uint64_t, made, host_family_new_handle(call->launch));
}

HOST_BUILTIN(destroy_handle, 1) {
  return host_family_is_handle(call->launch, host_take_u64(call)) ? SUCCESS
                                                                  : fail(call, INVALID_HANDLE);
}

// The tail and fire-and-forget streams take no part in events.
static bool can_pair(const host_call *call, uint64_t event, uint64_t stream) {
  return host_family_is_handle(call->launch, event) && is_stream(call, stream) &&
         stream != HOST_STREAM_TAIL && stream != HOST_STREAM_DETACHED;
}

// (cudaEvent_t, cudaStream_t, ...)
HOST_BUILTIN(record_event, 1) {
  uint64_t event = host_take_u64(call), stream = host_take_u64(call);
  if (!can_pair(call, event, stream)) return fail(call, INVALID_VALUE);
  host_caller caller = caller_of(call);
  host_family_record(&caller, event, stream);
  return SUCCESS;
}

// (cudaStream_t, cudaEvent_t, unsigned flags)
HOST_BUILTIN(await_event, 1) {
  uint64_t stream = host_take_u64(call), event = host_take_u64(call);
  if (!can_pair(call, event, stream)) return fail(call, INVALID_VALUE);
  host_caller caller = caller_of(call);
  host_family_await(&caller, stream, event);
  return SUCCESS;
}

// Memory.

// (void **address, size_t bytes)
HOST_BUILTIN(allocate, 1) {
  uint64_t result = host_take_u64(call);
  if (!result) return fail(call, INVALID_VALUE);
  uint64_t address =
      host_monitor_allocate(call->step->cta, host_call_thread(call), host_take_u64(call), 16);
  return address ? GIVE(call, uint64_t, result, address) : fail(call, OUT_OF_MEMORY);
}

HOST_BUILTIN(release, 1) {
  return host_monitor_release(call->step->cta, host_call_thread(call), host_take_u64(call))
             ? SUCCESS
             : fail(call, INVALID_VALUE);
}

// A bad pointer should fault in the kernel, not later in the copy.
static void touch_ends(const device_transfer *t, const device_box *box) {
  const volatile char *bytes = (const char *)box->address;
  (void)bytes[0];
  (void)bytes[(t->depth - 1) * box->slice_pitch + (t->height - 1) * box->row_pitch + t->width - 1];
}

static status add_transfer(const host_call *call, const device_transfer *t, uint64_t stream) {
  if (!t->width || !t->height || !t->depth) return SUCCESS;
  if (t->height > 1 &&
      (t->to.row_pitch < t->width || (!t->fill_size && t->from.row_pitch < t->width)))
    return fail(call, INVALID_PITCH);
  touch_ends(t, &t->to);
  if (!t->fill_size) touch_ends(t, &t->from);
  host_child_work *work = host_family_allocate(call->launch, sizeof *work);
  work->transfer = *t;
  return add_work(call, stream, work);
}

// (void *to, [size_t pitch,] void *from, [size_t pitch,] size_t width, [size_t height,] kind,
// stream) (void *to, [size_t pitch,] int value, size_t width, [size_t height,] stream)
static status take_transfer(host_call *call, bool is_fill, bool has_rows) {
  device_transfer t = {.height = 1, .depth = 1, .fill_size = is_fill};
  t.to.address = host_take_u64(call);
  if (has_rows) t.to.row_pitch = host_take_u64(call);
  if (is_fill) t.fill = host_take_u32(call) & 0xff;
  if (!is_fill) t.from.address = host_take_u64(call);
  if (!is_fill && has_rows) t.from.row_pitch = host_take_u64(call);
  t.width = host_take_u64(call);
  if (has_rows) t.height = host_take_u64(call);
  if (!is_fill) host_take_u32(call);
  return add_transfer(call, &t, host_take_u64(call));
}

HOST_BUILTIN(copy, 1) {
  return take_transfer(call, false, false);
}

HOST_BUILTIN(copy_2d, 1) {
  return take_transfer(call, false, true);
}

HOST_BUILTIN(fill, 1) {
  return take_transfer(call, true, false);
}

HOST_BUILTIN(fill_2d, 1) {
  return take_transfer(call, true, true);
}

// One side of a cudaMemcpy3DParms.
typedef struct copy_side {
  uint64_t array, x, y, z;
  uint64_t address, pitch, width, height;
} copy_side;

static device_box box_of(const copy_side *side) {
  uint64_t slice = side->pitch * side->height;
  return (device_box){side->address + side->z * slice + side->y * side->pitch + side->x,
                      side->pitch, slice};
}

// (const cudaMemcpy3DParms *, cudaStream_t)
HOST_BUILTIN(copy_3d, 1) {
  const struct {
    copy_side from, to;
    uint64_t width, height, depth;
  } *p = (const void *)host_take_u64(call);
  if (!p || p->from.array || p->to.array) return fail(call, INVALID_VALUE);
  device_transfer t = {.to = box_of(&p->to),
                       .from = box_of(&p->from),
                       .width = p->width,
                       .height = p->height,
                       .depth = p->depth};
  return add_transfer(call, &t, host_take_u64(call));
}

// (cudaPitchedPtr, int value, cudaExtent, cudaStream_t)
HOST_BUILTIN(fill_3d, 1) {
  copy_side side = {.address = host_take_u64(call)};
  side.pitch = host_take_u64(call);
  side.width = host_take_u64(call);
  side.height = host_take_u64(call);
  device_transfer t = {.to = box_of(&side), .fill_size = 1, .fill = host_take_u32(call) & 0xff};
  t.width = host_take_u64(call);
  t.height = host_take_u64(call);
  t.depth = host_take_u64(call);
  return add_transfer(call, &t, host_take_u64(call));
}

// Errors and queries. A kernel sees one device, its own.

HOST_BUILTIN(peek_at_last_error, 1) {
  host_caller caller = caller_of(call);
  return host_family_error(&caller);
}

HOST_BUILTIN(get_last_error, 1) {
  host_caller caller = caller_of(call);
  uint32_t error = host_family_error(&caller);
  if (error) host_family_set_error(&caller, SUCCESS);
  return error;
}

static const device_answers *answers_of(const host_call *call) {
  const device_answers *answers = call->launch->host->options.answers;
  if (!answers) host_fault_raise(call->step->cta, IR_FAULT_INSTRUCTION);
  return answers;
}

HOST_BUILTIN(get_error_name, 2) {
  return (uint64_t)answers_of(call)->error_name((int)host_take_u32(call));
}

HOST_BUILTIN(get_error_string, 2) {
  return (uint64_t)answers_of(call)->error_string((int)host_take_u32(call));
}

HOST_BUILTIN(get_version, 1) {
  uint64_t result = host_take_u64(call);
  return GIVE(call, int, result, answers_of(call)->version);
}

// (int *value, cudaDeviceAttr, int device)
HOST_BUILTIN(get_attribute, 1) {
  uint64_t result = host_take_u64(call);
  int attribute = (int)host_take_u32(call), value = 0;
  if (host_take_u32(call) != 0) return fail(call, INVALID_DEVICE);
  if (!answers_of(call)->attribute(attribute, &value)) return fail(call, INVALID_VALUE);
  return GIVE(call, int, result, value);
}

// The device's number, and the default cache and shared memory settings.
HOST_BUILTIN(give_zero, 1) {
  uint64_t result = host_take_u64(call);
  return GIVE(call, int, result, 0);
}

// The number of devices, and the four-byte bank size.
HOST_BUILTIN(give_one, 1) {
  uint64_t result = host_take_u64(call);
  return GIVE(call, int, result, 1);
}

// (size_t *value, cudaLimit)
HOST_BUILTIN(get_limit, 1) {
  static const device_limit limits[] = {DEVICE_LIMIT_STACK, DEVICE_LIMIT_PRINTF, DEVICE_LIMIT_HEAP};
  uint64_t result = host_take_u64(call);
  uint32_t limit = host_take_u32(call);
  device *d = &call->launch->host->base;
  if (limit >= COUNT_OF(limits)) return fail(call, UNSUPPORTED_LIMIT);
  return GIVE(call, uint64_t, result, d->ops->get_limit(d, limits[limit]));
}

static void *parse_kernel(void *context) {
  device_kernel *kernel = context;
  diag error;
  return host_module_kernel(kernel->module, kernel->view.symbol, NULL, &error);
}

// The calling thread's stack may be too small for the parser, so another thread does that.
static const device_kernel *take_parsed_kernel(host_call *call) {
  void *kernel = take_kernel(call);
  pthread_t thread;
  if (!kernel || !host_thread_start(&thread, parse_kernel, kernel)) return NULL;
  pthread_join(thread, &kernel);
  return kernel;
}

// (cudaFuncAttributes *, const void *kernel)
HOST_BUILTIN(get_kernel_attributes, 1) {
  typedef struct attributes {
    uint64_t shared_bytes, constant_bytes, local_bytes;
    uint32_t max_threads, registers, ptx_version, binary_version, cache_mode, max_dynamic_shared;
  } attributes;
  attributes *result = (attributes *)host_take_u64(call);
  const device_kernel *kernel = take_parsed_kernel(call);
  if (!kernel || !result) return fail(call, kernel ? INVALID_VALUE : INVALID_FUNCTION);
  const ir_program *program = kernel->view.program;
  uint32_t max_threads = host_kernel_symbol(kernel)->kernel.max_threads;
  *result = (attributes){.shared_bytes = program->shared_bytes,
                         .local_bytes = program->stack_bytes,
                         .max_threads = max_threads ? max_threads : IR_MAX_BLOCK_THREADS,
                         .registers = ASSUMED_REGISTERS,
                         .ptx_version = program->module->target,
                         .binary_version = PTX_HIGHEST_TARGET,
                         .max_dynamic_shared = DEFAULT_SHARED_BYTES - program->shared_bytes};
  VEC_EACH (symbol, &program->module->symbols) {
    if (symbol->kind == IR_IS_VARIABLE && symbol->variable.space == IR_SPACE_CONST)
      result->constant_bytes += symbol->variable.size;
  }
  return SUCCESS;
}

// (int *blocks, const void *kernel, int threads, size_t dynamic_shared, ...)
HOST_BUILTIN(get_occupancy, 1) {
  uint64_t result = host_take_u64(call);
  const device_kernel *kernel = take_parsed_kernel(call);
  int threads = (int)host_take_u32(call);
  if (!kernel || threads <= 0) return fail(call, kernel ? INVALID_VALUE : INVALID_FUNCTION);
  uint64_t shared_end = kernel->view.program->dynamic_shared + host_take_u64(call);
  return GIVE(call, int, result, host_blocks_per_sm((uint32_t)threads, shared_end));
}

static const host_builtin_entry calls[] = {
    {"GetParameterBufferV2", get_parameter_buffer_v2},
    {"LaunchDeviceV2", launch_device_v2},
    {"GetParameterBuffer", get_parameter_buffer},
    {"LaunchDevice", launch_device},
    {"StreamCreateWithFlags", create_handle},
    {"StreamDestroy", destroy_handle},
    {"StreamWaitEvent", await_event},
    {"EventCreateWithFlags", create_handle},
    {"EventDestroy", destroy_handle},
    {"EventRecord", record_event},
    {"EventRecordWithFlags", record_event},
    {"Malloc", allocate},
    {"Free", release},
    {"MemcpyAsync", copy},
    {"Memcpy2DAsync", copy_2d},
    {"Memcpy3DAsync", copy_3d},
    {"MemsetAsync", fill},
    {"Memset2DAsync", fill_2d},
    {"Memset3DAsync", fill_3d},
    {"PeekAtLastError", peek_at_last_error},
    {"GetLastError", get_last_error},
    {"GetErrorName", get_error_name},
    {"GetErrorString", get_error_string},
    {"RuntimeGetVersion", get_version},
    {"DeviceGetAttribute", get_attribute},
    {"GetDevice", give_zero},
    {"DeviceGetCacheConfig", give_zero},
    {"GetDeviceCount", give_one},
    {"DeviceGetSharedMemConfig", give_one},
    {"DeviceGetLimit", get_limit},
    {"FuncGetAttributes", get_kernel_attributes},
    {"OccupancyMaxActiveBlocksPerMultiprocessor", get_occupancy},
    {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", get_occupancy},
};

static const char *after_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// With `_ptsz` the default stream is the thread's own, and the block's is only stricter.
ir_meaning *host_runtime_call(const char *name) {
  const char *stem = after_prefix(name, "__cudaCDP2");
  if (!stem) stem = after_prefix(name, "cuda");
  for (unsigned i = 0; stem && i < COUNT_OF(calls); i++) {
    const char *suffix = after_prefix(stem, calls[i].name);
    if (suffix && (!*suffix || strcmp(suffix, "_ptsz") == 0)) return calls[i].meaning;
  }
  return NULL;
}
