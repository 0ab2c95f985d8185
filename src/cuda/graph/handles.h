// Checking the handles that the graph functions are given.
#pragma once

#include "cuda/api.h"
#include "runtime/graph/executable.h"

static inline CUresult cuda_graph_handle(const void *handle, const rt_class *class) {
  RT_TRY(cuda_ready());
  return rt_object_is(handle, class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static inline CUresult cuda_graph(CUgraph handle) {
  return cuda_graph_handle(handle, &rt_graph_class);
}

static inline CUresult cuda_node(CUgraphNode handle) {
  return cuda_graph_handle(handle, &rt_node_class);
}

static inline CUresult cuda_executable(CUgraphExec handle) {
  return cuda_graph_handle(handle, &rt_executable_class);
}

static inline CUresult cuda_node_of_type(CUgraphNode handle, CUgraphNodeType type) {
  RT_TRY(cuda_node(handle));
  return rt_node_type(handle) == type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The program's arrays as edges, which may be read only. `data` may be NULL.
static inline rt_edges cuda_edges(const CUgraphNode *nodes, const CUgraphEdgeData *data,
                                  size_t count) {
  return (rt_edges){(rt_node **)nodes, (CUgraphEdgeData *)data, count};
}

// Whether they are distinct nodes of the graph.
CUresult cuda_check_edges(const rt_graph *graph, const rt_edges *edges);
// Whether the edges' data can be left out without losing anything.
CUresult cuda_check_plain_edges(const rt_edges *edges);
