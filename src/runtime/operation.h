// One piece of stream work. The same description is submitted to a stream, captured from one, or
// held by a node of a graph.
#pragma once

#include "runtime/runtime.h"

typedef enum rt_operation_kind {
  RT_NOTHING,
  RT_LAUNCH,      // `data` is the kernel's parameters
  RT_TRANSFER,    // `data`, if there is any, stands in for the source's address
  RT_HOST_CALL,   // on the callback thread; `data`, if there is any, stands in for the argument
  RT_RECORD,      // `event`
  RT_WAIT_EVENT,  // `event`
  RT_WAIT_VALUE,  // until a word of memory passes a test
  RT_VALUE_BATCH, // `data` is CUstreamBatchMemOpParams: waits and writes, in order
  RT_ACTION,      // a step of the runtime's own
  RT_EXECUTE,     // a launch of `executable`
  // Only in graphs.
  RT_GRAPH,       // `graph`
  RT_CONDITIONAL, // `data` is pointers to the bodies
  RT_ALLOCATE,    // `memory`
  RT_FREE,        // `memory`
} rt_operation_kind;

typedef struct rt_launch {
  rt_function *function;
  uint64_t function_id; // by which a graph can tell that the function has been unloaded
  uint32_t grid[3], block[3];
  uint32_t cluster[3]; // 0, 0, 0 without clusters
  uint32_t dynamic_shared;
  bool cooperative;
  int priority;
} rt_launch;

// Either a plain function, which is skipped after a fault, or a callback, which is told of it.
typedef struct rt_host_call {
  CUhostFn function;
  CUstreamCallback callback;
  CUstream stream; // the handle that the callback is given
  void *argument;
} rt_host_call;

typedef struct rt_wait_value {
  uint64_t address, value;
  unsigned size; // 4 or 8
  CUstreamWaitValue_flags test;
} rt_wait_value;

// `run` is called with the lock held when the stream gets there, even after a fault, and must not
// wait. While it returns false the stream stays blocked and it is called again from time to time.
typedef struct rt_action {
  bool (*run)(void *argument);
  void *argument;
} rt_action;

typedef struct rt_operation {
  rt_operation_kind kind;
  union {
    rt_launch launch;
    device_transfer transfer;
    rt_host_call host_call;
    rt_event *event;
    rt_wait_value wait_value;
    rt_action action;
    rt_executable *executable;
    rt_graph *graph;
    struct {
      uint64_t handle;
      CUgraphConditionalNodeType type;
    } conditional;
    struct {
      rt_graph_block *block;
      uint64_t size;
    } memory;
  };
  const void *data; // whoever keeps the operation copies these bytes
  size_t data_size;
} rt_operation;

static inline bool rt_transfer_is_empty(const device_transfer *transfer) {
  return !transfer->width || !transfer->height || !transfer->depth;
}
