// Making and changing nodes. The APIs have a function for each pair of a type of node and a target;
// each of those fills in a CUgraphNodeParams and comes here.
#pragma once

#include "cuda/graph/handles.h"

// Where parameters go: into a new node, a node of a graph, or that node's clone in an executable.
typedef struct cuda_target {
  enum { CUDA_NEW_NODE, CUDA_GRAPH_NODE, CUDA_EXECUTABLE_NODE } kind;
  CUgraphNode *made;
  CUgraph graph;
  rt_edges after;
  CUgraphExec executable;
  CUgraphNode node;
} cuda_target;

static inline cuda_target cuda_new_node(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                        size_t count) {
  return (cuda_target){CUDA_NEW_NODE, made, graph, cuda_edges(after, NULL, count), NULL, NULL};
}

static inline cuda_target cuda_graph_node(CUgraphNode node) {
  return (cuda_target){.kind = CUDA_GRAPH_NODE, .node = node};
}

static inline cuda_target cuda_executable_node(CUgraphExec executable, CUgraphNode node) {
  return (cuda_target){.kind = CUDA_EXECUTABLE_NODE, .executable = executable, .node = node};
}

// Fills in the members of `params` that are results.
CUresult cuda_node_apply(cuda_target target, CUgraphNodeParams *params);
