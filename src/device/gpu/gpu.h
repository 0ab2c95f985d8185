// What the files of the GPU device share. All of a program's contexts live in the GPU's primary
// one.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "device/device.h"
#include "device/gpu/driver.h"

typedef struct gpu_queue gpu_queue;
typedef struct gpu_block gpu_block;
typedef struct gpu_physical gpu_physical;

typedef struct gpu_device {
  device base;
  gpu_driver cu;
  CUdevice handle;
  char name[256];
  int attributes[CU_DEVICE_ATTRIBUTE_MAX];
  void (*log)(const char *line);
  gpu_queue *queue;
  atomic_bool needs_reset; // a fault, a changed limit or a used heap outlasts anything less

  pthread_mutex_t lock;   // for the rest
  CUcontext context;      // made on first use, which takes the driver a third of a second
  _Atomic uint64_t epoch; // unique to the context; 0 while there is none
  void *blocks;           // a search tree of allocations and arrays
  gpu_block *doomed;      // to be freed when the GPU is idle
  _Atomic unsigned array_count;
  gpu_physical *physicals;
} gpu_device;

static inline gpu_device *gpu_of(device *d) {
  return (gpu_device *)d;
}

// The driver, with the context current on this thread. If no context can be made, its calls fail.
const gpu_driver *gpu_enter(gpu_device *gpu);

// memory.c

// Memory, or the addresses of an array.
struct gpu_block {
  uint64_t address, bytes;
  device_memory_kind kind;
  CUarray array;           // or NULL
  CUmipmappedArray mipmap; // in the block of its first level
  bool is_level;
  uint64_t row_pitch, slice_pitch;
  gpu_block *next_doomed;
};

void gpu_add_block(gpu_device *gpu, gpu_block block);
// All zero if no array has the address.
gpu_block gpu_find_array(gpu_device *gpu, uint64_t address);
uint64_t gpu_allocate(device *d, uint64_t bytes, device_memory_kind kind);
void gpu_release(device *d, uint64_t address, uint64_t bytes);
void gpu_free_doomed(gpu_device *gpu);

// mapping.c and texture.c

extern const device_mapping_ops gpu_mapping_ops;
extern const device_texture_ops gpu_texture_ops;

// module.c

device_module *gpu_load(device *d, const ptx_module *source, diag *error);
void gpu_unload(device *d, device_module *module);
uint64_t gpu_variable_address(device_module *module, uint32_t symbol);
device_kernel *gpu_kernel(device_module *module, uint32_t symbol, device_kernel_info *info,
                          diag *error);
void gpu_launch(device *d, const device_launch *launch, device_completion completion);

// transfer.c

void gpu_transfer(device *d, const device_transfer *transfer, device_completion completion);
