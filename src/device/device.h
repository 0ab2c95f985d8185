// What the runtime needs from something that runs kernels. Any thread may call any function.
// A device address is a number: the runtime reaches its bytes only through the device.
#pragma once

#include <cuda.h>

#include "device/monitor.h"
#include "ptx/ptx.h"

typedef struct device device;
typedef struct device_module device_module;
typedef struct device_kernel device_kernel;

// What kernels can ask the CUDA runtime. The functions take no lock and need little stack.
typedef struct device_answers {
  bool (*attribute)(int attribute, int *value);
  const char *(*error_name)(int error), *(*error_string)(int error);
  int version;
} device_answers;

// A stretch of a device's time, for a timeline. Times are device_now's.
typedef struct device_span {
  const char *name, *place;
  uint64_t start, end;
  uint64_t bytes;               // of a transfer
  const uint32_t *grid, *block; // of a launch; otherwise NULL
} device_span;

typedef struct device_options {
  unsigned threads; // 0: as many as the CPU affinity and the cgroup quota allow
  // Gets one line, with no newline, about how each kernel is run. NULL for none.
  void (*log)(const char *line);
  const char *cache_folder;      // for compiled kernels; NULL for none
  const char *plugin_folder;     // where the compiler plug-in is
  bool always_compile;           // cpu: never interpret a small first launch
  bool perf_map;                 // cpu: name compiled kernels for perf
  const device_answers *answers; // NULL makes asking an illegal instruction
  const device_monitor *monitor; // or NULL
  bool shuffles;                 // run blocks and warps in the order that `seed` stands for
  uint64_t seed;
  void (*trace)(const device_span *span); // for work that a device adds of its own; or NULL
} device_options;

typedef enum device_memory_kind {
  DEVICE_MEMORY_PRIVATE, // cudaMalloc
  DEVICE_MEMORY_MANAGED, // the host may use the address too
  DEVICE_MEMORY_PINNED,  // likewise
} device_memory_kind;

typedef enum device_limit {
  DEVICE_LIMIT_STACK,
  DEVICE_LIMIT_HEAP,
  DEVICE_LIMIT_PRINTF,
  DEVICE_LIMIT_CHILD_LAUNCHES,
  DEVICE_LIMIT_COUNT
} device_limit;

typedef struct device_kernel_info {
  uint32_t shared_bytes, local_bytes; // static
  // Of a GPU's machine code; 0 where there is none.
  uint32_t registers, max_threads, ptx_target, binary_target;
} device_kernel_info;

typedef struct device_result {
  ir_fault fault;
  bool not_compiled; // the kernel could not be made runnable
  diag message;      // for either: names the kernel
  // What the kernel printed and what its assertions said, or NULL. The receiver frees them.
  char *output, *error_output;
  size_t output_length; // `%c` can print a NUL
  int driver_error;     // a GPU's CUresult, or 0
  // From a device that keeps order, for timed work: when it ran, and on which device.
  uint64_t start, end;
  const char *place;
} device_result;

// A device that keeps order takes work before the work that it follows is done, so that it need not
// fall idle in between. It gives each piece a ticket, which is never 0 and never given twice.
typedef uint64_t device_ticket;

typedef struct device_link {
  device_ticket ticket;
  bool is_shared; // something else may wait for that work too, and must not wait for this
} device_link;

// The work has the effect of running after all that it is linked to, and is reported after it.
typedef struct device_order {
  const device_link *links;
  unsigned link_count;
  bool is_timed;
  device_ticket ticket; // set by the device
} device_order;

// Work that the device does in the background. `done` is called once, on any thread, perhaps before
// the submitting call returns. It may submit more work and must not wait.
typedef struct device_completion {
  void (*done)(void *context, device_result *result);
  void *context;
  void *tag;           // for the monitor
  device_order *order; // for a device that keeps order, until the submitting call returns
} device_completion;

typedef struct device_launch {
  device_kernel *kernel;
  uint32_t grid[3], block[3];
  uint32_t cluster[3]; // 0, 0, 0 without clusters
  uint32_t dynamic_shared;
  uint32_t registers; // that a thread would have on a GPU, or 0; for the monitor
  bool cooperative;
  bool allows_misaligned;
  int priority;       // from 0 to -5; lower is sooner
  const void *params; // laid out as the ir_kernel says, and copied at once
} device_launch;

// A box of bytes. An address in a transfer may also be one of pageable host memory.
typedef struct device_box {
  uint64_t address, row_pitch, slice_pitch;
} device_box;

struct device_transfer {
  device_box to, from;
  uint64_t width, height, depth; // width in bytes; each at least 1
  unsigned fill_size;            // 0 to copy; or 1, 2, 4 to repeat that many bytes of `fill`
  uint32_t fill;
};

static inline device_transfer device_copy(uint64_t to, uint64_t from, uint64_t bytes) {
  return (device_transfer){
      .to = {.address = to}, .from = {.address = from}, .width = bytes, .height = 1, .depth = 1};
}

typedef enum device_access {
  DEVICE_ACCESS_NONE,
  DEVICE_ACCESS_READ,
  DEVICE_ACCESS_READ_WRITE,
} device_access;

// Names an allocation to other processes of the same user. Plain data.
typedef struct device_export {
  int32_t process, file;
  uint64_t file_id, offset, bytes;
} device_export;

