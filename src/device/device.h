// What the runtime needs from something that runs kernels. Any thread may call any function.
// A device address is a number: the runtime reaches its bytes only through the device.
#pragma once

#include "ir/execute.h"
#include "ptx/ptx.h"

typedef struct device device;
typedef struct device_module device_module;
typedef struct device_kernel device_kernel;

typedef struct device_options {
  unsigned threads; // 0: as many as the CPU affinity and the cgroup quota allow
  // Gets one line, with no newline, about how each kernel is run. NULL for none.
  void (*log)(const char *line);
  const char *cache_folder;  // for compiled kernels; NULL for none
  const char *plugin_folder; // where the compiler plug-in is
  bool always_compile;       // cpu: never interpret a small first launch
  bool perf_map;             // cpu: name compiled kernels for perf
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
} device_result;

// Work that the device does in the background. `done` is called once, on any thread, perhaps before
// the submitting call returns. It may submit more work and must not wait.
typedef struct device_completion {
  void (*done)(void *context, device_result *result);
  void *context;
} device_completion;

typedef struct device_launch {
  device_kernel *kernel;
  uint32_t grid[3], block[3];
  uint32_t cluster[3]; // 0, 0, 0 without clusters
  uint32_t dynamic_shared;
  bool cooperative;
  int priority;       // lower is sooner
  const void *params; // laid out as the ir_kernel says; kept by the caller until completion
} device_launch;

// A box of bytes. An address in a transfer may also be one of pageable host memory.
typedef struct device_box {
  uint64_t address, row_pitch, slice_pitch;
} device_box;

typedef struct device_transfer {
  device_box to, from;
  uint64_t width, height, depth; // width in bytes; each at least 1
  unsigned fill_size;            // 0 to copy; or 1, 2, 4 to repeat that many bytes of `fill`
  uint32_t fill;
} device_transfer;

typedef struct device_ops {
  void (*close)(device *d);
  void (*memory_info)(device *d, uint64_t *free_bytes, uint64_t *total_bytes);
  bool (*set_limit)(device *d, device_limit limit, uint64_t bytes);
  uint64_t (*get_limit)(device *d, device_limit limit);

  // Aligned to 512 bytes. 0 when out of memory.
  uint64_t (*allocate)(device *d, uint64_t bytes, device_memory_kind kind);
  void (*release)(device *d, uint64_t address, uint64_t bytes);

  // Allocates and initialises the module's variables. `source` outlives the result.
  device_module *(*load)(device *d, const ptx_module *source, diag *error);
  void (*unload)(device *d, device_module *module);
  uint64_t (*variable_address)(device_module *module, uint32_t symbol);
  // Parses the kernel on first use. It belongs to the module.
  device_kernel *(*kernel)(device_module *module, uint32_t symbol, device_kernel_info *info,
                           diag *error);

  // Work in flight runs in any order and all of it makes progress; ordering is the runtime's job.
  // The runtime has checked the arguments against the device's limits.
  void (*launch)(device *d, const device_launch *launch, device_completion completion);
  void (*transfer)(device *d, const device_transfer *transfer, device_completion completion);

  // Returns once `ready` does; the calling thread may do the device's work meanwhile. `ready` is
  // asked again after every completion and every `wake`, with no lock of the device held.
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
