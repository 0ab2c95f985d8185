#include "runtime/graph/executable.h"

#include <stdlib.h>

#include "runtime/event.h"
#include "runtime/graph/memory.h"
#include "runtime/launch.h"
#include "runtime/stream.h"

const rt_class rt_executable_class = {0};

// A node that may not be in the body of a conditional node, and is.
static rt_node *misplaced_node(const rt_graph *graph, bool in_body) {
  rt_node *found = NULL;
  for (size_t i = 0; !found && i < graph->node_count; i++) {
    rt_node *node = graph->nodes[i];
    rt_operation_kind kind = node->operation.kind;
    if (in_body && kind != RT_NOTHING && kind != RT_LAUNCH && kind != RT_TRANSFER &&
        kind != RT_GRAPH && kind != RT_CONDITIONAL)
      return node;
    rt_graph *const *inner;
    for (size_t j = rt_node_inner(node, &inner); !found && j-- > 0;)
      found = misplaced_node(inner[j], in_body || kind == RT_CONDITIONAL);
  }
  return found;
}

CUresult rt_executable_create(const rt_graph *graph, uint64_t flags, rt_executable **made,
                              CUgraphInstantiateResult *result, rt_node **culprit) {
  *culprit = misplaced_node(graph, false);
  *result = *culprit                    ? CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED
            : rt_graph_has_cycle(graph) ? CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE
                                        : CUDA_GRAPH_INSTANTIATE_SUCCESS;
  if (*result != CUDA_GRAPH_INSTANTIATE_SUCCESS) return CUDA_ERROR_INVALID_VALUE;
  rt_executable *executable = RT_NEW(rt_executable);
  rt_object_add(&executable->object, &rt_executable_class, NULL);
  executable->graph = rt_graph_clone(graph);
  executable->flags = flags;
  executable->finished = rt_event_create(NULL, CU_EVENT_DISABLE_TIMING);
  *made = executable;
  return CUDA_SUCCESS;
}

void rt_executable_destroy(rt_executable *executable) {
  rt_graph_release(executable->graph);
  rt_event_destroy(executable->finished);
  rt_object_remove(&executable->object);
  free(executable);
}

static bool has_its_code(const rt_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++) {
    const rt_node *node = graph->nodes[i];
    if (node->operation.kind == RT_LAUNCH && !rt_launch_has_code(&node->operation.launch))
      return false;
    rt_graph *const *inner;
    for (size_t j = rt_node_inner(node, &inner); j-- > 0;)
      if (!has_its_code(inner[j])) return false;
  }
  return true;
}

CUresult rt_executable_launch(rt_executable *executable, rt_stream *stream) {
  if (!has_its_code(executable->graph)) return CUDA_ERROR_INVALID_VALUE;
  bool frees_first = executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  if (!stream->capture) RT_TRY(rt_graph_memory_launch(executable->graph, frees_first));
  return rt_stream_submit(stream, &(rt_operation){.kind = RT_EXECUTE, .executable = executable});
}

// Updates

static void inherit(rt_graph *successor, const rt_graph *old) {
  for (size_t i = 0; i < old->node_count; i++) {
    successor->nodes[i]->origin = old->nodes[i]->origin;
    successor->nodes[i]->is_disabled = old->nodes[i]->is_disabled;
    rt_graph *const *inner, *const *old_inner;
    rt_node_inner(successor->nodes[i], &inner);
    for (size_t j = rt_node_inner(old->nodes[i], &old_inner); j-- > 0;)
      inherit(inner[j], old_inner[j]);
  }
}

rt_graph *rt_graph_successor(const rt_graph *to, const rt_graph *from) {
  rt_graph *successor = rt_graph_clone(from);
  inherit(successor, to);
  return successor;
}

static void replace_graph(rt_executable *executable, const rt_graph *from) {
  rt_graph *old = executable->graph;
  executable->graph = rt_graph_successor(old, from);
  rt_graph_release(old);
}

rt_node *rt_executable_node(rt_executable *executable, const rt_node *original) {
  if (executable->graph->references > 1) replace_graph(executable, executable->graph);
  return rt_graph_find_clone(executable->graph, original);
}

static CUgraphExecUpdateResultInfo compare_nodes(const rt_node *to, rt_node *from) {
  if (rt_node_type(to) != rt_node_type(from))
    return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, from, NULL};
  CUgraphExecUpdateResultInfo changed = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, from, NULL};
  if (to->dependencies.count != from->dependencies.count) return changed;
  for (size_t i = 0; i < to->dependencies.count; i++) {
    changed.errorFromNode = from->dependencies.nodes[i];
    if (to->dependencies.nodes[i]->index != changed.errorFromNode->index) return changed;
  }
  changed =
      (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, from, NULL};
  rt_graph *const *to_inner, *const *from_inner;
  size_t inner_count = rt_node_inner(to, &to_inner);
  if (rt_node_inner(from, &from_inner) != inner_count) return changed;
  CUgraphExecUpdateResultInfo info = {0};
  for (size_t i = 0; info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS && i < inner_count; i++)
    info = rt_graph_compare(to_inner[i], from_inner[i]);
  return info;
}

// Nodes are paired in the order of their making.
CUgraphExecUpdateResultInfo rt_graph_compare(const rt_graph *to, const rt_graph *from) {
  CUgraphExecUpdateResultInfo info = {0};
  if (to->node_count != from->node_count) info.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  for (size_t i = 0; info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS && i < to->node_count; i++)
    info = compare_nodes(to->nodes[i], from->nodes[i]);
  return info;
}

CUgraphExecUpdateResultInfo rt_executable_update(rt_executable *executable, const rt_graph *graph) {
  CUgraphExecUpdateResultInfo info = rt_graph_compare(executable->graph, graph);
  if (info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS &&
      (info.errorNode = misplaced_node(graph, false)))
    info.result = CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED;
  if (info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) replace_graph(executable, graph);
  return info;
}
