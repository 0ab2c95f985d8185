// What the runtime needs from something that runs kernels. Any thread may call any function.
// A device address is a number: the runtime reaches its bytes only through the device.
#pragma once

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
} device_options;

typedef enum device_memory_kind {
  DEVICE_MEMORY_PRIVATE, // cudaMalloc
  DEVICE_MEMORY_MANAGED, // the host may use the address too
  DEVICE_MEMORY_PINNED,  // likewise
} device_memory_kind;

typedef enum device_limit {
  DEVICE_LIMIT_STACK,
  DEVICE_LIMIT_HEAP,
  DEVICE_LIMIT_PRINTF
} device_limit;

typedef struct device_kernel_info {
  uint32_t shared_bytes, local_bytes; // static
} device_kernel_info;

typedef struct device_result {
  ir_fault fault;
  bool not_compiled; // the kernel could not be made runnable
  diag message;      // for either: names the kernel
  // What the kernel printed and what its assertions said, or NULL. The receiver frees them.
  char *output, *error_output;
  size_t output_length; // `%c` can print a NUL
} device_result;

// Work that the device does in the background. `done` is called once, on any thread, perhaps before
// the submitting call returns. It may submit more work and must not wait.
typedef struct device_completion {
  void (*done)(void *context, device_result *result);
  void *context;
  void *tag; // for the monitor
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
  // Kernels launched from now on may use this part of the program's own memory.
  void (*expose)(device *d, uint64_t address, uint64_t bytes);

  // Addresses with nothing behind them, at `wanted` if that is possible. 0 if there is no room.
  uint64_t (*reserve)(device *d, uint64_t bytes, uint64_t alignment, uint64_t wanted);
  void (*unreserve)(device *d, uint64_t address, uint64_t bytes);
  // Zeroed memory with no address, as a file descriptor that can be passed to another process and
  // mapped there. -1 when out of memory. Mappings keep the memory alive after it is destroyed.
  int (*create)(device *d, uint64_t bytes);
  void (*destroy)(device *d, int memory, uint64_t bytes);
  // Maps memory at reserved addresses, with no access.
  bool (*map)(device *d, uint64_t address, uint64_t bytes, int memory, uint64_t offset);
  bool (*protect)(device *d, uint64_t address, uint64_t bytes, device_access access);
  // The addresses stay reserved.
  bool (*unmap)(device *d, uint64_t address, uint64_t bytes);

  // Lets other processes attach an allocation. Its pages are moved, so no work may be in flight.
  bool (*share)(device *d, uint64_t address, uint64_t bytes, device_export *name);
  // The allocation's address in this process, or 0 if the name is not that of a live process's.
  uint64_t (*attach)(device *d, const device_export *name);
  void (*detach)(device *d, uint64_t address, uint64_t bytes);
} device_mapping_ops;

typedef struct device_ops {
  // Waits for work in flight.
  void (*close)(device *d);
  void (*memory_info)(device *d, uint64_t *free_bytes, uint64_t *total_bytes);
  bool (*set_limit)(device *d, device_limit limit, uint64_t bytes);
  uint64_t (*get_limit)(device *d, device_limit limit);
  // Restores the limits and empties the kernels' heap. No work is in flight.
  void (*reset)(device *d);

  // Zeroed, and aligned to 512 bytes. 0 when out of memory.
  uint64_t (*allocate)(device *d, uint64_t bytes, device_memory_kind kind);
  void (*release)(device *d, uint64_t address, uint64_t bytes);
  const device_mapping_ops *mapping;

  // Allocates and initialises the module's variables. `source` outlives the result.
  device_module *(*load)(device *d, const ptx_module *source, diag *error);
  void (*unload)(device *d, device_module *module);
  // Makes a module that has just been loaded use the managed variables of another with the same
  // source. Either may be unloaded first.
  void (*share_managed)(device_module *module, device_module *home);
  uint64_t (*variable_address)(device_module *module, uint32_t symbol);
  // Parses the kernel on first use. It belongs to the module.
  device_kernel *(*kernel)(device_module *module, uint32_t symbol, device_kernel_info *info,
                           diag *error);

  // Work in flight runs in any order and all of it makes progress; ordering is the runtime's job.
  // The runtime has checked the arguments against the device's limits.
  void (*launch)(device *d, const device_launch *launch, device_completion completion);
  void (*transfer)(device *d, const device_transfer *transfer, device_completion completion);

  // Returns once `ready` does; the calling thread may do the device's work meanwhile. `ready` is
  // asked again after every completion and every `wake`, on any thread. No lock that it takes may
  // be held while submitting work or waiting.
  void (*wait)(device *d, bool (*ready)(void *context), void *context);
  void (*wake)(device *d);
} device_ops;

struct device {
  const device_ops *ops;
  const char *name; // "cpu" or "ref"
  unsigned threads;
};

// Starts no thread until there is work.
device *device_open(const char *name, const device_options *options, diag *error);
