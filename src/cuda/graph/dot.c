// Printing a graph in Graphviz's dot language.
#include <inttypes.h>

#include "cuda/graph/handles.h"
#include "runtime/graph/memory.h"
#include "runtime/launch.h"

static const char *const type_names[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = "KERNEL",
    [CU_GRAPH_NODE_TYPE_MEMCPY] = "MEMCPY",
    [CU_GRAPH_NODE_TYPE_MEMSET] = "MEMSET",
    [CU_GRAPH_NODE_TYPE_HOST] = "HOST",
    [CU_GRAPH_NODE_TYPE_GRAPH] = "GRAPH",
    [CU_GRAPH_NODE_TYPE_EMPTY] = "EMPTY",
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "EVENT_WAIT",
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "EVENT_RECORD",
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "MEM_ALLOC",
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = "MEM_FREE",
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "BATCH_MEM_OP",
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = "CONDITIONAL",
};

static void print_parameters(FILE *out, const rt_operation *operation) {
  const rt_launch *l = &operation->launch;
  const device_transfer *t = &operation->transfer;
  if (operation->kind == RT_LAUNCH)
    fprintf(out, "\\n<<<(%u,%u,%u), (%u,%u,%u), %u>>>", l->grid[0], l->grid[1], l->grid[2],
            l->block[0], l->block[1], l->block[2], l->dynamic_shared);
  if (operation->kind == RT_TRANSFER)
    fprintf(out, "\\n%" PRIu64 " x %" PRIu64 " x %" PRIu64 " bytes to 0x%" PRIx64, t->width,
            t->height, t->depth, t->to.address);
  if (operation->kind == RT_ALLOCATE || operation->kind == RT_FREE)
    fprintf(out, "\\n0x%" PRIx64, operation->memory.block->allocation->address);
}

static void print_graph(FILE *out, const rt_graph *graph, bool detailed) {
  fprintf(out, "subgraph cluster_%" PRIu64 " {\n", graph->object.id);
  for (size_t i = 0; i < graph->node_count; i++) {
    const rt_node *node = graph->nodes[i];
    const rt_operation *operation = &node->operation;
    uint64_t id = node->object.id;
    fprintf(out, "node_%" PRIu64 " [label=\"%zu %s", id, i, type_names[rt_node_type(node)]);
    if (operation->kind == RT_LAUNCH && rt_launch_has_code(&operation->launch))
      fprintf(out, "\\n%s", operation->launch.function->name);
    if (detailed) print_parameters(out, operation);
    fputs("\"];\n", out);
    for (size_t j = 0; j < node->dependencies.count; j++)
      fprintf(out, "node_%" PRIu64 " -> node_%" PRIu64 ";\n",
              node->dependencies.nodes[j]->object.id, id);
    rt_graph *const *inner;
    for (size_t j = 0, count = rt_node_inner(node, &inner); j < count; j++)
      print_graph(out, inner[j], detailed);
  }
  if (graph->parent) fprintf(out, "label=\"in node %zu\";\n", graph->parent->index);
  fputs("}\n", out);
}

// The path may be a terminal or a pipe, so it is written in place.
CUresult cuGraphDebugDotPrint(CUgraph hGraph, const char *path, unsigned flags) {
  RT_TRY(cuda_graph(hGraph));
  if (!path) return CUDA_ERROR_INVALID_VALUE;
  FILE *out = fopen(path, "we");
  if (!out) return CUDA_ERROR_OPERATING_SYSTEM;
  fputs("digraph dot {\nnode [shape=box];\n", out);
  print_graph(out, hGraph, flags != 0);
  fputs("}\n", out);
  return fclose(out) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}
CUDA_ALIAS(cudaGraphDebugDotPrint, cuGraphDebugDotPrint);
