#include "runtime/graph/graph.h"

#include <stdlib.h>

#include "runtime/event.h"
#include "runtime/graph/memory.h"

const rt_class rt_graph_class = {0}, rt_node_class = {0};

size_t rt_node_inner(const rt_node *node, rt_graph *const **graphs) {
  const rt_operation *operation = &node->operation;
  *graphs = operation->kind == RT_GRAPH ? &operation->graph : (rt_graph *const *)operation->data;
  if (operation->kind == RT_CONDITIONAL) return operation->data_size / sizeof(rt_graph *);
  return operation->kind == RT_GRAPH;
}

static void keep_operation(rt_node *node, const rt_operation *operation) {
  node->operation = *operation;
  node->operation.data =
      operation->data_size ? rt_duplicate(operation->data, operation->data_size) : NULL;
  if (operation->kind == RT_RECORD || operation->kind == RT_WAIT_EVENT)
    operation->event->references++;
  if (operation->kind == RT_ALLOCATE || operation->kind == RT_FREE)
    operation->memory.block->references++;
}

static void adopt_inner(rt_node *node) {
  rt_graph *const *inner;
  for (size_t i = rt_node_inner(node, &inner); i-- > 0;) inner[i]->parent = node;
}

static void drop_operation(rt_node *node) {
  const rt_operation *operation = &node->operation;
  rt_graph *const *inner;
  for (size_t i = rt_node_inner(node, &inner); i-- > 0;) rt_graph_release(inner[i]);
  if (operation->kind == RT_RECORD || operation->kind == RT_WAIT_EVENT)
    rt_event_release(operation->event);
  if (operation->kind == RT_ALLOCATE || operation->kind == RT_FREE)
    rt_graph_block_release(operation->memory.block);
  free((void *)operation->data);
  free(node->arguments);
}

rt_graph *rt_graph_create(void) {
  rt_graph *graph = RT_NEW(rt_graph);
  rt_object_add(&graph->object, &rt_graph_class, NULL);
  graph->references = 1;
  return graph;
}

static rt_node *add_node(rt_graph *graph, rt_context *context, const rt_operation *operation) {
  rt_node *node = RT_NEW(rt_node);
  rt_object_add(&node->object, &rt_node_class, NULL);
  node->graph = graph;
  node->context = context;
  keep_operation(node, operation);
  if (graph->node_count == graph->node_capacity) {
    graph->node_capacity = 2 * graph->node_capacity + 4;
    graph->nodes = rt_resize(graph->nodes, graph->node_capacity, sizeof *graph->nodes);
  }
  node->index = graph->node_count++;
  graph->nodes[node->index] = node;
  return node;
}

rt_node *rt_graph_add(rt_graph *graph, rt_context *context, const rt_operation *operation,
                      const rt_edges *after) {
  rt_node *node = add_node(graph, context, operation);
  adopt_inner(node);
  for (size_t i = 0; after && i < after->count; i++)
    rt_graph_connect(after->nodes[i], node, after->data ? &after->data[i] : NULL);
  return node;
}

// The new operation may point into the old one's data, which is what a program is shown.
void rt_node_replace(rt_node *node, rt_context *context, const rt_operation *operation) {
  rt_node old = *node;
  keep_operation(node, operation);
  node->context = context;
  node->arguments = NULL;
  adopt_inner(node);
  drop_operation(&old);
}

static void free_node(rt_node *node) {
  drop_operation(node);
  rt_edges_clear(&node->dependencies);
  rt_edges_clear(&node->dependents);
  rt_object_remove(&node->object);
  free(node->notes);
  free(node);
}

void rt_node_destroy(rt_node *node) {
  while (node->dependencies.count) rt_graph_disconnect(node->dependencies.nodes[0], node);
  while (node->dependents.count) rt_graph_disconnect(node, node->dependents.nodes[0]);
  rt_graph *graph = node->graph;
  graph->node_count--;
  for (size_t i = node->index; i < graph->node_count; i++) {
    graph->nodes[i] = graph->nodes[i + 1];
    graph->nodes[i]->index = i;
  }
  free_node(node);
}

