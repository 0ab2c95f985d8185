// cuRAND's library makes the same numbers on the host as on a GPU, and the host can write to device
// memory. So a program that asks for a device's generator is given the host's.
#include <string.h>

#include "cuda/api.h"
#include "cuda/code/watch.h"
#include "runtime/observer.h"

enum { CURAND_INITIALIZATION_FAILED = 203, CURAND_LAUNCH_FAILURE = 201 };

// The numbers are written at once, so all earlier work must be over.
static bool make_way(const cuda_entry *entry, const cuda_frame *frame) {
  uint64_t output = frame->registers[1];
  cuda_call outer = cuda_this_thread.call;
  cuda_this_thread.call = (cuda_call){CUDA_RUNTIME_13, false, frame->caller};
  rt_lock();
  // The program may also have a host generator of its own.
  bool is_for_device = rt_status() == CUDA_SUCCESS && rt_memory_find(output);
  CUresult status = is_for_device ? cudaDeviceSynchronize() : CUDA_SUCCESS;
  if (status == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
    rt_fail(status, "%s cannot be used while a stream is being captured", entry->name);
  const rt_allocation *allocation = is_for_device ? rt_memory_find(output) : NULL;
  if (allocation) rt_memory_expose(allocation);
  rt_unlock();
  cuda_this_thread.call = outer;
  return status == CUDA_SUCCESS;
}

int cuda_watch_curand(const cuda_entry *entry, const cuda_frame *frame) {
  typedef int any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, double, double);
  any_function *function = (any_function *)entry->original;
  if (strcmp(entry->name, "curandCreateGenerator") == 0)
    function = (any_function *)cuda_watch_neighbour(entry, "curandCreateGeneratorHost");
  else if (!make_way(entry, frame))
    return CURAND_LAUNCH_FAILURE;
  const uint64_t *words = frame->registers;
  return function ? function(words[0], words[1], words[2], words[3], words[4], frame->reals[0],
                             frame->reals[1])
                  : CURAND_INITIALIZATION_FAILED;
}
