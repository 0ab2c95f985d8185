#include "runtime/launch.h"

#include <string.h>

#include "base/bits.h"
#include "runtime/attributes.h"

// How an H100 hands out a processor's resources.
enum {
  PARTITIONS = 4,      // each has a quarter of the registers, and holds whole warps
  REGISTER_UNIT = 256, // for each warp
  SHARED_UNIT = 128,   // bytes, for each block
  MOST_CLUSTERED_BLOCKS = 8,
  PORTABLE_CLUSTER = 8,
  LARGEST_CLUSTER = 16,
};

// A cluster lies inside one group of processors.
static const unsigned processor_groups[] = {16, 16, 16, 16, 16, 16, 18, 18};

static uint64_t volume(const uint32_t size[3]) {
  return (uint64_t)size[0] * size[1] * size[2];
}

static unsigned warps_by_registers(const rt_function *function) {
  unsigned each = align_up((uint64_t)function->registers * IR_WARP_SIZE, REGISTER_UNIT);
  return RT_LIMIT(MAX_REGISTERS_PER_MULTIPROCESSOR) / PARTITIONS / each * PARTITIONS;
}

unsigned rt_most_threads(const rt_function *function) {
  const ir_kernel *declared = function->declared;
  unsigned most = declared->max_threads;
  if (!most) most = warps_by_registers(function) * IR_WARP_SIZE;
  return MIN_OF(most, RT_LIMIT(MAX_THREADS_PER_BLOCK));
}

unsigned rt_occupancy(const rt_function *function, unsigned threads, size_t dynamic_shared) {
  if (threads == 0 || threads > RT_LIMIT(MAX_THREADS_PER_BLOCK)) return 0;
  if (dynamic_shared > function->max_dynamic_shared) return 0;
  unsigned warps =
      MIN_OF(warps_by_registers(function), RT_LIMIT(MAX_THREADS_PER_MULTIPROCESSOR) / IR_WARP_SIZE);
  unsigned by_warps = warps / divide_up(threads, IR_WARP_SIZE);
  uint64_t shared = align_up(function->info.shared_bytes + dynamic_shared +
                                 RT_LIMIT(RESERVED_SHARED_MEMORY_PER_BLOCK),
                             SHARED_UNIT);
  unsigned by_shared = RT_LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared;
  return MIN_OF(MIN_OF(by_warps, by_shared), RT_LIMIT(MAX_BLOCKS_PER_MULTIPROCESSOR));
}

size_t rt_occupancy_spare_shared(const rt_function *function, unsigned blocks) {
  unsigned each = RT_LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / blocks & ~(SHARED_UNIT - 1U);
  // An H100's answer leaves out the memory that it reserves for each block.
  unsigned taken = function->info.shared_bytes;
  return each < taken ? 0 : MIN_OF(each - taken, function->max_dynamic_shared);
}

unsigned rt_largest_cluster(const rt_function *function) {
  if (function->required_cluster[0]) return volume(function->required_cluster);
  unsigned most = function->allows_large_clusters ? LARGEST_CLUSTER : PORTABLE_CLUSTER;
  unsigned declared = function->declared->max_cluster_rank;
  return declared ? MIN_OF(most, declared) : most;
}

unsigned rt_occupancy_clusters(const rt_launch *launch) {
  unsigned blocks = rt_occupancy(launch->function, volume(launch->block), launch->dynamic_shared);
  blocks = MIN_OF(blocks, MOST_CLUSTERED_BLOCKS);
  unsigned clusters = 0;
  for (size_t i = 0; i < COUNT_OF(processor_groups); i++)
    clusters += processor_groups[i] * blocks / volume(launch->cluster);
  return clusters;
}

bool rt_launch_fits_device(const rt_launch *launch) {
  for (int i = 0; i < 3; i++)
    if (launch->grid[i] - 1 >= (unsigned)rt_limits[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i] ||
        launch->block[i] - 1 >= (unsigned)rt_limits[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i])
      return false;
  return volume(launch->block) <= RT_LIMIT(MAX_THREADS_PER_BLOCK);
}

static CUresult check_shape(const rt_launch *launch) {
  const ir_kernel *declared = launch->function->declared;
  uint64_t threads = volume(launch->block);
  if (!rt_launch_fits_device(launch) ||
      (declared->max_threads && threads > declared->max_threads) ||
      (declared->required_block[0] &&
       memcmp(launch->block, declared->required_block, sizeof launch->block) != 0))
    return CUDA_ERROR_INVALID_VALUE;
  return threads > launch->function->max_threads ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                                 : CUDA_SUCCESS;
}

static CUresult check_cluster(rt_launch *launch) {
  const rt_function *function = launch->function;
  const uint32_t *required = function->required_cluster;
  bool given = launch->cluster[0] || launch->cluster[1] || launch->cluster[2];
  if (!given && !required[0])
    return function->declared->explicit_cluster ? CUDA_ERROR_INVALID_CLUSTER_SIZE : CUDA_SUCCESS;
  if (!given) memcpy(launch->cluster, required, sizeof launch->cluster);
  for (int i = 0; i < 3; i++) {
    if (!launch->cluster[i] || launch->cluster[i] > LARGEST_CLUSTER ||
        (!function->declared->blocks_are_clusters && launch->grid[i] % launch->cluster[i]) ||
        (required[0] && launch->cluster[i] != required[i]))
      return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  uint64_t size = volume(launch->cluster);
  bool allowed = size <= rt_largest_cluster(function) &&
                 (size <= PORTABLE_CLUSTER || function->allows_large_clusters);
  return allowed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

CUresult rt_launch_check(rt_launch *launch) {
  launch->function_id = launch->function->object.id;
  RT_TRY(check_shape(launch));
  if (launch->dynamic_shared > launch->function->max_dynamic_shared)
    return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(check_cluster(launch));
  if (!launch->cooperative) return CUDA_SUCCESS;
  uint64_t room = rt_occupancy(launch->function, volume(launch->block), launch->dynamic_shared);
  return volume(launch->grid) > room * RT_LIMIT(MULTIPROCESSOR_COUNT)
             ? CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE
             : CUDA_SUCCESS;
}

bool rt_launch_has_code(const rt_launch *launch) {
  return rt_object_is(launch->function, &rt_function_class) &&
         launch->function->object.id == launch->function_id;
}

CUresult rt_launch_pack(const rt_function *function, void *const *arguments, char *bytes) {
  const ir_kernel *declared = function->declared;
  if (declared->param_bytes > RT_MAX_PARAMETER_BYTES || (declared->params.count && !arguments))
    return CUDA_ERROR_INVALID_VALUE;
  memset(bytes, 0, declared->param_bytes);
  for (uint32_t i = 0; i < declared->params.count; i++) {
    const ir_parameter *parameter = &declared->params.items[i];
    if (!arguments[i]) return CUDA_ERROR_INVALID_VALUE;
    memcpy(bytes + parameter->offset, arguments[i], parameter->size);
  }
  return CUDA_SUCCESS;
}