void rt_graph_release(rt_graph *graph) {
  if (--graph->references) return;
  for (size_t i = 0; i < graph->node_count; i++) free_node(graph->nodes[i]);
  for (size_t i = 0; i < graph->held_count; i++) rt_user_object_release(graph->held[i], 1);
  rt_object_remove(&graph->object);
  free(graph->nodes);
  free(graph->held);
  free(graph);
}

static void clone_node(rt_graph *clone, const rt_node *original) {
  rt_node *node = add_node(clone, original->context, &original->operation);
  node->origin = original->object.id;
  node->is_disabled = original->is_disabled;
  if (original->notes) node->notes = rt_duplicate(original->notes, sizeof *node->notes);
  rt_graph *const *inner;
  for (size_t i = rt_node_inner(node, &inner); i-- > 0;)
    ((rt_graph **)inner)[i] = rt_graph_clone(inner[i]);
  adopt_inner(node);
}

rt_graph *rt_graph_clone(const rt_graph *graph) {
  rt_graph *clone = rt_graph_create();
  for (size_t i = 0; i < graph->node_count; i++) clone_node(clone, graph->nodes[i]);
  for (size_t i = 0; i < graph->node_count; i++) {
    const rt_edges *before = &graph->nodes[i]->dependencies;
    for (size_t j = 0; j < before->count; j++)
      rt_graph_connect(clone->nodes[before->nodes[j]->index], clone->nodes[i], &before->data[j]);
  }
  for (size_t i = 0; i < graph->held_count; i++) {
    graph->held[i]->references++;
    rt_graph_hold(clone, graph->held[i]);
  }
  return clone;
}

rt_node_notes *rt_node_get_notes(rt_node *node) {
  if (!node->notes) node->notes = RT_NEW(rt_node_notes);
  return node->notes;
}

CUgraphNodeType rt_node_type(const rt_node *node) {
  switch (node->operation.kind) {
  case RT_LAUNCH: return CU_GRAPH_NODE_TYPE_KERNEL;
  case RT_TRANSFER:
    return node->operation.transfer.fill_size ? CU_GRAPH_NODE_TYPE_MEMSET
                                              : CU_GRAPH_NODE_TYPE_MEMCPY;
  case RT_HOST_CALL: return CU_GRAPH_NODE_TYPE_HOST;
  case RT_RECORD: return CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  case RT_WAIT_EVENT: return CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  case RT_VALUE_BATCH: return CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  case RT_GRAPH: return CU_GRAPH_NODE_TYPE_GRAPH;
  case RT_CONDITIONAL: return CU_GRAPH_NODE_TYPE_CONDITIONAL;
  case RT_ALLOCATE: return CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  case RT_FREE: return CU_GRAPH_NODE_TYPE_MEM_FREE;
  default: return CU_GRAPH_NODE_TYPE_EMPTY;
  }
}

rt_node *rt_graph_find_clone(const rt_graph *graph, const rt_node *original) {
  // Unless a node has been destroyed, a clone is in the same place.
  if (original->index < graph->node_count &&
      graph->nodes[original->index]->origin == original->object.id)
    return graph->nodes[original->index];
  rt_node *found = NULL;
  for (size_t i = 0; !found && i < graph->node_count; i++) {
    if (graph->nodes[i]->origin == original->object.id) return graph->nodes[i];
    rt_graph *const *inner;
    for (size_t j = rt_node_inner(graph->nodes[i], &inner); !found && j-- > 0;)
      found = rt_graph_find_clone(inner[j], original);
  }
  return found;
}

rt_node *rt_graph_find_kind(const rt_graph *graph, rt_operation_kind kind) {
  rt_node *found = NULL;
  for (size_t i = 0; !found && i < graph->node_count; i++) {
    if (graph->nodes[i]->operation.kind == kind) return graph->nodes[i];
    rt_graph *const *inner;
    for (size_t j = rt_node_inner(graph->nodes[i], &inner); !found && j-- > 0;)
      found = rt_graph_find_kind(inner[j], kind);
  }
  return found;
}
