// Occupancy, as on an H100.
#include "base/bits.h"
#include "cuda/launch.h"
#include "cuda/registry.h"
#include "runtime/attributes.h"

static CUresult check_flags(unsigned flags) {
  return flags & ~CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func,
                                                              int blockSize, size_t dynamicSMemSize,
                                                              unsigned flags) {
  rt_function *function;
  RT_TRY(cuda_function(func, &function));
  RT_TRY(check_flags(flags));
  if (blockSize <= 0) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(numBlocks, rt_occupancy(function, blockSize, dynamicSMemSize));
}
CUDA_ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
           cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags);

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                              dynamicSMemSize, 0);
}
CUDA_ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
           cuOccupancyMaxActiveBlocksPerMultiprocessor);

// The program's function may call CUDA.
static size_t ask_shared(CUoccupancyB2DSize shared_for, unsigned threads) {
  rt_unlock();
  size_t bytes = shared_for((int)threads);
  rt_lock();
  return bytes;
}

// The largest block size among those that keep the most threads on a processor.
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *minGridSize, int *blockSize,
                                                   CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit,
                                                   unsigned flags) {
  rt_function *function;
  RT_TRY(cuda_function(func, &function));
  RT_TRY(check_flags(flags));
  if (blockSizeLimit < 0) return CUDA_ERROR_INVALID_VALUE;
  unsigned limit = function->max_threads, best_threads = 0, best_blocks = 0;
  if (blockSizeLimit) limit = MIN_OF(limit, (unsigned)blockSizeLimit);
  for (unsigned warps = divide_up(limit, IR_WARP_SIZE); warps > 0; warps--) {
    unsigned threads = MIN_OF(limit, warps * IR_WARP_SIZE);
    if (blockSizeToDynamicSMemSize)
      dynamicSMemSize = ask_shared(blockSizeToDynamicSMemSize, threads);
    unsigned blocks = rt_occupancy(function, threads, dynamicSMemSize);
    if (blocks * threads <= best_blocks * best_threads) continue;
    best_blocks = blocks;
    best_threads = threads;
  }
  RT_TRY(CUDA_GIVE(minGridSize, best_blocks * RT_LIMIT(MULTIPROCESSOR_COUNT)));
  return CUDA_GIVE(blockSize, best_threads);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(
      minGridSize, blockSize, func, blockSizeToDynamicSMemSize, dynamicSMemSize, blockSizeLimit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, CUfunction func,
                                                 int numBlocks, int blockSize) {
  int most;
  RT_TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(&most, func, blockSize, 0));
  if (numBlocks <= 0 || numBlocks > most) return CUDA_ERROR_INVALID_VALUE;
  rt_function *function;
  RT_TRY(cuda_function(func, &function));
  return CUDA_GIVE(dynamicSmemSize, rt_occupancy_spare_shared(function, numBlocks));
}
CUDA_ALIAS(cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock);

CUresult cuOccupancyMaxPotentialClusterSize(int *clusterSize, CUfunction func,
                                            const CUlaunchConfig *config) {
  rt_launch launch;
  RT_TRY(cuda_launch_shape(config, &launch));
  RT_TRY(cuda_function(func, &launch.function));
  return CUDA_GIVE(clusterSize, rt_largest_cluster(launch.function));
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func,
                                      const CUlaunchConfig *config) {
  rt_launch launch;
  RT_TRY(cuda_launch_shape(config, &launch));
  RT_TRY(cuda_function(func, &launch.function));
  RT_TRY(rt_launch_check(&launch));
  if (!launch.cluster[0]) return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  return CUDA_GIVE(numClusters, rt_occupancy_clusters(&launch));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *clusterSize, const void *func,
                                                 const cudaLaunchConfig_t *launchConfig) {
  if (!launchConfig) return cudaErrorInvalidValue;
  CUlaunchConfig config = cuda_launch_config(launchConfig);
  return cuOccupancyMaxPotentialClusterSize(clusterSize, (CUfunction)func, &config);
}

cudaError_t cudaOccupancyMaxActiveClusters(int *numClusters, const void *func,
                                           const cudaLaunchConfig_t *launchConfig) {
  if (!launchConfig) return cudaErrorInvalidValue;
  CUlaunchConfig config = cuda_launch_config(launchConfig);
  return cuOccupancyMaxActiveClusters(numClusters, (CUfunction)func, &config);
}