// Memory other than plain allocations. Addresses and sizes of virtual memory are multiples of 64
// KiB.
typedef struct device_mapping_ops {
  // Kernels launched from now on may use this part of the host's memory; and the reverse.
  bool (*expose)(device *d, uint64_t address, uint64_t bytes);
  void (*withdraw)(device *d, uint64_t address);

  // Addresses with nothing behind them, at `wanted` if that is possible. 0 if there is no room.
  uint64_t (*reserve)(device *d, uint64_t bytes, uint64_t alignment, uint64_t wanted);
  void (*unreserve)(device *d, uint64_t address, uint64_t bytes);
  // Memory with no address, as a file descriptor. That of a host device can be passed to another
  // process and mapped there. -1 when out of memory. Mappings keep the memory alive after it is
  // destroyed.
  int (*create)(device *d, uint64_t bytes);
  void (*destroy)(device *d, int memory, uint64_t bytes);
  // Maps memory at reserved addresses, with no access.
  bool (*map)(device *d, uint64_t address, uint64_t bytes, int memory, uint64_t offset);
  bool (*protect)(device *d, uint64_t address, uint64_t bytes, device_access access);
  // The addresses stay reserved.
  bool (*unmap)(device *d, uint64_t address, uint64_t bytes);

  // These three are NULL on a device that shares nothing with other processes.
  // Lets other processes attach an allocation. Its pages are moved, so no work may be in flight.
  bool (*share)(device *d, uint64_t address, uint64_t bytes, device_export *name);
  // The allocation's address in this process, or 0 if the name is not that of a live process's.
  uint64_t (*attach)(device *d, const device_export *name);
  void (*detach)(device *d, uint64_t address, uint64_t bytes);
} device_mapping_ops;

// For a device whose arrays and textures are opaque. An array has addresses all the same, which
// only transfers can use, and `release` destroys it.
typedef struct device_array {
  const CUDA_ARRAY3D_DESCRIPTOR *descriptor;
  uint64_t row_pitch, slice_pitch, bytes;
  unsigned level, level_count; // of a mipmapped array; otherwise 0 and 0
  uint64_t first_level;        // its address, if `level` is not 0
} device_array;

typedef struct device_texture {
  const CUDA_RESOURCE_DESC *resource;
  uint64_t array;                      // stands in for the resource's array, or its first level
  const CUDA_TEXTURE_DESC *sampling;   // NULL for a surface
  const CUDA_RESOURCE_VIEW_DESC *view; // or NULL
} device_texture;

typedef struct device_texture_ops {
  uint64_t (*create_array)(device *d, const device_array *array); // 0 when out of memory
  CUresult (*create)(device *d, const device_texture *texture, uint64_t *handle);
  void (*destroy)(device *d, uint64_t handle, bool is_surface);
} device_texture_ops;

typedef struct device_ops {
  // Waits for work in flight.
  void (*close)(device *d);
  // `free_bytes` may be NULL.
  void (*memory_info)(device *d, uint64_t *free_bytes, uint64_t *total_bytes);
  bool (*set_limit)(device *d, device_limit limit, uint64_t bytes);
  uint64_t (*get_limit)(device *d, device_limit limit);
  // Restores the limits and empties the kernels' heap. No work is in flight.
  void (*reset)(device *d);

  // Aligned to 512 bytes, and on a host device zeroed. 0 when out of memory.
  uint64_t (*allocate)(device *d, uint64_t bytes, device_memory_kind kind);
  void (*release)(device *d, uint64_t address, uint64_t bytes);
  const device_mapping_ops *mapping;
  const device_texture_ops *textures; // NULL where kernels read an ir_texture

  // Allocates and initialises the module's variables. `source` outlives the result.
  device_module *(*load)(device *d, const ptx_module *source, diag *error);
  void (*unload)(device *d, device_module *module);
  // Makes a module that has just been loaded use the managed variables of another with the same
  // source. Either may be unloaded first. NULL on a device that cannot.
  void (*share_managed)(device_module *module, device_module *home);
  // 0 for a variable that the device does not let the host find.
  uint64_t (*variable_address)(device_module *module, uint32_t symbol);
  // Parses the kernel on first use. It belongs to the module.
  device_kernel *(*kernel)(device_module *module, uint32_t symbol, device_kernel_info *info,
                           diag *error);

  // Work in flight runs in any order that its links allow, and all of it makes progress.
  // The runtime has checked the arguments against the device's limits.
  void (*launch)(device *d, const device_launch *launch, device_completion completion);
  void (*transfer)(device *d, const device_transfer *transfer, device_completion completion);
  // Work that does nothing. NULL on a device that does not keep order.
  void (*mark)(device *d, device_completion completion);
  // Has the device print what finished kernels have printed. NULL if their results carry that.
  void (*flush)(device *d);
  // Makes later launches run on the device of this name, or with NULL on any. False if there is no
  // such device. NULL where there is no choice.
  bool (*prefer)(device *d, const char *name);

  // Returns once `ready` does; the calling thread may do the device's work meanwhile. `ready` is
  // asked again after every completion and every `wake`, on any thread. No lock that it takes may
  // be held while submitting work or waiting.
  void (*wait)(device *d, bool (*ready)(void *context), void *context);
  void (*wake)(device *d);
} device_ops;

struct device {
  const device_ops *ops;
  const char *name; // "cpu", "ref", "gpu" or "auto"
  unsigned threads;
  // Where the host cannot reach private memory: the GPU's name, and its answer for each
  // CUdevice_attribute. Otherwise NULL.
  const char *gpu_name;
  const int *gpu_attributes;
};

// `name` is that of a device, or two joined by +, which the `auto` device then chooses between.
// Starts no thread until there is work.
device *device_open(const char *name, const device_options *options, diag *error);
// Whether all the devices in a list of names can have a monitor.
bool device_can_be_monitored(const char *names, diag *error);
// Whether NVIDIA's driver can be loaded.
bool device_has_driver(diag *error);
// Whether device_open knows the name.
bool device_name_check(const char *name, diag *error);

// Nanoseconds on the monotonic clock.
uint64_t device_now(void);
